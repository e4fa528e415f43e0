"""What waits for a person. It is made from stored counts, and builds no digest."""

from collections.abc import Iterable
from datetime import timedelta

from rifflebox.insights.incidents import incidents_in
from rifflebox.insights.work.wording import fixed_when
from rifflebox.ledger import assignments, incidents
from rifflebox.ledger.queries import reads
from rifflebox.ledger.queries.selection import plausible_times
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import incident_ref, ref_number
from rifflebox.schemas.incidents import Course
from rifflebox.schemas.records import Concept
from rifflebox.schemas.vocabulary import ENDED, Kind, State, WorkStatus
from rifflebox.schemas.work import Inbox, InboxItem
from rifflebox.text.prose import day

_LATELY = timedelta(days=14)
_NEW, _UNOWNED, _FIXED = 15, 5, 10
_DONE = (WorkStatus.FIXED, WorkStatus.IGNORED)


def inbox_of(tx: Transaction, owner: str | None) -> Inbox:
    held, times = assignments.in_force(tx), plausible_times(tx)
    concepts = {each.id: each for each in reads.all_concepts(tx) if each.state not in ENDED or each.id in held}
    concepts = {ref: each for ref, each in concepts.items() if each.state not in (State.MERGED, State.RETRACTED)}
    rises = {incident_ref(each.id): each for each in incidents.rows(tx) if each.course != Course.WITHDRAWN}
    recent = [ref for ref, each in rises.items() if times and (not each.ended or times.last - each.ended <= _LATELY)]
    recent.sort(key=lambda ref: (rises[ref].ended is not None, not rises[ref].alerted, -rises[ref].evidence))
    followed = [*recent, *(ref for ref in held if ref in rises)]
    leading = assignments.leading_concepts(tx, followed)
    rows = {ref: assignments.of_incident(held, ref, rises[ref].onset, [leading.get(ref, "")]) for ref in followed}
    rows |= {ref: held.get(ref, assignments.UNASSIGNED) for ref in concepts}
    back = [ref for ref, row in rows.items() if row.regressed]
    untouched = {ref for ref, row in rows.items() if row.status == WorkStatus.NEW and not row.regressed}

    # A concept is left out where an incident tells of it, and an incident where it is a regression's rise.
    told = {leading.get(ref) for ref in recent}
    waiting = [each for ref, each in concepts.items() if ref in untouched and ref not in told and _needs_work(each)]
    # All is new at the start of a history, so only its later half can show what was not there before.
    since = times and max(times.last - _LATELY, times.first + (times.last - times.first) / 2)
    new = [ref for ref in recent if ref in untouched and leading.get(ref) not in back]
    new += [each.id for each in waiting if since and each.first_seen and each.first_seen > since]
    mine = [ref for ref, row in rows.items() if owner and (row.owner or "").casefold() == owner.casefold()]

    def items(refs: Iterable[str]) -> tuple[InboxItem, ...]:
        return tuple(_item(tx, ref, rows[ref], concepts.get(ref)) for ref in refs)

    return Inbox(
        owner=owner,
        regressed=items(back),
        new=items(new[:_NEW]),
        more_new=len(new[_NEW:]),
        mine=items(
            ref for ref in mine if rows[ref].status not in _DONE and (ref in held or leading.get(ref) not in mine)
        ),
        unowned=items([each.id for each in waiting if not each.owner and each.id not in new][:_UNOWNED]),
        fixed=items([ref for ref in reversed(held) if ref in rows and rows[ref].status == WorkStatus.FIXED][:_FIXED]),
    )


def _needs_work(concept: Concept) -> bool:
    is_established = concept.state in (State.CONFIRMED, State.CONTESTED) and not concept.boilerplate
    return is_established and concept.kind in (Kind.PROBLEM, Kind.REQUEST)


def _item(tx: Transaction, ref: str, row: assignments.AssignmentRow, concept: Concept | None) -> InboxItem:
    if concept:
        it, first, last = concept.model_dump(), concept.first_seen, concept.last_seen
        why = f"A {concept.kind}" + (
            f", first raised on {day(first)} and last on {day(last)}." if first and last else "."
        )
    else:
        it = incidents_in(tx, number=ref_number(ref))[0].model_dump()
        why = it["why"]
    if row.fixed_at:
        why = f"Marked fixed {fixed_when(row)}" + (
            f", and reported since {day(row.regressed)}." if row.regressed else "."
        )
    return InboxItem(**row.fields, id=ref, why=why, **{name: it[name] for name in ("label", "written", "messages")})
