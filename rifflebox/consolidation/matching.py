"""Decide where each span goes: to a concept, to a new one, or to the residual pool. Pure."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rifflebox.consolidation.naming import term_shares
from rifflebox.consolidation.pool import Pool
from rifflebox.consolidation.similarity import Similarity
from rifflebox.ledger.rows import Evidence, Placement
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Reason
from rifflebox.text.vectors import Vectors, unit
from rifflebox.text.words import terms

Indices = NDArray[np.intp]

# Among few spans, two are seldom alike by chance, so less likeness is asked of them.
_MOST_SLACK = 0.17
_FULL_SLACK_UP_TO = 800
_NO_SLACK_FROM = 8_000
# An anchor is a term that this share of a concept's voices use, unless it is in everything, like the product's name.
_ANCHOR_SHARE = 0.25
_EVERYWHERE = 0.12
_TERM_SAMPLE = 2_000
# Vectors also bring together spans that only sound alike, so one with no anchor needs this much more likeness.
_WITHOUT_ANCHOR = 0.12
# A group whose centre is this close to a concept's is more of that concept, not a new one.
_SAME_CENTRE = 0.78
_SEEDS_AT_ONCE = 256


class Candidate(NamedTuple):
    total: Vectors
    spans: int
    term_shares: Mapping[str, float]


@dataclass
class Matches:
    pool: Pool
    """What is still unmatched afterwards."""
    placements: list[Placement] = field(default_factory=list)
    gained: dict[int, list[Evidence]] = field(default_factory=dict)


def slack(spans_seen: int) -> float:
    """What is taken off the policy's thresholds in a scope of this size."""
    return _MOST_SLACK * min(1, max(0, math.log(_NO_SLACK_FROM / spans_seen, _NO_SLACK_FROM / _FULL_SLACK_UP_TO)))


def match(
    batch: Pool, pool: Pool, candidates: Mapping[int, Candidate], last_id: int, linked: int, policy: ConceptPolicy
) -> Matches:
    """New concepts are numbered on from `last_id`. `linked` is how many spans the scope's concepts hold."""
    if not batch:
        return Matches(pool)
    less = slack(linked + len(pool) + len(batch))
    board = _Board(pool + batch, candidates, last_id, policy.attach - less)
    new, old = np.arange(len(pool), len(pool) + len(batch)), np.arange(len(pool))

    board.attach(new, list(candidates), "nearest-concept")
    for start in range(0, len(new), _SEEDS_AT_ONCE):
        board.gather(new[start : start + _SEEDS_AT_ONCE], policy.agree - less, policy.voices_to_add)
    board.attach(old, list(board.gained), "second-look")
    board.attach(new, list(board.gained), "second-look")

    left = [board.near_miss(at) for at in new[board.free[new]].tolist()]
    return Matches(board.spans.where(board.free).latest(policy.pool_size), board.placements + left, board.gained)


class _Board:
    """The working state of one match: which spans are still free, and each concept as it stands so far."""

    def __init__(self, spans: Pool, candidates: Mapping[int, Candidate], last_id: int, enough: float) -> None:
        self.spans = spans
        self.free = np.ones(len(spans), dtype=bool)
        self.placements: list[Placement] = []
        self.gained: dict[int, list[Evidence]] = {}
        self._similarity = Similarity.against(spans.vectors)
        self._concepts = dict(candidates)
        self._last_id = last_id
        self._enough = enough
        self._closest = np.zeros(len(spans), dtype=np.intp)
        self._closeness = np.zeros(len(spans), dtype=np.float32)
        sample = spans.evidence[-_TERM_SAMPLE:]
        uses = Counter(stem for span in sample for stem in terms(span.text))
        self._everywhere = {stem for stem, count in uses.items() if count >= max(25, _EVERYWHERE * len(sample))}

    def attach(self, among: Indices, concept_ids: list[int], rule: str) -> None:
        """Give each free span to the concept whose spans it is most like on average, if that is enough."""
        among = among[self.free[among]]
        if not concept_ids or not len(among):
            return
        means = np.array(
            [self._concepts[key].total / self._concepts[key].spans for key in concept_ids], dtype=np.float32
        )
        rows, scores = self._similarity.best(self.spans.vectors[among], means)
        chosen = np.array(concept_ids)[rows]
        closer = scores > self._closeness[among]
        self._closest[among[closer]], self._closeness[among[closer]] = chosen[closer], scores[closer]
        for row in np.flatnonzero(scores >= self._enough):
            at, concept_id, score = int(among[row]), int(chosen[row]), float(scores[row])
            if self._fits(at, score, self._concepts[concept_id].term_shares):
                self._give(at, concept_id, score, rule)

    def gather(self, seeds: Indices, agree: float, voices: int) -> None:
        """Around each free seed, densest first, collect the free spans that agree with it."""
        seeds = seeds[self.free[seeds]]
        agreeing = (self._similarity.between(self.spans.vectors[seeds], self.spans.vectors) >= agree) & self.free
        for row in np.argsort(-agreeing.sum(axis=1), kind="stable"):
            core = np.flatnonzero(agreeing[row] & self.free).tolist()
            if not self.free[seeds[row]] or self._voices(core) < voices:
                continue
            scores = self._similarity.between(self.spans.vectors[core].mean(axis=0)[None], self.spans.vectors)[0]
            shares = self._shares(core)
            near = np.flatnonzero((scores >= self._enough) & self.free).tolist()
            group = [at for at in near if self._fits(at, float(scores[at]), shares)]
            if self._voices(group) >= voices and (found := self._concept_for(group)):
                for at in group:
                    self._give(at, found[0], float(scores[at]), found[1])

    def near_miss(self, at: int) -> Placement:
        nearest = int(self._closest[at]) or None
        score = round(float(self._closeness[at]), 3) if nearest else None
        return Placement(self.spans.evidence[at].key, "no-agreement", None, Reason.UNMATCHED, score, nearest)

    def _fits(self, at: int, score: float, shares: Mapping[str, float]) -> bool:
        own = terms(self.spans.evidence[at].text) - self._everywhere
        return score >= self._enough + _WITHOUT_ANCHOR or any(shares.get(stem, 0) >= _ANCHOR_SHARE for stem in own)

    def _concept_for(self, group: list[int]) -> tuple[int, str] | None:
        """The concept that a group belongs to, and the rule. A group with no word in common is none."""
        centre = unit(self.spans.vectors[group].sum(axis=0))
        if self._concepts:
            centres = unit(np.array([concept.total for concept in self._concepts.values()]))
            rows, scores = self._similarity.best(centre[None], centres)
            if scores[0] >= _SAME_CENTRE:
                return list(self._concepts)[rows[0]], "same-centre"
        shares = self._shares(group)
        if max(shares.values(), default=0) < 0.5:
            return None
        self._last_id += 1
        self._concepts[self._last_id] = Candidate(np.zeros_like(centre), 0, shares)
        return self._last_id, "voices-agree"

    def _shares(self, group: list[int]) -> dict[str, float]:
        return term_shares([self.spans.evidence[at] for at in group])

    def _voices(self, group: list[int]) -> int:
        return len({self.spans.evidence[at].voice for at in group})

    def _give(self, at: int, concept_id: int, score: float, rule: str) -> None:
        span, (total, spans, shares) = self.spans.evidence[at], self._concepts[concept_id]
        self.free[at] = False
        self.placements.append(Placement(span.key, rule, concept_id, score=round(min(score, 1.0), 3)))
        self.gained.setdefault(concept_id, []).append(span)
        self._concepts[concept_id] = Candidate(total + self.spans.vectors[at], spans + 1, shares)
