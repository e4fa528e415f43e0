"""Decide where each span goes: to a concept, to a new one, or to the residual pool. Pure."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rifflebox.consolidation.naming import can_be_named
from rifflebox.consolidation.pool import Pool
from rifflebox.consolidation.similarity import Similarity
from rifflebox.ledger.rows import ConceptRow, Evidence, Placement
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Reason
from rifflebox.text.vectors import Vectors, unit

Indices = NDArray[np.intp]

# Among few messages, two spans are seldom alike by chance, so less likeness is asked of them.
_MOST_SLACK = 0.14
_NO_SLACK_FROM = 20_000
_FULL_SLACK_UP_TO = 500
# A group whose centre is this close to a concept's is more of that concept, not a new one.
_SAME_CENTRE = 0.78
_SEEDS_AT_ONCE = 256


@dataclass
class Matches:
    pool: Pool
    """What is still unmatched afterwards."""
    placements: list[Placement] = field(default_factory=list)
    gained: dict[int, list[Evidence]] = field(default_factory=dict)


def match(
    batch: Pool, pool: Pool, candidates: Mapping[int, ConceptRow], last_id: int, seen: int, policy: ConceptPolicy
) -> Matches:
    """New concepts are numbered on from `last_id`. `seen` is how many events the scope has had."""
    if not batch:
        return Matches(pool)
    slack = _MOST_SLACK * min(1, max(0, math.log(_NO_SLACK_FROM / seen, _NO_SLACK_FROM / _FULL_SLACK_UP_TO)))
    board = _Board(pool + batch, candidates, last_id, policy.attach - slack)
    new, old = np.arange(len(pool), len(pool) + len(batch)), np.arange(len(pool))

    board.attach(new, list(candidates), "nearest-concept")
    for start in range(0, len(new), _SEEDS_AT_ONCE):
        board.gather(new[start : start + _SEEDS_AT_ONCE], policy.agree - slack, policy.voices_to_add)
    board.attach(old, list(board.gained), "second-look")
    board.attach(new, list(board.gained), "second-look")

    left = [board.near_miss(at) for at in new[board.free[new]].tolist()]
    return Matches(board.spans.where(board.free).latest(policy.pool_size), board.placements + left, board.gained)


class _Board:
    """The working state of one match: which spans are still free, and each concept's sum so far."""

    def __init__(self, spans: Pool, candidates: Mapping[int, ConceptRow], last_id: int, enough: float) -> None:
        self.spans = spans
        self.free = np.ones(len(spans), dtype=bool)
        self.placements: list[Placement] = []
        self.gained: dict[int, list[Evidence]] = {}
        self._similarity = Similarity.against(spans.vectors)
        self._totals = {key: concept.total for key, concept in candidates.items()}
        self._sizes = {key: concept.spans for key, concept in candidates.items()}
        self._last_id = last_id
        self._enough = enough
        self._closest = np.zeros(len(spans), dtype=np.intp)
        self._closeness = np.zeros(len(spans), dtype=np.float32)

    def attach(self, among: Indices, concept_ids: list[int], rule: str) -> None:
        """Give each free span to the concept whose spans it is most like on average, if that is enough."""
        among = among[self.free[among]]
        if not concept_ids or not len(among):
            return
        means = np.array([self._totals[key] / self._sizes[key] for key in concept_ids], dtype=np.float32)
        rows, scores = self._similarity.best(self.spans.vectors[among], means)
        chosen = np.array(concept_ids)[rows]
        closer = scores > self._closeness[among]
        self._closest[among[closer]], self._closeness[among[closer]] = chosen[closer], scores[closer]
        for at in np.flatnonzero(scores >= self._enough):
            self._give(int(among[at]), int(chosen[at]), float(scores[at]), rule)

    def gather(self, seeds: Indices, agree: float, voices: int) -> None:
        """Around each free seed, densest first, collect the free spans that agree with it."""
        seeds = seeds[self.free[seeds]]
        agreeing = (self._similarity.between(self.spans.vectors[seeds], self.spans.vectors) >= agree) & self.free
        for row in np.argsort(-agreeing.sum(axis=1), kind="stable"):
            core = np.flatnonzero(agreeing[row] & self.free)
            if not self.free[seeds[row]] or self._voices(core) < voices:
                continue
            scores = self._similarity.between(self.spans.vectors[core].mean(axis=0)[None], self.spans.vectors)[0]
            group = np.flatnonzero((scores >= self._enough) & self.free)
            if self._voices(group) < voices:
                continue
            if twin := self._twin(unit(self.spans.vectors[group].sum(axis=0))):
                concept_id, rule = twin, "same-centre"
            elif can_be_named([self.spans.evidence[at] for at in group]):
                self._last_id += 1
                concept_id, rule = self._last_id, "voices-agree"
            else:
                continue
            for at in group.tolist():
                self._give(at, concept_id, float(scores[at]), rule)

    def near_miss(self, at: int) -> Placement:
        nearest = int(self._closest[at]) or None
        score = round(float(self._closeness[at]), 3) if nearest else None
        return Placement(self.spans.evidence[at].key, "no-agreement", None, Reason.UNMATCHED, score, nearest)

    def _twin(self, centre: Vectors) -> int | None:
        if not self._totals:
            return None
        rows, scores = self._similarity.best(centre[None], unit(np.array(list(self._totals.values()))))
        return list(self._totals)[rows[0]] if scores[0] >= _SAME_CENTRE else None

    def _voices(self, group: Indices) -> int:
        return len({self.spans.evidence[at].voice for at in group})

    def _give(self, at: int, concept_id: int, score: float, rule: str) -> None:
        span = self.spans.evidence[at]
        self.free[at] = False
        self.placements.append(Placement(span.key, rule, concept_id, score=round(min(score, 1.0), 3)))
        self.gained.setdefault(concept_id, []).append(span)
        self._totals[concept_id] = self._totals.get(concept_id, 0) + self.spans.vectors[at]
        self._sizes[concept_id] = self._sizes.get(concept_id, 0) + 1
