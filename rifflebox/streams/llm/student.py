"""What the local reader learns from an LLM's readings: how far the LLM's vector and kind lie from its own. Pure.

It is kernel ridge regression on that difference, so a span that is unlike all the examples is left as it was read.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rifflebox.ledger.readings import Read
from rifflebox.ledger.rows import NewSpan
from rifflebox.schemas.vocabulary import Kind, Stance, Substance
from rifflebox.text.learned import wording
from rifflebox.text.reader import STANCES
from rifflebox.text.vectors import Vectors, pack, unit, unpack

# Fitting takes cubic time: a few seconds for this many.
MOST_EXAMPLES = 4_000
# The share of a similarity that comes from words and character n-grams, and how many dimensions they are hashed into.
_WORDING, _HASHED = 0.1, 1_024
_SHARPNESS, _PENALTY = 2, 0.3
# The vote that the local kind starts with. It decides only where the examples say little.
_TRUST = 0.25
_CLASSES = (*Kind, None)
# To drop a point is worse than to keep a bare remark.
_SURELY_NO_POINT = 0.6


class _Example(NamedTuple):
    text: str
    local: NewSpan
    taught: NewSpan | None
    """None if the LLM found no point there."""


class _Fit(NamedTuple):
    examples: Vectors
    weights: Vectors

    @classmethod
    def of(cls, examples: Vectors, wanted: Vectors) -> "_Fit":
        kernel = _kernel(examples, examples)
        kernel[np.diag_indices_from(kernel)] += _PENALTY
        return cls(examples, np.linalg.solve(kernel, wanted).astype(np.float32))

    def __call__(self, features: Vectors) -> Vectors:
        return _kernel(features, self.examples) @ self.weights


@dataclass(frozen=True)
class Student:
    shift: _Fit | None = None
    kinds: Mapping[bool, _Fit] = field(default_factory=dict)
    """For main spans and for the others apart, since a long message has a point though most of its spans have none."""

    @classmethod
    def of(cls, teachers: Sequence[Read]) -> "Student":
        """The latest come first. If there are too many, main spans are kept."""
        examples = sorted((it for each in teachers for it in _examples(each)), key=lambda it: not it.local.read.main)
        if not (examples := examples[:MOST_EXAMPLES]):
            return cls()
        local = [each.local for each in examples]
        features = _features([each.text for each in examples], local)
        classes = _one_hot([each.taught and each.taught.read.kind for each in examples])
        errors, is_main = classes - _prior(local), _is_main(local)
        kinds = {main: _Fit.of(features[is_main == main], errors[is_main == main]) for main in set(is_main.tolist())}
        if not (points := {at: each.taught for at, each in enumerate(examples) if each.taught}):
            return cls(None, kinds)
        shifts = _vectors(list(points.values())) - _vectors([local[at] for at in points])
        return cls(_Fit.of(features[list(points)], shifts), kinds)

    def read(self, messages: Sequence[Read]) -> list[list[NewSpan]]:
        """A span for each that a message was admitted with."""
        topics = [(it.read.extent.text_in(each.text), it) for each in messages for it in each.admitted if it.vector]
        if not (topics and self.kinds):
            return [each.admitted for each in messages]
        local = [span for _, span in topics]
        features = _features([text for text, _ in topics], local)
        vectors = _vectors(local) + (self.shift(features) if self.shift else 0)
        scores = _prior(local)
        for main, fit in self.kinds.items():
            scores[_is_main(local) == main] += fit(features[_is_main(local) == main])
        new = map(_corrected, local, vectors, scores)
        return [_with_a_main([next(new) if it.vector else it for it in each.admitted]) for each in messages]


def _examples(teacher: Read) -> Iterator[_Example]:
    """A main span has taken in its whole message, so it stands for the main point unless it makes another."""
    points = [each for each in teacher.current if each.vector]
    for span in (each for each in teacher.admitted if each.vector):
        own = [each for each in points if each.read.start < span.read.stop and span.read.start < each.read.stop]
        taught = next(iter(own or points[: span.read.main]), None)
        yield _Example(span.read.extent.text_in(teacher.text), span, taught)


def _corrected(span: NewSpan, vector: Vectors, scores: Vectors) -> NewSpan:
    if scores[-1] > _SURELY_NO_POINT and not span.read.harm:
        return NewSpan(span.read._replace(substance=Substance.FILLER, kind=Kind.REMARK, main=False, leads=False), None)
    kind = list(Kind)[int(scores[:-1].argmax())]
    stance = span.read.stance if kind == span.read.kind else STANCES.get(kind, Stance.NEUTRAL)
    return NewSpan(span.read._replace(kind=kind, stance=stance), pack(vector))


def _with_a_main(spans: list[NewSpan]) -> list[NewSpan]:
    if (topics := [at for at, each in enumerate(spans) if each.vector]) and not any(it.read.main for it in spans):
        first = spans[topics[0]]
        spans[topics[0]] = first._replace(read=first.read._replace(main=True))
    return spans


def _features(texts: Sequence[str], spans: Sequence[NewSpan]) -> Vectors:
    words = np.zeros((len(texts), _HASHED), dtype=np.float32)
    for row, (hashes, values) in zip(words, map(wording.features, texts), strict=True):
        rest, columns = np.divmod(hashes, _HASHED)
        row += np.bincount(columns, np.where(rest % 2, values, np.negative(values)), _HASHED)
    return np.hstack([_vectors(spans) * (1 - _WORDING) ** 0.5, unit(words) * _WORDING**0.5], dtype=np.float32)


def _is_main(spans: Sequence[NewSpan]) -> NDArray[np.bool_]:
    return np.array([each.read.main for each in spans])


def _vectors(spans: Sequence[NewSpan]) -> Vectors:
    return unpack([each.vector or b"" for each in spans])


def _prior(spans: Sequence[NewSpan]) -> Vectors:
    return _one_hot([each.read.kind for each in spans]) * np.float32(_TRUST)


def _one_hot(classes: Sequence[Kind | None]) -> Vectors:
    return np.eye(len(_CLASSES), dtype=np.float32)[list(map(_CLASSES.index, classes))]


def _kernel(some: Vectors, others: Vectors) -> Vectors:
    return np.asarray(np.exp(_SHARPNESS * (some @ others.T - 1)), dtype=np.float32)
