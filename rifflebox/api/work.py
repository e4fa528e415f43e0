"""Following a concept or an incident from its finding to its fix."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any
from urllib.parse import urlencode

from rifflebox.api.actions import By, Note, Param, action
from rifflebox.api.arguments import (
    PERSON,
    Time,
    as_list,
    checked_choice,
    checked_label,
    checked_name,
    checked_note,
    checked_person,
    checked_time,
    is_ref,
)
from rifflebox.api.scope import Scope
from rifflebox.insights.work.brief import brief_of
from rifflebox.insights.work.detail import work_on
from rifflebox.insights.work.fixes import BeforeAndAfter, selection_of, version_key
from rifflebox.insights.work.inbox import inbox_of
from rifflebox.ledger import assignments, commits, incidents
from rifflebox.ledger.assignments import AssignmentRow
from rifflebox.ledger.queries import browse
from rifflebox.ledger.queries.selection import count, now
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.limits import TICKET_CHARACTERS
from rifflebox.schemas.policy_values import is_web_address
from rifflebox.schemas.records import Event
from rifflebox.schemas.vocabulary import WorkStatus
from rifflebox.schemas.work import Inbox, Work
from rifflebox.sinks.render.work import summary
from rifflebox.sinks.trackers import new_issue_link

_CLEARABLE = ("owner", "ticket")


class Assignments(Scope):
    @action("assign", "assign", Right.CURATE, done=lambda work, _: summary(work))
    def assign(
        self,
        id: Annotated[str, Param("A concept (c12) or an incident (i3).", "ID", several=True)],
        *,
        owner: Annotated[str | None, Param("A person or a team.", "NAME")] = None,
        status: Annotated[str | None, Param(f"One of: {', '.join(WorkStatus)}.", "STATUS")] = None,
        ticket: Annotated[str | None, Param("The address of its ticket: http or https.", "URL")] = None,
        fixed_in: Annotated[str | None, Param("Mark it fixed in this version and later ones.", "VERSION")] = None,
        fixed_at: Annotated[Time, Param("Mark it fixed from this time, and not from now.", "TIME")] = None,
        clear: Annotated[Iterable[str], Param("Remove its owner or ticket, unless one is given.", "owner|ticket")] = (),
        by: By = PERSON,
        note: Note = None,
    ) -> Work:
        """Give a concept or an incident an owner, a status, a ticket or a note. A fixed one reopens if it returns."""
        given = _checked_fields(owner, ticket, as_list(clear))
        wanted, at = _checked_status(status, fixed_in, fixed_at), checked_time("fixed_at", fixed_at)
        version, note = _checked_version(fixed_in), checked_note(note and note.strip())
        if not (given or wanted or note):
            raise InputError("Give an owner, a status, a ticket or a note.")
        with self._read() as tx:
            ref = self._item(tx, id)
            size = _size(tx, ref) if wanted else {}
        fix = {"fixed_at": at or self._clock(), "fixed_in": version} if wanted == WorkStatus.FIXED else {}

        def decide(tx: Transaction) -> dict[str, AssignmentRow]:
            row = old = assignments.of_item(tx, ref)
            row = row._replace(**{name: it for name, it in given.items() if it != (getattr(old, name) or "")})
            if wanted and (wanted != old.status or at or version):
                row = row.with_status(wanted, **size, **fix)
            return {ref: row} if row != old else {}

        self._decide(decide, assignments.ASSIGN, ref, by, note)
        return self.work(ref)

    def work(self, id: str, *, valid_at: Time = None, known_at: Time = None) -> Work:
        """A concept's or an incident's owner, status, ticket and notes, and how its fix is holding."""
        with self._read(known_at, valid_at) as tx:
            return work_on(tx, self._policy_for(tx), self._item(tx, id))

    def inbox(self, owner: str | None = None, *, known_at: Time = None) -> Inbox:
        """What has regressed, what is new, and what this owner has to do."""
        self._detect_if_never()
        with self._read(known_at) as tx:
            return inbox_of(tx, checked_name("owner", owner.strip()) if owner else None)

    def issue_link(self, id: str) -> str:
        """The address of a filled-in issue about a concept or an incident, in the tracker that the policy names."""
        with self._read() as tx:
            ref, policy = self._item(tx, id), self._policy_for(tx)
            if not policy.tracker:
                raise InputError("The policy names no issue tracker. Give its `[tracker]` a `kind` and a `url`.")
            page = (
                f"{self._url}/{'incidents' if ref[0] == 'i' else 'concepts'}/{ref}?{urlencode({'scope': self._scope})}"
            )
            source = page if self._holder else f"rifflebox show {ref}"
            return new_issue_link(policy.tracker, brief_of(tx, policy.digest, ref), source)

    def senders(self, id: str, *, limit: int | None = None) -> Iterator[Event]:
        """A concept's or an incident's messages, the latest first. Each has its `source` and its sender's own `id`."""
        with self._read() as tx:
            yield from browse.messages(tx, selection_of(self._item(tx, id)), limit, None)

    def _item(self, tx: Transaction, id: str) -> str:
        """A merged concept stands for its survivor."""
        if not is_ref(id, "ci"):
            raise InputError(f"{id[:40]!r} is not the id of a concept (c12) or an incident (i3).")
        if id[0] == "c":
            return concept_ref(self._concept_number(tx, id))
        if not incidents.rows(tx, ids=[ref_number(id)]):
            raise NotFoundError(f"The scope `{self._scope}` has no {id}. See `rifflebox incidents`.")
        return id

    def _decide(
        self,
        decide: Callable[[Transaction], Mapping[str, AssignmentRow]],
        cause: str,
        about: str,
        by: str,
        note: str | None,
    ) -> None:
        """`decide` runs under the head's lock, so that two people's changes to one item are both kept."""
        person, producer = checked_person(by), self._producer()
        with self._open().write(self._scope) as tx:
            base, rows = commits.lock_head(tx), decide(tx)
            signature = commits.Signature(
                person, cause if rows else assignments.NOTE, producer, self._clock(), about, note
            )
            if rows or note:
                with commits.committing(tx, base, signature, {}) as number:
                    assignments.write(tx, number, rows)


