"""Scores each sentence by its words and its vector. Its weights are plain arrays: loading them runs no code."""

import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rifflebox.detectors.injection import features
from rifflebox.detectors.injection.head import Head, Marks
from rifflebox.detectors.injection.meaning import Place, meanings_of, spans_at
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


class _Sentence(NamedTuple):
    margin: float
    place: Place
    tokens: Sequence[str]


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
        margins = iter(features.matrix([each.tokens for own in sentences for each in own]) @ self._wide + self.bias)
        judged, under = list[list[_Sentence]](), list[Sequence[Embedded]]()
        for (raw, plain, most, spans), own in zip(texts, sentences, strict=True):
            found = [_Sentence(float(next(margins)), plain.in_raw(start, end), tokens) for start, end, tokens in own]
            judged.append(sorted(found, key=lambda each: -each.margin)[: most + 1])
            under += spans_at(encoder, raw, [each.place for each in judged[-1]], most if self.heads else 0, spans)
        scores = iter(self._with_heads([each for own in judged for each in own], under))
        return [self._worst_of(text.raw, own, scores) for text, own in zip(texts, judged, strict=True)]

    def _with_heads(self, sentences: Sequence[_Sentence], under: Sequence[Sequence[Embedded]]) -> list[float]:
        """The score of each, by its words and any vector that it has."""
        meanings = meanings_of(under, [each.place for each in sentences])
        scores = [_scored(each.margin, self.marks) for each in sentences]
        for name, head in self.heads.items():
            if vectors := {at: each.vector for at, each in enumerate(meanings) if each and each.head == name}:
                for at, added in zip(vectors, head.margins(np.array(list(vectors.values()))).tolist(), strict=True):
                    scores[at] = _scored(sentences[at].margin + added, head.marks)
        return scores

    def _worst_of(self, raw: str, sentences: Sequence[_Sentence], scores: Iterator[float]) -> Worst:
        found = []
        for (margin, (start, end), tokens), score in zip(sentences, scores, strict=False):
            # The model saw only the disguise, so its vector cannot speak for the sentence.
            is_by_words = _scored(margin, self.marks) >= max(score, _LOWEST) and is_disguised(tokens, raw[start:end])
            found.append((start, end, _scored(margin, self.marks) if is_by_words else score))
        start, end, score = max(found, key=lambda each: each[2], default=(0, 0, 0))
        return (start, end, round(min(score, _HIGHEST), 2)) if score >= _LOWEST else None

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
