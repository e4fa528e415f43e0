"""The digest, and following what it shows."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from rifflebox.api.actions import By, Note, Param, Shown, action
from rifflebox.api.arguments import (
    PERSON,
    Time,
    as_list,
    checked_label,
    checked_note,
    checked_ref,
    checked_time,
    is_a_time,
    is_ref,
)
from rifflebox.api.bookmarks import Bookmarks
from rifflebox.api.selections import Narrowing
from rifflebox.api.work import Assignments
from rifflebox.insights.comparison import compare
from rifflebox.insights.digest.acknowledged import State, as_seen, family, has_a_status, is_named
from rifflebox.insights.digest.build import build_digest
from rifflebox.insights.incidents import incidents_in
from rifflebox.insights.periods import first_view
from rifflebox.ledger import assignments, bookmarks, incidents
from rifflebox.ledger.assignments import AssignmentRow
from rifflebox.ledger.bookmarks import Bookmark
from rifflebox.ledger.queries import browse, evidence
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import event_ref, incident_ref, ref_number
from rifflebox.schemas.digest import Comparison, Digest, DigestException, Mark, NearMiss
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.incidents import Incident
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.vocabulary import WorkStatus
from rifflebox.text.prose import listed

_QUIET, _SIZE = (WorkStatus.ACKNOWLEDGED, WorkStatus.IGNORED), {"until", "messages", "share"}
_NAMED = 20
Items = Annotated[str, Param("As the digest prints it, such as c12 or e345.", "ID", several=True)]


def _quieted(found: list[DigestException], given: Mapping[str, Any]) -> str:
    verb = "Ignored" if given.get("mute") else "Acknowledged"
    return f"{verb} {given['item']}, until it grows again: {' '.join(found[0].title.split())[:100]}"


def _dealt_with(row: AssignmentRow, size: dict[str, Any], mute: bool) -> AssignmentRow:
    """Acknowledging what is in progress or fixed does not set it back."""
    if mute or row.status in (WorkStatus.NEW, *_QUIET):
        return row.with_status(WorkStatus.IGNORED if mute else WorkStatus.ACKNOWLEDGED, **size)
    return row._replace(**size)


def _answering_to(tx: Transaction, item: str, quiet: list[str]) -> list[str]:
    """An incident also answers to its leading concept and to its messages."""
    if not is_ref(item):
        return []
    if item[0] == "e":
        return sorted(map(incident_ref, incidents.holding(tx, [ref_number(item)])))
    leading = assignments.leading_concepts(tx, (ref for ref in quiet if ref[0] == "i"))
    return [item, *(ref for ref, concept in leading.items() if concept == item)]


class Digests(Assignments, Bookmarks):
    def digest(
        self,
        since: Time = None,
        until: Time = None,
        *,
        last: str | None = None,
        segments: Mapping[str, str] | None = None,
        selection: Selection = EVERYTHING,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Digest:
        """The exceptions, the themes and what was set aside.

        The range is on the time that things were said. It includes its start and excludes its end.
        `last`, such as "7d", "36h" or "2w", counts back from `until`, or else from the latest message.
        With `segments`, such as {"version": "5.2"} or {"source": "tickets"}, only those messages are read.
        These four are short for the same parts of `selection`.
        """
        named = tuple(f"{name}={value}" for name, value in (segments or {}).items())
        given = Narrowing(last=last, segment=named).selection()
        given = given.but(since=checked_time("since", since), until=checked_time("until", until))
        selection = selection.but(**{name: value for name, value in given if value})
        self._detect_if_never()
        with self._read(known_at, valid_at) as tx:
            return self._digest_of(tx, selection)

    def _digest_of(self, tx: Transaction, selection: Selection) -> Digest:
        return build_digest(tx, self._policy_for(tx), selection)

    def latest_days(self, admitted: int) -> Selection:
        """After a run: the whole scope, or if it is large and little of it is new, the days that the run brought."""
        with self._read() as tx:
            return first_view(tx, admitted)

    def incidents(
        self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> list[Incident]:
        """Every rise that was found, the latest first. With a `selection`, those in it, counted within it."""
        self._detect_if_never()
        with self._read(known_at, valid_at) as tx:
            return incidents_in(tx, selection)

    def item_messages(
        self,
        item: str,
        *,
        kind: str | None = None,
        selection: Selection = EVERYTHING,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> tuple[list[DigestException | NearMiss], list[str]]:
        """The items with this ref in the selection's digest, and the refs of their messages, the latest first."""
        with self._read(known_at, valid_at) as tx:
            digest = self._digest_of(tx, selection.for_figures)
            items: list[DigestException | NearMiss] = [
                *(
                    each
                    for each in (*digest.exceptions, *digest.quiet)
                    if each.ref == item and kind in (None, each.kind)
                ),
                *(each for each in digest.near_misses if each.ref == item and kind in (None, "near-miss")),
            ]
            if not items:
                named = repr(item[:40]) + (f" of the kind {kind[:40]!r}" if kind else "")
                raise NotFoundError(
                    f"That digest has no item {named}. Give the id at the start of its line, and the same range."
                )
            numbers = browse.selected_among(tx, selection, (ref_number(ref) for each in items for ref in each.refs))
        return items, [event_ref(each) for each in sorted(numbers, reverse=True)]

    @action("ack", "digest/acknowledge", Right.CURATE, done=_quieted)
    def acknowledge(
        self,
        item: Items,
        digest: Shown = None,
        *,
        mute: Annotated[bool, Param("Leave it out of the digest's last lines too.")] = False,
        by: By = PERSON,
        note: Note = None,
    ) -> list[DigestException]:
        """Quiet a digest's exception until it grows again. If that digest was narrowed, say how.

        A concept or an incident gets the status `acknowledged`, or with `mute`, `ignored`.
        """
        digest = digest or self.digest()
        found = [each for each in (*digest.exceptions, *digest.quiet) if is_named(each, item)]
        if not found:
            raise NotFoundError(
                f"That digest has no exception {item[:40]!r}. Give the id at the start of its line, and the same range."
            )
        state: State = "muted" if mute else "acknowledged"
        cause, note = "mute" if mute else "acknowledge", checked_note(note)
        # Of a concept's several exceptions, the largest is the one to outgrow.
        largest_last = sorted(filter(has_a_status, found), key=lambda each: len(each.events))
        sizes = {each.ref: as_seen(each, item, state, digest).model_dump(include=_SIZE) for each in largest_last}

        def decide(tx: Transaction) -> dict[str, AssignmentRow]:
            return {ref: _dealt_with(assignments.of_item(tx, ref), size, mute) for ref, size in sizes.items()}

        if sizes:
            self._decide(decide, cause, next(iter(sizes)), by, note)
        if others := [each for each in found if not has_a_status(each)]:
            seen = {f"{family(each.kind)} {each.ref}": as_seen(each, item, state, digest) for each in others}
            bodies = {name: each.model_dump(mode="json") for name, each in seen.items()}
            self._put(Bookmark.SEEN, bodies, cause, others[0].ref, by, note)
        return found

    @action("unmute", "digest/unmute", Right.CURATE, done="{item} will be shown again.")
    def unmute(self, item: Items, *, by: By = PERSON, note: Note = None) -> None:
        """Show a muted or acknowledged item again. A concept's or an incident's status goes back to new."""
        with self._read() as tx:
            held = bookmarks.of_kind(tx, Bookmark.SEEN)
            quiet = [ref for ref, row in assignments.in_force(tx).items() if row.status in _QUIET]
            refs = [ref for ref in _answering_to(tx, item, quiet) if assignments.of_item(tx, ref).status in _QUIET]
        names = [name for name, body in held.items() if item in (body["ref"], body.get("named"), *body["concepts"][:1])]
        if not (names or refs):
            known = listed([*quiet, *dict.fromkeys(body["ref"] for body in held.values())], _NAMED) or "none"
            raise NotFoundError(f"{item[:40]!r} is not muted or acknowledged. These are: {known}.")

        def decide(tx: Transaction) -> dict[str, AssignmentRow]:
            return {ref: assignments.of_item(tx, ref).with_status(WorkStatus.NEW) for ref in refs}

        if refs:
            self._decide(decide, "unmute", refs[0], by, checked_note(note))
        if names:
            self._put(Bookmark.SEEN, dict.fromkeys(names), "unmute", held[names[0]]["ref"], by, note)

    def compare(
        self,
        mark: str | None = None,
        concepts: Iterable[str] = (),
        *,
        days: float = 14,
        selection: Selection = EVERYTHING,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Comparison:
        """Shares in the `days` before and after a mark, a time, or by default the latest mark.

        Each of `concepts` is an id or a phrase. With a `selection`, only its messages are read.
        """
        if selection.has_range:
            raise InputError("The mark and `days` give a comparison its range. Leave the range out of the selection.")
        found = self._mark_to_compare(mark, days, known_at)
        given = as_list(concepts)
        numbers = {ref: checked_ref("c", ref) for ref in given if is_ref(ref, "c")}
        with self._read(known_at, valid_at) as tx:
            live = evidence.survivors(tx, numbers.values())
            if absent := [ref for ref, number in numbers.items() if not live[number]]:
                raise NotFoundError(f"The scope `{self._scope}` has no live {absent[0]}. See `rifflebox concepts`.")
            named = {(live[numbers[each]] if each in numbers else checked_label(each)) or 0: None for each in given}
            watches = list(bookmarks.of_kind(tx, Bookmark.WATCH))
            return compare(tx, self._policy_for(tx).digest, found, list(named), watches, days, selection)

    def _mark_to_compare(self, mark: str | None, days: float, known_at: Time) -> Mark:
        if not 0 < days <= 3_650:
            raise InputError("Give more than 0 and at most 3,650 days.")
        known = self.marks(known_at=known_at)
        found = next((each for each in reversed(known) if mark in (None, each.name)), None)
        if not found and mark and is_a_time(mark):
            found = Mark.model_validate({"name": mark, "time": checked_time("mark", mark)})
        if not found:
            names = (
                f"It has: {', '.join(each.name for each in known)}." if known else "Record one with `rifflebox mark`."
            )
            raise NotFoundError(f"The scope `{self._scope}` has no such mark. {names}")
        return found
