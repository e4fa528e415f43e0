"""Defining a concept, and correcting one. Each is one commit, which also moves all that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from rifflebox.consolidation.actor import A_PERSON_DECIDED
from rifflebox.consolidation.maintenance.apply import applied, spans_at
from rifflebox.consolidation.maintenance.curator import Curator, live
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.teaching.boundary import Boundary, learn
from rifflebox.consolidation.teaching.history import History
from rifflebox.consolidation.teaching.lessons import CORRECTED, Lessons
from rifflebox.consolidation.themes.changes import file_under
from rifflebox.ledger import answers, commits, themes
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import (
    BY_A_PERSON,
    DEFINED,
    FOLLOWED,
    Answer,
    Change,
    Evidence,
    Filing,
    Move,
    Phrase,
    ProposalRow,
    SpanKey,
)
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, event_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import Action, State
from rifflebox.text.prose import counted
from rifflebox.text.vectors import Vectors, unit

# The boundary is learnt from this many of the closest spans, and look-alikes are sought among this many of the latest.
_NEARBY, _LATEST = 20_000, 5_000
# A concept that gives a defined one this share of its spans was the same concept, and forwards to it.
_ABSORBED = 0.6
# When this share of the matches that take a side take the same one, the others deny the concept.
_ONE_SIDED = 0.75


class Teacher(Curator):
    def define(
        self, label: str, texts: dict[str, tuple[Phrase, ...]], described: Vectors, theme: str | None, action: Action
    ) -> Proposal | None:
        """A label that was defined before is defined anew, and keeps its marks. None if nothing has changed."""
        with self.ledger.read(self.scope) as tx:
            known = {name.casefold(): key for key, name in reads.labels(tx, evidence.seeded_ids(tx)).items()}
            key = known.get(label.casefold())
            is_same = key and all(tuple(reads.phrases(tx, it, [key]).get(key, ())) == texts[it] for it in texts)
            if key and is_same and not (theme and file_under(tx, Change(), key, theme)):
                return None
        history = self._history

        def draft(revision: Revision) -> Change:
            tx = revision.tx
            namesake = key or reads.owners_of_labels(tx, [label]).get(label.lower())
            target = live(tx, namesake) if namesake else revision.new_concept()
            revision.change.seed_texts[target] = texts
            if theme:
                file_under(tx, revision.change, target, theme)
            gained = _fill(revision, *history, target, described, answers.about(tx, target))
            why = f"A person defined it. It gained {counted(gained, 'point')} from the history."
            proposal = ProposalRow(action, why, None, target, spans=gained, label=label)
            return applied(revision, self._own(tx, proposal), self.person, self.note)

        return self._commit(action, draft)

    def teach(self, concept_id: int, marks: Mapping[int, bool], described: Vectors | None) -> Proposal:
        """`marks` is by event. A defined concept, which alone is `described`, learns its boundary again."""
        learning = None if described is None else (self._history, described)

        def draft(revision: Revision) -> Change:
            tx, key = revision.tx, live(revision.tx, concept_id)
            given = _answers(revision, key, marks, teaches=True)
            if learning:
                _fill(revision, *learning[0], key, learning[1], answers.about(tx, key) | given)
            rights = spans_at(tx, (each.key for each in given.values() if each.is_right))
            homes = {it.concept_id for it in evidence.placements_of(tx, given) if it.key in rights and it.concept_id}
            unpinned = [each.id for each in evidence.live_concepts(tx, homes).values() if not each.pinned]
            _follow(revision, {key, *unpinned})
            revision.move(list(rights.values()), key, BY_A_PERSON)
            for event_id in (event_id for event_id, is_right in marks.items() if not is_right):
                revision.move(_held_of(tx, event_id, key), None, CORRECTED)
            revision.edit(key)
            right, moved = sum(marks.values()), len(revision.change.placements)
            why = f"A person marked {right:,} right and {len(marks) - right:,} wrong."
            proposal = ProposalRow(Action.TEACH, why, key, spans=moved)
            return applied(revision, self._own(tx, proposal), self.person, self.note)

        return self._commit(Action.TEACH, draft)

    def record_audit(self, concept_id: int, marks: Mapping[int, bool]) -> None:
        """It moves nothing, so that the sample stays a fair one. An answer that taught goes on teaching."""
        with self.ledger.write(self.scope) as tx:
            base, key = commits.lock_head(tx), live(tx, concept_id)
            revision, earlier = Revision(tx, space_of(tx), self.policy.concepts), answers.about(tx, key)
            for event_id, answer in _answers(revision, key, marks, teaches=False).items():
                if event_id in earlier and earlier[event_id].is_right == answer.is_right:
                    del revision.change.answers[key, event_id]
            if revision.change.answers:
                commit_change(tx, base, revision.change, self.signature("audit", concept_ref(key)))

    def move(self, event_id: int, to: int | None, source: int | None) -> Proposal:
        """Its spans in `source`, which by default is its main concept, or else its main span. Look-alikes follow."""

        def draft(revision: Revision) -> Change:
            tx = revision.tx
            placed = {each.key: each for each in evidence.placements_of(tx, [event_id])}
            spans = [span for span in evidence.of_events(tx, [event_id]) if span.key in placed]
            if not spans:
                raise InputError(f"{event_ref(event_id)} has no topic, or does not count now: it cannot be moved.")
            spans.sort(key=lambda span: (placed[span.key].concept_id is None, not span.main))
            key, target = live(tx, source) if source else placed[spans[0].key].concept_id, live(tx, to) if to else None
            spans = [span for span in spans if placed[span.key].concept_id == key][: None if key else 1]
            if not spans or key == target:
                where = concept_ref(key) if key else "the residual pool"
                raise InputError(f"{event_ref(event_id)} is {'already' if spans else 'not'} in {where}.")
            return self._moved(revision, spans, key, target)

        return self._commit(Action.MOVE, draft)

    def _moved(self, revision: Revision, spans: Sequence[Evidence], key: int | None, target: int | None) -> Change:
        """Each message teaches by the first of its spans here."""
        for concept_id in filter(None, (key, target)):
            for span in reversed(spans):
                answer = Answer(concept_id, span.key, concept_id == target)
                revision.change.answers[concept_id, span.key.event_id] = answer
        followed = _follow(revision, filter(None, [key]))
        why = A_PERSON_DECIDED + f" {counted(followed, 'look-alike')} followed." * bool(followed)
        proposal = ProposalRow(Action.MOVE, why, key, target, tuple(Move(span.key, key, target) for span in spans))
        return applied(revision, self._own(revision.tx, proposal), self.person, self.note)

    @cached_property
    def _history(self) -> tuple[History, int]:
        """With the commit that it is as of. It is read before the scope is locked, since that can take a while."""
        with self.ledger.read(self.scope) as tx:
            return History.load(tx, space_of(tx)), commits.head(tx).number


def _answers(revision: Revision, key: int, marks: Mapping[int, bool], *, teaches: bool) -> dict[int, Answer]:
    """Puts them into the change. Each is about the message's span that is in the concept, or is closest to it."""
    tx, space, found = revision.tx, revision.space, {}
    centre = space.centres([evidence.live_concepts(tx, [key])[key]])[0]
    for event_id, is_right in marks.items():
        counts = {each.key for each in evidence.placements_of(tx, [event_id])}
        spans = _held_of(tx, event_id, key) or [it for it in evidence.of_events(tx, [event_id]) if it.key in counts]
        if not spans:
            raise InputError(f"{event_ref(event_id)} has no topic, or does not count now: it cannot be marked.")
        closest = spans[int((space.place_spans(spans) @ centre).argmax())]
        found[event_id] = revision.change.answers[key, event_id] = Answer(key, closest.key, is_right, teaches)
    return found


