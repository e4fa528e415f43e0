"""One maintenance run: look at a sample, and propose. This reads the ledger and does not write it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from rifflebox.consolidation.labels import term_shares
from rifflebox.consolidation.maintenance import boilerplate, drift
from rifflebox.consolidation.maintenance.apply import spans_at
from rifflebox.consolidation.maintenance.communities import NONE, SAME_CENTRE
from rifflebox.consolidation.maintenance.earlier import Earlier
from rifflebox.consolidation.maintenance.homes import Home, Homes
from rifflebox.consolidation.maintenance.initials import Initials
from rifflebox.consolidation.maintenance.neighbours import Points
from rifflebox.consolidation.maintenance.regroup import regroup
from rifflebox.consolidation.maintenance.sample import Sample, take
from rifflebox.consolidation.teaching.lessons import Lessons
from rifflebox.ledger import proposals
from rifflebox.ledger.plans import Plan
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import ConceptRow, Evidence, Move, ProposalRow
from rifflebox.ledger.transaction import Transaction, chunks
from rifflebox.schemas.policy import ConceptPolicy
from rifflebox.schemas.vocabulary import Action

# How many of the spans outside the sample are looked at again: of one concept, and in all.
_REST_OF_ONE, _REST_OF_ALL, _AT_ONCE = 3_000, 30_000, 2_000
# Concepts with too few main spans to be in a community are merged by their centres alone.
_FEW_MAIN_SPANS, _SAME_ASIDE = 3, 0.7
# How alike two concepts must be for initials in one to be taken for words in the other.
_SAME_SPELT_OUT = 0.4
_ORDER = (Action.MERGE, Action.SPLIT, Action.PROMOTE, Action.MOVE, Action.DISSOLVE, Action.BOILERPLATE, Action.TOPICAL)


def propose(tx: Transaction, plan: Plan, policy: ConceptPolicy, *, is_scheduled: bool) -> list[ProposalRow]:
    """New proposals, in the order in which to apply them. They are the same whatever batches have come since."""
    tx = tx.as_of(plan.commit)
    sample = take(tx, plan, is_scheduled=is_scheduled)
    if not sample.space.sample:
        return []
    found = [*_Proposer(tx, sample, policy).proposals(), *boilerplate.judged(tx, sample)]
    fresh = sorted(filter(None, map(Earlier(tx).new_part, found)), key=lambda each: _ORDER.index(each.action))
    return [*fresh, *drift.drifted(tx, sample, plan.commit)]


class _Proposer:
    def __init__(self, tx: Transaction, sample: Sample, policy: ConceptPolicy) -> None:
        self._tx, self._sample, self._space, self._policy = tx, sample, sample.space, policy
        self._concepts, self._apart = sample.concepts, proposals.kept_apart(tx)
        self._spans = [span for some in sample.main_spans.values() for span in some]
        self._held_by = [key for key, some in sample.main_spans.items() for _ in some]
        self._found = regroup(
            self._spans, self._held_by, self._concepts, self._space, self._apart, policy, sample.extent
        )
        self._merges = dict(self._found.merges)
        members = defaultdict(list)
        for span, to in zip(self._spans, self._found.destinations, strict=True):
            members[to].append(span)
        self._members: dict[int, list[Evidence]] = {to: some for to, some in members.items() if to}

    def proposals(self) -> Iterator[ProposalRow]:
        yield from self._merged()
        arriving = defaultdict(list)
        for move in self._unless_placed_by_a_person(list(self._moves())):
            arriving[move.destination].append(move)
        for new in sorted(to for to in arriving if to and to < 0):
            if proposal := self._new_concept(new, arriving[new]):
                yield proposal
        among_concepts = [move for to, moves in arriving.items() if not to or to > 0 for move in moves]
        if moves := self._as_taught(list(filter(self._is_free, among_concepts))):
            why = "Each fits better where it would go than where it is."
            yield ProposalRow(Action.MOVE, why, moves=tuple(moves), spans=len(moves))
        for key in sorted(self._found.dissolved - self._merges.keys() - set(self._merges.values())):
            why = (
                f"Its messages are no longer about one thing: they are {self._space.cohesion(self._concepts[key]):.0%} "
                f"alike, where {self._found.usual_cohesion:.0%} is usual."
            )
            yield ProposalRow(Action.DISSOLVE, why, key, spans=self._concepts[key].spans)

    def _merged(self) -> Iterator[ProposalRow]:
        reasons = dict.fromkeys(self._merges, "Their messages are among each other's closest")
        concepts = sorted(self._concepts.values(), key=lambda each: (-each.spans, each.id))
        centres = self._space.centres(concepts) if concepts else np.zeros((0, 0))
        similarity, rows = centres @ centres.T, {each.id: row for row, each in enumerate(concepts)}
        stricter = 0.05 * np.log2(self._policy.granularity * self._space.fineness)
        sides = np.array([each.side for each in concepts])
        initials = cache(lambda row: Initials.of(self._sample.main_spans[concepts[row].id]))
        for row, concept in enumerate(concepts):
            is_aside = len(self._sample.main_spans[concept.id]) < _FEW_MAIN_SPANS
            enough = (_SAME_ASIDE if is_aside else SAME_CENTRE) + stricter
            larger = similarity[row, :row] * (sides[:row] * concept.side >= 0)
            near = np.flatnonzero(larger >= _SAME_SPELT_OUT + stricter).tolist()
            larger[[at for at in near if initials(row).matches(initials(at))]] += 1
            if concept.id not in self._merges and larger.max(initial=0) >= enough:
                into = self._survivor(concepts[int(larger.argmax())].id)
                if into != concept.id and not self._is_apart(concept.id, into):
                    self._merges[concept.id], reasons[concept.id] = into, "They say nearly the same"
        for key in self._merges:
            into = self._survivor(key)
            why = f"{reasons[key]}. They are {similarity[rows[key], rows[into]]:.0%} alike."
            yield ProposalRow(
                Action.MERGE, why, key, into, spans=self._concepts[key].spans + self._concepts[into].spans
            )

    def _survivor(self, key: int) -> int:
        while key in self._merges:
            key = self._merges[key]
        return key

    def _is_apart(self, key: int, into: int) -> bool:
        sides = [[other for other in (end, *self._merges) if self._survivor(other) == end] for end in (key, into)]
        return any(frozenset((one, other)) in self._apart for one in sides[0] for other in sides[1])

    def _moves(self) -> Iterator[Move]:
        """Of the sample, and of the latest spans outside it."""
        if not (ahead := self._concepts_ahead()):
            return
        lives_in = [to and self._survivor(to) for to in self._found.point_destinations]
        homes = Homes(ahead, self._found.graph, lives_in)
        for some in chunks(self._held(), _AT_ONCE):
            spans, now = [span for span, _ in some], [source and self._survivor(source) for _, source in some]
            least = self._space.least_fits(spans, self._policy.granularity)
            rows = np.array([self._found.rows.get(span.key, NONE) for span in spans])
            chosen = homes.choose(Points.of(spans, self._space), rows, least, now)
            yield from (
                Move(span.key, source, to)
                for (span, source), was, to in zip(some, now, chosen, strict=True)
                if to != was
            )

    def _held(self) -> Iterator[tuple[Evidence, int | None]]:
        yield from zip(self._spans, self._held_by, strict=True)
        yield from ((span, None) for span in self._sample.other_residuals)
        sampled, room = {span.key for span in self._spans}, int(_REST_OF_ALL * self._sample.extent)
        for key in self._concepts:
            latest = evidence.of_concept(self._tx, key, _REST_OF_ONE) if room > 0 else []
            yield from (own := [(span, key) for span in latest if span.key not in sampled])
            room -= len(own)

    def _concepts_ahead(self) -> dict[int, Home]:
        """As they will be once the merges, splits and promotions are applied."""
        ending = (self._found.dissolved - set(self._merges.values())) | self._merges.keys()
        lasting = {key: each for key, each in self._concepts.items() if key not in ending}
        found = {key: Home(self._space.centres([each])[0], each.side, False) for key, each in lasting.items()}
        members = defaultdict[int, list[Evidence]](list)
        for to, some in self._members.items():
            members[self._survivor(to)] += some
        for to, some in members.items():
            if to < 0 or len(some) >= _FEW_MAIN_SPANS:
                side = round(sum(span.side for span in some) / len(some))
                found[to] = Home(self._space.centre_of(some), side, len(some) >= _FEW_MAIN_SPANS)
        return found

    def _as_taught(self, moves: list[Move]) -> list[Move]:
        lessons = Lessons.load(self._tx, self._space)
        spans = spans_at(self._tx, (move.key for move in moves)) if lessons.taught else {}
        return [move for move in moves if not spans or lessons.allow(spans[move.key], move.destination)]

    def _unless_placed_by_a_person(self, moves: Sequence[Move]) -> list[Move]:
        fixed = evidence.placed_by_a_person(self._tx, (move.key for move in moves))
        return [move for move in moves if move.key not in fixed]

    def _is_free(self, move: Move) -> bool:
        """A pinned concept may gain residuals, as in any batch, and nothing else. A pair that is apart trades none."""
        if frozenset((move.source, move.destination)) in self._apart:
            return False
        ends: list[ConceptRow] = [self._concepts[key] for key in (move.source, move.destination) if key]
        return not move.source or not any(each.pinned for each in ends)

    def _new_concept(self, new: int, moves: Sequence[Move]) -> ProposalRow | None:
        if len({move.key.event_id for move in moves}) < self._policy.voices_to_add:
            return None
        source = Counter(move.source for move in moves).most_common(1)[0][0]
        moves = [move._replace(destination=None) for move in moves]
        moves = [move for move in moves if move.source == source or self._is_free(move)]
        rest = self._members.get(self._survivor(source), ()) if source else ()
        if not term_shares(self._members[new]) or Initials.of(self._members[new]).matches(Initials.of(rest)):
            return None
        if source:
            similarity = float(
                self._space.centre_of(self._members[new]) @ self._space.centres([self._concepts[source]])[0]
            )
            why = f"They form a group of their own, which is {similarity:.0%} like the whole concept."
        else:
            why = "Several voices that had no concept say much the same."
        action = Action.SPLIT if source else Action.PROMOTE
        return ProposalRow(action, why, source, moves=tuple(moves), spans=len(moves))
