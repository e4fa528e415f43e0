"""Decide where each span of a batch goes: to a concept, to a new one, or to the residual pool. Pure."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace

import numpy as np

from rifflebox.consolidation.batch.pool import Pool
from rifflebox.consolidation.kinds import kind_of_a_set
from rifflebox.consolidation.labels import in_one_language, term_shares
from rifflebox.consolidation.space import LEAST_FIT, Indices, Space
from rifflebox.consolidation.teaching.lessons import Lessons
from rifflebox.ledger.rows import DEFINED, FOLLOWED, USUAL_REACH, ConceptRow, Evidence, Placement, SpanKey
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Reason
from rifflebox.text.vectors import Vectors
from rifflebox.text.words import terms

# A batch starts a concept only from spans that say nearly the same. Looser ones are left to maintenance.
_AGREE, _AGREE_IN_A_SMALL_SCOPE, _AGREE_IN_OTHER_WORDS = 0.8, 0.55, 0.7
# A group whose centre is this close to a concept's is more of that concept, not a new one.
_SAME_CENTRE = 0.72
_SEEDS_AT_ONCE = 256


def _best_fits(
    space: Space,
    spans: Sequence[Evidence],
    vectors: Vectors,
    concepts: Sequence[ConceptRow],
    granularity: float,
    *,
    denials: bool = False,
) -> tuple[Indices, Vectors, np.ndarray]:
    """For each span, placed in the space: a concept's row, its fit, and whether it joins. If not, it is the nearest.

    A defined concept comes first. A span joins none that it denies, or with `denials` only one that it does.
    """
    fits = vectors @ space.centres(concepts).T
    merit = fits * (fits >= space.least_fits(spans, granularity)[:, None])
    for row, concept in enumerate(concepts):
        if concept.seed is not None:
            within = vectors @ concept.seed
            merit[:, row] = np.where(within >= (concept.reach or USUAL_REACH), 2 + within, 0)
    merit *= (np.outer([span.side for span in spans], [each.side for each in concepts]) < 0) == denials
    rows = np.where(joins := merit.max(axis=1) > 0, merit.argmax(axis=1), fits.argmax(axis=1))
    return rows, fits[np.arange(len(rows)), rows], joins


def match(
    batch: Pool,
    pool: Pool,
    candidates: Mapping[int, ConceptRow],
    refused: Sequence[Set[SpanKey]],
    lessons: Lessons,
    last_id: int,
    policy: ConceptPolicy,
) -> list[tuple[Evidence, Placement]]:
    """New concepts are numbered on from `last_id`. Only maintenance may bring back a group that a person `refused`."""
    if not batch:
        return []
    board = _Board(pool, batch, candidates, refused, lessons, last_id, policy)
    new = np.arange(len(pool), len(pool) + len(batch))

    board.follow_lessons(new)
    board.attach(new, list(candidates), "nearest-concept")
    for agree in (_AGREE, _AGREE_IN_A_SMALL_SCOPE) if lessons.space.is_small else (_AGREE,):
        for start in range(0, len(new), _SEEDS_AT_ONCE):
            board.gather(new[start : start + _SEEDS_AT_ONCE], agree)
    board.attach(np.concatenate([board.old_near_the_gathered(), new]), board.gathered, "second-look")
    # Too few to be a concept of their own, they are that one's other side, and no part of its support.
    board.attach(new, [*candidates, *board.gathered], "denies", denials=True)

    left = [board.near_miss(at) for at in new[board.free[new]].tolist()]
    return board.placed + left


class _Board:
    """The working state of one match: which spans are still free, and each concept as it stands so far.

    Spans are numbered through the pool and then the batch. The pool is large, so it is neither placed nor copied.
    """

    def __init__(
        self,
        pool: Pool,
        batch: Pool,
        candidates: Mapping[int, ConceptRow],
        refused: Sequence[Set[SpanKey]],
        lessons: Lessons,
        last_id: int,
        policy: ConceptPolicy,
    ) -> None:
        self._pool, self._batch = pool, batch
        self._spans = spans = [*pool.evidence, *batch.evidence]
        self.free = np.ones(len(spans), dtype=bool)
        self.placed: list[tuple[Evidence, Placement]] = []
        self.gathered: list[int] = []
        self._space, self._lessons, self._policy, self._last_id = lessons.space, lessons, policy, last_id
        self._concepts = dict(candidates)
        self._closest = np.zeros(len(spans), dtype=np.intp)
        self._closeness = np.zeros(len(spans), dtype=np.float32)
        places = {span.key: at for at, span in enumerate(spans)} if refused else {}
        self._refused = [own for keys in refused if (own := [places[key] for key in keys if key in places])]

    def follow_lessons(self, among: Indices) -> None:
        for at in among.tolist():
            if key := self._lessons.home_of(self._spans[at]):
                fit = self._space.place(self._vector(at)) @ self._space.centres([self._concepts[key]])[0]
                self._give(at, key, float(fit), FOLLOWED)

    def attach(self, among: Indices, concept_ids: list[int], rule: str, *, denials: bool = False) -> None:
        """Give each free span to the concept that it fits best, if that is well enough."""
        among = among[self.free[among]]
        if not concept_ids or not len(among):
            return
        spans, concepts = [self._spans[at] for at in among], [self._concepts[key] for key in concept_ids]
        vectors = self._space.place(self._vectors(among))
        rows, fits, is_enough = _best_fits(
            self._space, spans, vectors, concepts, self._policy.granularity, denials=denials
        )
        chosen = np.array(concept_ids)[rows]
        closer = fits > self._closeness[among]
        self._closest[among[closer]], self._closeness[among[closer]] = chosen[closer], fits[closer]
        for row in np.flatnonzero(is_enough):
            is_defined = concepts[rows[row]].seed is not None and not denials
            self._give(int(among[row]), int(chosen[row]), float(fits[row]), DEFINED if is_defined else rule)

    def gather(self, seeds: Indices, agree: float) -> None:
        """Around each free seed, densest first, collect the free spans that agree with it.

        A correction is no seed, since it belongs with what it corrects.
        """
        seeds = seeds[self.free[seeds] & [not self._spans[at].corrects for at in seeds]]
        if not len(seeds):
            return
        placed = self._space.place(self._vectors(seeds))
        parts = [self._space.similarity(placed, each.vectors) >= agree for each in (self._pool, self._batch) if each]
        agreeing = np.hstack(parts) & self.free
        sizes = np.count_nonzero(agreeing, axis=1)
        for row in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= self._policy.voices_to_add)]:
            group = self._like(seeds[row], np.flatnonzero(agreeing[row] & self.free)) if self.free[seeds[row]] else []
            if len({self._spans[at].voice for at in group}) < self._policy.voices_to_add:
                continue
            vectors = self._vectors(group)
            centre = self._space.place(vectors.mean(axis=0))
            if found := self._concept_for(group, centre):
                self.gathered.append(found[0])
                for at, fit in zip(group, (self._space.place(vectors) @ centre).tolist(), strict=True):
                    self._give(at, found[0], fit, found[1])

    def old_near_the_gathered(self) -> Indices:
        if not (self.gathered and self._pool):
            return np.zeros(0, dtype=np.intp)
        centres = self._space.centres([self._concepts[key] for key in set(self.gathered)])
        return np.flatnonzero(self._space.similarity(centres, self._pool.vectors).max(axis=0) >= LEAST_FIT)

    def _vector(self, at: int) -> Vectors:
        size = len(self._pool)
        return np.asarray(self._pool.vectors[at] if at < size else self._batch.vectors[at - size])

    def _vectors(self, among: Iterable[int]) -> Vectors:
        return np.array([self._vector(at) for at in among])

    def _like(self, seed: int, agreeing: Indices) -> list[int]:
        """Spans can be alike only through the rest of their messages, so they also need a word in common.

        One in another language, or that is all of its message, need only agree closely.
        """
        own, side, language = terms(self._spans[seed].text), self._spans[seed].side, self._spans[seed].language
        similarity = self._space.place(self._vectors(agreeing)) @ self._space.place(self._vector(seed))
        alike = []
        for at, is_close in zip(agreeing.tolist(), similarity >= _AGREE_IN_OTHER_WORDS, strict=True):
            span = self._spans[at]
            stands_alone = span.language != language or len(span.text) == span.length
            if (is_close and stands_alone) or not own.isdisjoint(terms(span.text)):
                alike.append(at)
        side = side or sum(self._spans[at].side for at in alike) or -1
        return [at for at in alike if self._spans[at].side * side >= 0]

    def near_miss(self, at: int) -> tuple[Evidence, Placement]:
        span, nearest = self._spans[at], int(self._closest[at]) or None
        score = round(float(self._closeness[at]), 3) if nearest else None
        return span, Placement(span.key, "no-agreement", None, Reason.UNMATCHED, score, nearest)

    def _concept_for(self, group: list[int], centre: Vectors) -> tuple[int, str] | None:
        """The concept that a group belongs to, and the rule. A group with no word in common is none."""
        side = sum(self._spans[at].side for at in group)
        if others := [each for each in self._concepts.values() if each.seed is None and each.side * side >= 0]:
            scores = self._space.centres(others) @ centre
            least = self._space.least_fits([self._spans[at] for at in group], self._policy.granularity)
            if scores.max() >= max(_SAME_CENTRE, least.mean()):
                return others[int(scores.argmax())].id, "same-centre"
        spoken = in_one_language([[self._spans[at] for at in group]], self._space)
        if max(term_shares(spoken).values(), default=0) < 0.5:
            return None
        if any(self._is_more_of(refused, group, centre) for refused in self._refused):
            return None
        self._last_id += 1
        self._concepts[self._last_id] = ConceptRow(
            self._last_id, np.zeros_like(centre), kind=kind_of_a_set(self._spans[at].kind for at in group)
        )
        return self._last_id, "voices-agree"

    def _is_more_of(self, refused: list[int], group: list[int], centre: Vectors) -> bool:
        similarity = self._space.place(self._vectors(refused).mean(axis=0)) @ centre
        return bool(similarity >= _SAME_CENTRE) or not set(group).isdisjoint(refused)

    def _give(self, at: int, concept_id: int, score: float, rule: str) -> None:
        span, concept = self._spans[at], self._concepts[concept_id]
        if not self._lessons.allow(span, concept_id):
            return
        self.free[at] = False
        self.placed.append((span, Placement(span.key, rule, concept_id, score=round(min(score, 1.0), 3))))
        total = concept.total + self._vector(at)
        self._concepts[concept_id] = replace(concept, total=total, spans=concept.spans + 1)
