"""Defining a concept, and correcting one. Each is one commit, which also moves all that follows from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from rifflebox.consolidation.actor import A_PERSON_DECIDED
from rifflebox.consolidation.maintenance.apply import applied, spans_at
from rifflebox.consolidation.maintenance.curator import Curator, live
from rifflebox.consolidation.maintenance.maintainer import space_of
from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.teaching.boundary import Boundary, learn
from rifflebox.consolidation.teaching.history import History
from rifflebox.consolidation.teaching.lessons import LOOKS_ALIKE
from rifflebox.consolidation.themes.changes import file_under
from rifflebox.ledger import answers, commits
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import BY_A_PERSON, DEFINED, FOLLOWED, Answer, Change, Evidence, Move, Phrase, ProposalRow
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
_CORRECTED = "corrected"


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
            gained = _fill(revision, history, target, described, answers.about(tx, target))
            why = f"A person defined it. It gained {counted(gained, 'span')} from the history."
            proposal = ProposalRow(action, why, None, target, spans=gained, label=label)
            return applied(revision, self._own(tx, proposal), self.person, self.note)

        return self._commit(action, draft)

    def teach(self, concept_id: int, marks: Mapping[int, bool], described: Vectors | None) -> Proposal:
        """`marks` is by event. A defined concept, which alone is `described`, learns its boundary again."""
        history = self._history

        def draft(revision: Revision) -> Change:
            tx, key = revision.tx, live(revision.tx, concept_id)
            given = _answers(revision, key, marks, teaches=True)
            if described is not None:
                _fill(revision, history, key, described, answers.about(tx, key) | given)
            for event_id, answer in given.items():
                own = [span for span in evidence.of_events(tx, [event_id]) if span.key == answer.key]
                source = None if answer.is_right else key
                if described is None:
                    _follow(revision, own, source, key if answer.is_right else None)
                if answer.is_right:
                    revision.move(own, key, BY_A_PERSON)
                else:
                    revision.move(_held_of(tx, event_id, key), None, _CORRECTED)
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
            for concept_id in filter(None, (key, target)):
                revision.change.answers[concept_id, event_id] = Answer(concept_id, spans[0].key, concept_id == target)
            followed = _follow(revision, spans, key, target)
            why = A_PERSON_DECIDED + f" {counted(followed, 'span')} like it followed." * bool(followed)
            proposal = ProposalRow(Action.MOVE, why, key, target, tuple(Move(span.key, key, target) for span in spans))
            return applied(revision, self._own(tx, proposal), self.person, self.note)

        return self._commit(Action.MOVE, draft)

    @cached_property
    def _history(self) -> History:
        """Read before the scope is locked. Spans that come later meet the concept in their batch."""
        with self.ledger.read(self.scope) as tx:
            return History.load(tx, space_of(tx))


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


def _follow(revision: Revision, moved: Sequence[Evidence], source: int | None, target: int | None) -> int:
    """Those like `moved` that are in `source`, or have no concept, go to `target`. Returns how many."""
    tx, own = revision.tx, {span.key.event_id for span in moved}
    spans = [
        *(evidence.of_concept(tx, source, _LATEST) if source else ()),
        *evidence.unmatched(tx, _LATEST * bool(target)),
    ]
    if not (spans := [span for span in spans if span.key.event_id not in own]):
        return 0
    similarity = revision.space.place_spans(spans) @ revision.space.place_spans(moved).T
    alike = [spans[at] for at in np.flatnonzero(similarity.max(axis=1) >= LOOKS_ALIKE)]
    fixed = {
        it.key for it in evidence.placements_of(tx, (span.key.event_id for span in alike)) if it.rule == BY_A_PERSON
    }
    alike = [span for span in alike if span.key not in fixed]
    revision.move(alike, target, FOLLOWED if target else _CORRECTED)
    return len(alike)


def _fill(revision: Revision, history: History, key: int, described: Vectors, marks: Mapping[int, Answer]) -> int:
    """Learn the boundary, take what lies within it, and let go of what no longer does. Returns how many it took."""
    tx, marks = revision.tx, {event_id: each for event_id, each in marks.items() if each.teaches}
    seed, reach = _boundary(tx, history, described, list(marks.values()))
    revision.edit(key, seed=seed, reach=reach)
    fits = history.fits(seed)
    within = dict(zip(history.keys_at(np.flatnonzero(fits >= reach)), fits[fits >= reach].tolist(), strict=True))
    refused = {event_id for event_id, each in marks.items() if not each.is_right}
    spans = _agreeing([span for span in spans_at(tx, within).values() if span.key.event_id not in refused])
    held = evidence.of_concept(tx, key)
    placed = {it.key: it for it in evidence.placements_of(tx, (span.key.event_id for span in (*spans, *held)))}
    owners = evidence.live_concepts(tx, {it.concept_id for it in placed.values() if it.concept_id})

    def is_free(span: Evidence) -> bool:
        """What a person placed or pinned stays, and so does what fits another defined concept better."""
        if not (now := placed.get(span.key)) or now.concept_id == key or now.rule == BY_A_PERSON:
            return False
        owner = owners.get(now.concept_id or 0)
        if owner and owner.seed is not None:
            return within[span.key] > float(history.space.place_spans([span])[0] @ owner.seed)
        return not (owner and owner.pinned)

    taken, matching = list(filter(is_free, spans)), {span.key for span in spans}
    revision.move(taken, key, DEFINED)
    revision.move([it for it in held if it.key not in matching and placed[it.key].rule == DEFINED], None, _CORRECTED)
    for source, count in Counter(placed[span.key].concept_id for span in taken).items():
        if source and owners[source].seed is None and count >= _ABSORBED * owners[source].spans:
            revision.edit(source, state=State.MERGED, merged_into=key)
    return len(taken)


def _boundary(tx: Transaction, history: History, described: Vectors, marks: Sequence[Answer]) -> Boundary:
    space, spans = history.space, spans_at(tx, (each.key for each in marks))
    described = space.place(described)
    right, wrong = (
        np.array([space.place_spans([spans[it.key]])[0] for it in marks if it.key in spans and it.is_right == side])
        .reshape(-1, len(described))
        .astype(np.float32)
        for side in (True, False)
    )
    closest = np.argsort(-history.fits(unit(described + right.sum(axis=0))), kind="stable")[:_NEARBY]
    return learn(described, history.placed(closest), right, wrong)


def _agreeing(spans: list[Evidence]) -> list[Evidence]:
    sides = Counter(span.side for span in spans if span.side)
    taken = next((side for side, count in sides.items() if count >= _ONE_SIDED * sides.total()), 0)
    return [span for span in spans if span.side * taken >= 0]