def _held_of(tx: Transaction, event_id: int, key: int) -> list[Evidence]:
    held = (each.key for each in evidence.placements_of(tx, [event_id]) if each.concept_id == key)
    return list(spans_at(tx, held).values())


def _follow(revision: Revision, sources: Iterable[int]) -> int:
    """The look-alikes of the change's answers, in `sources` or the pool, go where a batch would now put them.

    Returns how many moved.
    """
    tx, change = revision.tx, revision.change
    given = list(filter(None, change.answers.values()))
    new, lessons = Lessons.of(tx, revision.space, given), Lessons.load(tx, revision.space, given)
    spans = [span for key in sorted(sources) for span in evidence.of_concept(tx, key, _LATEST)]
    spans += evidence.unmatched(tx, _LATEST) if any(each.is_right for each in given) else []
    marked = {each.key.event_id for each in given}
    spans = [span for span in spans if span.key.event_id not in marked and new.on(span)]
    placed = {
        it.key: it for it in evidence.placements_of(tx, (span.key.event_id for span in spans))
    } | change.placements
    arriving = defaultdict(list)
    for span in (span for span in spans if placed[span.key].rule != BY_A_PERSON):
        now = placed[span.key].concept_id
        if (to := lessons.home_of(span, now)) != now:
            arriving[to].append(span)
    for to, some in arriving.items():
        revision.move(some, to, FOLLOWED if to else CORRECTED)
    return sum(map(len, arriving.values()))


