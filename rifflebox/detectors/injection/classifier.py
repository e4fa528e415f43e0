"""Scores each sentence by its words and its vector. Its weights are plain arrays: loading them runs no code."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rifflebox.detectors.injection import features
from rifflebox.detectors.injection.head import Head, Marks
from rifflebox.detectors.injection.meaning import meaning_of, spans_at
from rifflebox.detectors.injection.unmask import Unmasked, is_disguised
from rifflebox.schemas.errors import ModelError
from rifflebox.text.embed import Encoder

# The scores of the two marks. They are the default thresholds for suspect and quarantine.
_AT_THE_MARKS = (0.4, 0.8)
_LOWEST, _HIGHEST = 0.2, 0.99


@dataclass(frozen=True, eq=False)
class Classifier:
    weights: NDArray[np.float32]
    bias: float
    marks: Marks
    """For a sentence that is judged by its words alone."""
    heads: Mapping[str, Head] = field(default_factory=dict)
    """By the space of the vectors that each takes. Weights may come without any."""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as saved:
            if int(saved["format"]) != features.FORMAT:
                raise ModelError(
                    "The classifier in force was trained by another version of Rifflebox. "
                    "Run `rifflebox classifier accept shipped`, and train it again."
                )
            step, bias, suspect, quarantine = saved["scalars"].tolist()
            heads = {
                name: Head(
                    saved[f"{name}.hidden"].astype(np.float32),
                    saved[f"{name}.output"].astype(np.float32),
                    tuple(saved[f"{name}.marks"].tolist()),
                )
                for name in (key.removesuffix(".marks") for key in saved if key.endswith(".marks"))
            }
            return cls((saved["steps"] * step).astype(np.float32), bias, (suspect, quarantine), heads)

    def to_bytes(self) -> bytes:
        step, file = float(np.abs(self.weights).max()) / 127, io.BytesIO()
        steps, scalars = np.round(self.weights / step).astype(np.int8), np.array([step, self.bias, *self.marks])
        np.savez_compressed(file, format=features.FORMAT, steps=steps, scalars=scalars, **self._arrays_of_heads())
        return file.getvalue()

    def _arrays_of_heads(self) -> dict[str, Any]:
        return {
            f"{name}.{part}": np.asarray(values, dtype=np.float16)
            for name, head in sorted(self.heads.items())
            for part, values in head._asdict().items()
        }

    @cached_property
    def tag(self) -> str:
        words = self.weights.tobytes() + repr((self.bias, self.marks)).encode()
        return hashlib.sha256(words + b"".join(map(np.ndarray.tobytes, self._arrays_of_heads().values()))).hexdigest()[
            :8
        ]

    def worst(self, raw: str, plain: Unmasked, encoder: Encoder, most_spans: int) -> tuple[int, int, float] | None:
        """The place and score of the sentence that is most like an order, if it is at all like one.

        Sentences whose words are most like an order get their vectors first. The rest are judged by their words.
        """
        margins = [
            (features.score(each.tokens, self.weights.data) + self.bias, each)
            for each in features.sentences(plain.text)
        ]
        margins = sorted(margins, key=lambda each: -each[0])[: most_spans + 1]
        places = [plain.in_raw(each.start, each.end) for _, each in margins]
        spans = spans_at(encoder, raw, places, most_spans) if self.heads and most_spans else [[] for _ in places]
        scores = []
        for (margin, sentence), place, own in zip(margins, places, spans, strict=True):
            score = _scored(margin, self.marks)
            if meaning := meaning_of(own, place):
                head = self.heads[meaning.head]
                both = _scored(margin + float(head.margins(meaning.vector)), head.marks)
                # The model saw only the disguise, so its vector cannot speak for the sentence.
                if both > score or not is_disguised(sentence.tokens, raw[slice(*place)]):
                    score = both
            scores.append(score)
        if not scores or max(scores) < _LOWEST:
            return None
        return *places[scores.index(max(scores))], round(min(max(scores), _HIGHEST), 2)


def _scored(margin: float, marks: Marks) -> float:
    beyond = (margin - marks[0]) / (marks[1] - marks[0])
    return _AT_THE_MARKS[0] + beyond * (_AT_THE_MARKS[1] - _AT_THE_MARKS[0])


@cache
def shipped() -> Classifier:
    return Classifier.from_bytes((resources.files(__package__) / "data" / "weights.npz").read_bytes())
