"""The final judgement of a point, from its vector and its wording. Each of the two reading models has a head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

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

    def __call__(self, vector: Floats, phrases: Floats, first: Floats) -> Floats:
        state = np.maximum(each_times(inputs(vector, phrases, first), self.hidden) + self.shift, 0)
        scores: Floats = each_times(state, self.output) + self.bias + self.trust * first[..., :JUDGED]
        return scores


def inputs(vector: Floats, phrases: Floats, first: Floats) -> Floats:
    """On about the same scale: the vector, which common phrases it has, and the wording's scores."""
    return np.concatenate([8 * vector, phrases, 2 * probabilities(first)], axis=-1)


def probabilities(scores: Floats) -> Floats:
    classes, flags = scores[..., : len(CLASSES)], scores[..., len(CLASSES) : JUDGED]
    return np.concatenate([softmax(classes), (1 + np.tanh(flags / 2)) / 2], axis=-1)


def judged(name: str, texts: Sequence[str], vectors: Floats) -> Floats:
    """For each text, a logit for each class and flag, from the head of that name."""
    head, watched = _shipped(name)
    return np.concatenate([head(*each) for each in given(texts, vectors, watched)])


def given(texts: Sequence[str], vectors: Floats, watched: Sequence[int]) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The parts of `inputs`, for some of the texts at a time. `watched` are the hashes of phrases."""
    for at in range(0, len(texts), _AT_ONCE):
        wordings = Wordings(texts[at : at + _AT_ONCE])
        yield vectors[at : at + _AT_ONCE], wordings.present(watched), wordings.scores()


@cache
def _shipped(name: str) -> tuple[Head, list[int]]:
    weights = {key: each.astype(np.float32) for key, each in shipped(name).items()}
    return Head(**weights), list(map(hashed, shipped("words")[name].tolist()))