def _fill(
    revision: Revision, history: History, as_of: int, key: int, described: Vectors, marks: Mapping[int, Answer]
) -> int:
    """Learn the boundary, take what lies within it, and let go of what no longer does. Returns how many it took."""
    tx, lessons = revision.tx, Lessons.of(revision.tx, history.space, marks.values())
    seed, reach = _boundary(history, described, lessons)
    revision.edit(key, seed=seed, reach=reach)
    within: dict[SpanKey, float] = {}
    for part in (history, History.load(tx, history.space, as_of)):
        rows = np.flatnonzero((fits := part.fits(seed)) >= reach)
        within |= dict(zip(part.keys_at(rows), fits[rows].tolist(), strict=True))
    refused = {each.key.event_id for each in lessons.taught if not each.is_right}
    spans = [it for it in spans_at(tx, within).values() if it.key.event_id not in refused and lessons.allow(it, key)]
    approved = [side for each, side in zip(lessons.taught, lessons.sides, strict=True) if each.is_right and side]
    side = _side_taken(approved or [span.side for span in spans if span.side])
    spans, held = [span for span in spans if span.side * side >= 0], evidence.of_concept(tx, key)
    placed = {it.key: it for it in evidence.placements_of(tx, (span.key.event_id for span in (*spans, *held)))}
    owners = evidence.live_concepts(tx, {it.concept_id for it in placed.values() if it.concept_id})

    def is_free(span: Evidence) -> bool:
        """What a person placed, taught or pinned stays, and so does what fits another defined concept better."""
        if not (now := placed.get(span.key)) or now.concept_id == key or now.rule in (BY_A_PERSON, FOLLOWED):
            return False
        owner = owners.get(now.concept_id or 0)
        if owner and owner.seed is not None and not owner.pinned:
            return within[span.key] > float(history.space.place_spans([span])[0] @ owner.seed)
        return not (owner and owner.pinned)

    taken, matching = list(filter(is_free, spans)), {span.key for span in spans}
    revision.move(taken, key, DEFINED)
    revision.move([it for it in held if it.key not in matching and placed[it.key].rule == DEFINED], None, CORRECTED)
    sources = Counter(placed[span.key].concept_id for span in taken)
    filed = themes.filed(tx, filter(None, (key, *sources)))
    if key not in filed and (home := next((filed[it] for it, _ in sources.most_common() if it in filed), None)):
        revision.change.filings.setdefault(key, Filing(home.theme_id))
    for source, count in sources.items():
        if source and owners[source].seed is None and count >= _ABSORBED * owners[source].spans:
            _absorb(revision, source, key, refused)
    return len(taken)


def _absorb(revision: Revision, source: int, key: int, refused: set[int]) -> None:
    """What a person put there goes with the id, as in any merge. The rest that did not match is left to the pool."""
    spans = [span for span in evidence.of_concept(revision.tx, source) if span.key.event_id not in refused]
    fixed = evidence.placed_by_a_person(revision.tx, (span.key for span in spans))
    revision.move([span for span in spans if span.key in fixed], key, BY_A_PERSON)
    revision.edit(source, state=State.MERGED, merged_into=key)


def _boundary(history: History, described: Vectors, lessons: Lessons) -> Boundary:
    described = history.space.place(described)
    marked, is_right = (
        lessons.placed.reshape(-1, len(described)),
        np.array([it.is_right for it in lessons.taught], bool),
    )
    closest = np.argsort(-history.fits(unit(described + marked[is_right].sum(axis=0))), kind="stable")[:_NEARBY]
    return learn(described, history.placed(closest), marked[is_right], marked[~is_right])


def _side_taken(sides: Sequence[int]) -> int:
    return next((side for side, count in Counter(sides).items() if count >= _ONE_SIDED * len(sides)), 0)
