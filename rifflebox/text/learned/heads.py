"""The final judgement of a point, from its vector and its wording. Each of the two reading models has a head."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rifflebox.text.learned.weights import Floats, hashed, shipped, softmax
from rifflebox.text.learned.wording import CLASSES, FLAGS, Wordings
from rifflebox.text.vectors import each_times

JUDGED = len(CLASSES) + len(FLAGS)
# It bounds the memory that a chunk of very many short spans takes.
_AT_ONCE = 1_000


@dataclass(frozen=True, eq=False)
class Head:
    """One hidden layer, which adds to the wording's scores."""

    hidden: Floats
    shift: Floats
    output: Floats
    bias: Floats
    trust: Floats
    """How much of each wording score is kept."""

    def __call__(self, vectors: Floats, phrases: Any, first: Floats) -> Floats:
        """`phrases` is sparse, so its product goes row by row too."""
        (meaning, _, worded), width = inputs(vectors, phrases, first), vectors.shape[1]
        read = each_times(meaning, self.hidden[:width]) + each_times(worded, self.hidden[-JUDGED:])
        state = np.maximum(read + phrases @ self.hidden[width:-JUDGED] + self.shift, 0)
        scores: Floats = each_times(state, self.output) + self.bias + self.trust * first[:, : len(self.bias)]
        return scores


class Judge(NamedTuple):
    head: Head
    watched: NDArray[np.intp]
    """The hashes of the phrases that it is told of."""

    @classmethod
    def of(cls, weights: dict[str, NDArray[Any]], watched: Iterable[str]) -> "Judge":
        return cls(Head(**{key: each.astype(np.float32) for key, each in weights.items()}), hashes_of(watched))

    def __call__(self, texts: Sequence[str], vectors: Floats) -> Floats:
        """A row of logits for each text."""
        found = []
        for at in range(0, len(texts), _AT_ONCE):
            wordings = Wordings(texts[at : at + _AT_ONCE])
            found.append(self.head(vectors[at : at + _AT_ONCE], wordings.present(self.watched), wordings.scores()))
        return np.concatenate(found)


def hashes_of(phrases: Iterable[str]) -> NDArray[np.intp]:
    return np.array(list(map(hashed, phrases)))


def inputs(vectors: Floats, phrases: Any, first: Floats) -> tuple[Floats, Any, Floats]:
    """On about the same scale: the vectors, which common phrases each text has, and the wording's scores."""
    return 8 * vectors, phrases, 2 * probabilities(first)


def probabilities(scores: Floats) -> Floats:
    classes, flags = scores[..., : len(CLASSES)], scores[..., len(CLASSES) : JUDGED]
    return np.concatenate([softmax(classes), (1 + np.tanh(flags / 2)) / 2], axis=-1)


def judged(name: str, texts: Sequence[str], vectors: Floats) -> Floats:
    """For each text, a logit for each class and flag, from the head of that name."""
    return _shipped(name)(texts, vectors)


@cache
def _shipped(name: str) -> Judge:
    return Judge.of(shipped(name), shipped("words")[name])
