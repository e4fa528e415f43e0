"""Fixed items that have come back: finding them, and telling of them in a digest or an alert."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from rifflebox.insights.incidents import incidents_in
from rifflebox.insights.ratings import harm_of
from rifflebox.insights.view import View, own_ids, refs_of
from rifflebox.insights.work.fixes import BeforeAndAfter
from rifflebox.insights.work.wording import fixed_when
from rifflebox.ledger import assignments, incidents, written
from rifflebox.ledger.assignments import AssignmentRow
from rifflebox.ledger.queries import evidence, traffic
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, incident_ref, ref_number
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.incidents import Course
from rifflebox.schemas.selection import EVERYTHING
from rifflebox.schemas.vocabulary import WorkStatus
from rifflebox.text.prose import day, percent

_QUOTES = 8


def judge_fixes(tx: Transaction, after: int) -> dict[str, tuple[AssignmentRow, AssignmentRow]]:
    """What the commits after that one mean for fixed items: the row of each that changes, and its new row.

    One that came back is reopened. It is fixed again if the messages that reopened it were taken back.
    """
    if not (fixes := _standing(tx, {ref: row for ref, row in assignments.in_force(tx).items() if row.fixed_at})):
        return {}
    changed, has_lost = _changed_after(tx, after, fixes), traffic.departures(tx, after, 1)
    found = {}
    for ref, row in fixes.items():
        is_due = has_lost if row.regressed else ref in changed
        if is_due and row.fixed_at:
            since = BeforeAndAfter(tx, ref, row.fixed_at, row.fixed_in).came_back(row.share)
            if bool(since) != bool(row.regressed):
                found[ref] = row, row._replace(status=WorkStatus.NEW if since else WorkStatus.FIXED, regressed=since)
    return found


def regressed(tx: Transaction) -> dict[str, AssignmentRow]:
    return _standing(tx, {ref: row for ref, row in assignments.in_force(tx).items() if row.regressed})


def with_regressions(view: View, rises: Sequence[DigestException]) -> list[DigestException]:
    """They come first. Where an alert already tells of the same rise, that alert says that it was fixed."""
    found, rest = [], list(rises)
    for ref, row in regressed(view.tx).items():
        if told := next((each for each in rest if each.alert and each.concepts[:1] == (ref,)), None):
            why = f"{told.why} It is {ref} again, which was marked fixed {fixed_when(row)}."
            found.append(told.model_copy(update={"why": why}))
            rest.remove(told)
        elif items := list(regression_item(view, ref, row)):
            found, rest = found + items, [each for each in rest if each.ref != ref]
    return found + rest


def regression_item(view: View, ref: str, row: AssignmentRow) -> Iterator[DigestException]:
    """Unless the view holds none of its messages."""
    if not (row.fixed_at and row.regressed):
        return
    sides = BeforeAndAfter(view.tx, ref, row.fixed_at, row.fixed_in)
    since = sides.after.filter(pl.col("said") >= row.regressed, pl.col("event").is_in(view.shown["event"].implode()))
    is_own = pl.col("event").is_in(since.filter("reports")["event"].implode())
    if (own := view.shown.filter(is_own)).is_empty():
        return
    spans, key = view.spans.filter(is_own), ref_number(ref)
    if _is_an_incident(ref):
        (incident,) = incidents_in(view.tx, number=key)
        named: dict[str, Any] = incident.model_dump(include={"written", "description", "concepts"}) | {
            "title": incident.label
        }
        quotes = view.quotes(view.without_advice(spans.filter("main")), None, _QUOTES)
    else:
        named = written.fields(view.titles.get(key)) | {"concepts": (ref,), "title": view.labels[key]}
        quotes = view.quotes(view.without_advice(spans.filter(pl.col("concept") == key)), key, _QUOTES)
    on, share = " on that version or a later one" * bool(row.fixed_in), len(own) / len(since)
    elsewhere = " across the whole scope" * (view.selection.timeless != EVERYTHING)
    yield DigestException(
        **named,
        **row.fields,
        kind="spike",
        ref=ref,
        why=f"It was marked fixed {fixed_when(row)}, and is reopened. {len(own):,} of {len(since):,} messages{on} "
        f"since {day(since['said'][0], hour=True)}: {percent(share)}, against {percent(sides.level.share)} "
        f"before the fix{elsewhere}.",
        alert=True,
        events=own_ids(own),
        refs=refs_of(own),
        quotes=quotes,
        onset=row.regressed,
        trend=view.trend(own),
        share=round(share, 5),
        was=round(sides.level.share, 5),
        harm=harm_of(own, view.ratings),
    )


def _is_an_incident(ref: str) -> bool:
    return ref[0] == "i"


def _changed_after(tx: Transaction, commit: int, refs: Iterable[str]) -> set[str]:
    """Those that may have gained messages, or were only now marked fixed. The rest need no new test."""
    risen = [ref for ref in refs if _is_an_incident(ref)]
    changed = {*map(concept_ref, evidence.concepts_changed_after(tx, commit)), *assignments.changed_after(tx, commit)}
    then, now = (incidents.rows(each, ids=list(map(ref_number, risen))) for each in (tx.as_of(commit), tx))
    changed |= {incident_ref(row.id) for row in now if row not in then}
    return changed | {ref for ref, concept in assignments.leading_concepts(tx, risen).items() if concept in changed}


def _standing(tx: Transaction, rows: dict[str, AssignmentRow]) -> dict[str, AssignmentRow]:
    """Without concepts that were merged or have ended, and incidents that were withdrawn."""
    live = evidence.survivors(tx, (ref_number(ref) for ref in rows if not _is_an_incident(ref)))
    risen = incidents.rows(tx, ids=[ref_number(ref) for ref in rows if _is_an_incident(ref)]) if rows else []
    refs = {concept_ref(key) for key, to in live.items() if key and key == to}
    refs |= {incident_ref(each.id) for each in risen if each.course != Course.WITHDRAWN}
    return {ref: row for ref, row in rows.items() if ref in refs}