def _size(tx: Transaction, ref: str) -> dict[str, Any]:
    """What it must outgrow to be shown again."""
    until: datetime | None = now(tx)
    share = BeforeAndAfter(tx, ref, until + timedelta(seconds=1)).level.share if until else 0
    return {"until": until, "messages": count(tx, selection_of(ref)), "share": share}


def _checked_fields(owner: str | None, ticket: str | None, clear: list[str]) -> dict[str, Any]:
    """One that is to be removed is empty."""
    if unknown := set(clear) - set(_CLEARABLE):
        raise InputError(f"Cannot clear {min(unknown)[:40]!r}. Name `owner` or `ticket`.")
    given = dict.fromkeys(clear, "")
    given |= {name: it.strip() for name, it in zip(_CLEARABLE, (owner, ticket), strict=True) if it is not None}
    if given.get("owner"):
        checked_name("owner", given["owner"])
    if (link := given.get("ticket")) and not (len(link) <= TICKET_CHARACTERS and is_web_address(link)):
        raise InputError(
            f"Give the ticket as an https:// or http:// address of up to {TICKET_CHARACTERS:,} characters."
        )
    return given


def _checked_status(status: str | None, fixed_in: str | None, fixed_at: Time) -> WorkStatus | None:
    wanted = (
        None
        if status is None
        else checked_choice("status", WorkStatus, "-".join(status.lower().replace("_", " ").split()))
    )
    if fixed_in is None and fixed_at is None:
        return wanted
    if fixed_in is not None and fixed_at is not None:
        raise InputError("Give the version that has the fix, or the time that it went out, and not both.")
    if wanted not in (None, WorkStatus.FIXED):
        raise InputError(f"A fix's version or time goes with the status `fixed`, and not with `{wanted}`.")
    return WorkStatus.FIXED


def _checked_version(version: str | None) -> str | None:
    if version is not None and not version_key(version):
        raise InputError("Give the version with its number, such as 5.2.1, so that later ones can be told.")
    return checked_label(version)
