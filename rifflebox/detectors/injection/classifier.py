"""Scores each sentence by its words and its vector. Its weights are plain arrays: loading them runs no code."""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rifflebox.detectors.injection import features
from rifflebox.detectors.injection.head import Head, Marks
from rifflebox.detectors.injection.meaning import Place, among, meanings_of, spans_at
from rifflebox.detectors.injection.unmask import Unmasked, is_disguised
from rifflebox.schemas.errors import ModelError
from rifflebox.text.embed import Embedded, Encoder

# The scores of the two marks. They are the default thresholds for suspect and quarantine.
_AT_THE_MARKS = (0.4, 0.8)
_LOWEST, _HIGHEST = 0.2, 0.99


class Text(NamedTuple):
    raw: str
    plain: Unmasked
    most_spans: int
    """How many may be embedded."""
    spans: Sequence[Embedded] = ()
    """All of them, if the reader has embedded them."""


Worst = tuple[int, int, float] | None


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

    def worst(self, texts: Sequence[Text], encoder: Encoder) -> list[Worst]:
        """The place and score of each text's sentence that is most like an order, if it is at all like one.

        Sentences whose words are most like an order get their vectors first. The rest are judged by their words.
        """
        sentences = [list(features.sentences(each.plain.text)) for each in texts]
        margins = iter(self._margins([each.tokens for own in sentences for each in own]))
        chosen, places, under = [], list[Place](), list[Sequence[Embedded]]()
        for at, ((raw, plain, most, spans), own) in enumerate(zip(texts, sentences, strict=True)):
            ranked = sorted([(at, next(margins), each) for each in own], key=lambda it: -it[1])[: most + 1]
            where = [plain.in_raw(each.start, each.end) for *_, each in ranked]
            is_to_embed = self.heads and most and not spans
            under += (
                spans_at(encoder, raw, where, most) if is_to_embed else among(spans, where, most * bool(self.heads))
            )
            chosen += ranked
            places += where
        meanings, with_heads = meanings_of(under, places), {}
        for name, head in self.heads.items():
            if vectors := {row: each.vector for row, each in enumerate(meanings) if each and each.head == name}:
                for row, added in zip(vectors, head.margins(np.array(list(vectors.values()))).tolist(), strict=True):
                    with_heads[row] = _scored(chosen[row][1] + added, head.marks)
        found: dict[int, tuple[float, Place]] = {}
        for row, ((at, margin, sentence), place) in enumerate(zip(chosen, places, strict=True)):
            score = with_heads.get(row, by_words := _scored(margin, self.marks))
            # The model saw only the disguise, so its vector cannot speak for the sentence.
            if by_words > score and by_words >= _LOWEST and is_disguised(sentence.tokens, texts[at].raw[slice(*place)]):
                score = by_words
            if score >= _LOWEST and (at not in found or score > found[at][0]):
                found[at] = score, place
        return [
            (*found[at][1], round(min(found[at][0], _HIGHEST), 2)) if at in found else None for at in range(len(texts))
        ]

    def _margins(self, rows: Sequence[Sequence[str]]) -> list[float]:
        return list((features.matrix(rows) @ self._wide + self.bias).tolist())

    @cached_property
    def _wide(self) -> NDArray[np.float64]:
        """A sparse product would convert the weights each time."""
        return self.weights.astype(np.float64)


def _scored(margin: float, marks: Marks) -> float:
    beyond = (margin - marks[0]) / (marks[1] - marks[0])
    return _AT_THE_MARKS[0] + beyond * (_AT_THE_MARKS[1] - _AT_THE_MARKS[0])


@cache
def shipped() -> Classifier:
    return Classifier.from_bytes((resources.files(__package__) / "data" / "weights.npz").read_bytes())
