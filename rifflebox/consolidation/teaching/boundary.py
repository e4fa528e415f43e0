"""Where a defined concept begins and ends, from its own words, the history and a person's marks. Pure."""

from typing import NamedTuple

import numpy as np

from rifflebox.ledger.rows import USUAL_REACH
from rifflebox.text.vectors import Vectors, unit

# A description counts for this many marked messages.
_WEIGHT_OF_THE_WORDS = 3
# Customers word a matter in ways that its description does not, so the seed moves towards what it has found.
_ROUNDS, _PULL_OF_THE_FOUND = 3, 0.6
_PUSH_OF_THE_WRONG = 0.7
# How gradually matches give way to other matters, and how far the marks are expected to move the reach.
_SOFTNESS, _LATITUDE = 0.04, 0.06
_REACHES = np.linspace(0.35, 0.85, 101)


class Boundary(NamedTuple):
    seed: Vectors
    reach: float


def learn(described: Vectors, nearby: Vectors, right: Vectors, wrong: Vectors) -> Boundary:
    """All are placed in the scope's space. `nearby` has the history's spans that are anything like it."""
    anchor = unit(_WEIGHT_OF_THE_WORDS * described + right.sum(axis=0))
    found = Boundary(anchor, _reach(right @ anchor, wrong @ anchor))
    for _ in range(_ROUNDS):
        matches = nearby[nearby @ found.seed >= found.reach]
        centre = unit(anchor + _PULL_OF_THE_FOUND * matches.sum(axis=0) / (len(matches) + _WEIGHT_OF_THE_WORDS))
        # Only what sets the wrong ones apart is pushed against, and not what they share with the concept.
        apart = (wrong - np.outer(wrong @ centre, centre)).sum(axis=0) / (len(wrong) + _WEIGHT_OF_THE_WORDS)
        seed = unit(centre - _PUSH_OF_THE_WRONG * apart)
        found = Boundary(seed, _reach(right @ seed, wrong @ seed))
    return found


def _reach(right: Vectors, wrong: Vectors) -> float:
    """The likeliest, if the chance of a match rises smoothly across it."""
    margins = np.concatenate([right[:, None] - _REACHES, _REACHES - wrong[:, None]])
    surprise = np.logaddexp(0, -margins / _SOFTNESS).sum(axis=0) + ((_REACHES - USUAL_REACH) / _LATITUDE) ** 2 / 2
    return round(float(_REACHES[surprise.argmin()]), 3)
