"""The final judgement of a point, from its vector and its wording. Each of the two reading models has a head."""

from dataclasses import dataclass
from functools import cache

import numpy as np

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

    def __call__(self, vector: Floats, wording: Floats) -> Floats:
        state = np.maximum(inputs(vector, wording) @ self.hidden + self.shift, 0)
        scores: Floats = state @ self.output + self.bias + self.trust * wording[..., :JUDGED]
        return scores


def inputs(vector: Floats, wording: Floats) -> Floats:
    """On about the same scale."""
    return np.concatenate([8 * vector, 2 * probabilities(wording)], axis=-1)


def probabilities(scores: Floats) -> Floats:
    classes, flags = scores[..., : len(CLASSES)], scores[..., len(CLASSES) : JUDGED]
    return np.concatenate([softmax(classes), (1 + np.tanh(flags / 2)) / 2], axis=-1)


@cache
def head(name: str) -> Head:
    return Head(**{key: each.astype(np.float32) for key, each in shipped(name).items()})
