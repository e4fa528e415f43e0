"""The final judgement of a point, from its vector and its wording. Each of the two reading models has a head."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from rifflebox.text.learned import wording
from rifflebox.text.learned.weights import Floats, shipped, softmax
from rifflebox.text.learned.wording import CLASSES, FLAGS

JUDGED = len(CLASSES) + len(FLAGS)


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
        state = np.maximum(inputs(vector, phrases, first) @ self.hidden + self.shift, 0)
        scores: Floats = state @ self.output + self.bias + self.trust * first[..., :JUDGED]
        return scores


def inputs(vector: Floats, phrases: Floats, first: Floats) -> Floats:
    """On about the same scale: the vector, which common phrases it has, and the wording's scores."""
    return np.concatenate([8 * vector, phrases, 2 * probabilities(first)], axis=-1)


def probabilities(scores: Floats) -> Floats:
    classes, flags = scores[..., : len(CLASSES)], scores[..., len(CLASSES) : JUDGED]
    return np.concatenate([softmax(classes), (1 + np.tanh(flags / 2)) / 2], axis=-1)


def judged(name: str, text: str, vector: Floats) -> Floats:
    """A logit for each class and flag, from the head of that name."""
    head, watched = _shipped(name)
    return head(vector, present(wording.phrases(text), watched), wording.scores(text))


def present(phrases: Iterable[str], watched: Mapping[str, int]) -> Floats:
    marks = np.zeros(len(watched), np.float32)
    marks[[watched[each] for each in phrases if each in watched]] = 1
    return marks


@cache
def _shipped(name: str) -> tuple[Head, dict[str, int]]:
    weights = {key: each.astype(np.float32) for key, each in shipped(name).items()}
    return Head(**weights), {phrase: at for at, phrase in enumerate(shipped("words")[name].tolist())}
