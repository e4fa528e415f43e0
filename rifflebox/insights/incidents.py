"""Recorded incidents, as a selection shows them: in a digest, in a list and on their own page."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import islice

import polars as pl

from rifflebox.insights.detect import segments
from rifflebox.insights.detect.bursts import FEWEST_IN_A_RISE
from rifflebox.insights.detect.timeline import when
from rifflebox.insights.ratings import harm_of
from rifflebox.insights.view import View, leading_concepts, own_ids, refs_of, segments_of
from rifflebox.ledger import assignments, incidents, written
from rifflebox.ledger.incidents import IncidentRow, Member
from rifflebox.ledger.queries import browse, evidence, reads
from rifflebox.ledger.queries.selection import count, resolved
from rifflebox.ledger.rows import Phrase
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, event_ref, incident_ref
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.incidents import Course, Incident, IncidentDetail, IncidentStep
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.text.prose import day, percent

# An alert that is over still leads a digest for this long, since nobody may have seen it. In a range that was asked
# for, such as the last week's, it leads for longer.
_JUST_ENDED, _ENDED_IN_THE_RANGE = timedelta(days=3), timedelta(days=14)
MOST_IN_A_DIGEST = 100
_QUOTES, _CONCEPTS = 8, 10
# The title of one whose words have been taken back, until it is looked at again.
_UNTITLED = "Several like messages"


def incidents_in(tx: Transaction, selection: Selection = EVERYTHING, number: int | None = None) -> list[Incident]:
    """The latest first. With a selection, those that have messages in it, counted within it."""
    selection = resolved(tx, selection)
    rows = _as_they_stood(incidents.rows(tx, None if number else selection.since, [number] if number else None), tx)
    members, words = incidents.members(tx, (row.id for row in rows)), incidents.words(tx, (row.id for row in rows))
    rows.sort(key=lambda row: (row.onset, row.id), reverse=True)
    found = (_incident(tx, selection, row, members[row.id], words[row.id]) for row in rows)
    held = assignments.in_force(tx)
    return [
        each.model_copy(update=assignments.of_incident(held, each.id, each.onset, each.concepts).fields)
        for each in found
        if each.messages or number or selection == EVERYTHING
    ]


def incident_detail(tx: Transaction, number: int, limit: int | None, selection: Selection) -> IncidentDetail | None:
    if not (found := incidents_in(tx, selection, number)):
        return None
    history = []
    for commit in reversed(incidents.turning_points(tx, number)):
        for then in incidents_in(tx.as_of(commit), number=number):
            state = then.model_dump(include={"label", "course", "messages"})
            history.append(IncidentStep(commit=reads.log(tx, number=commit)[0], is_alert=bool(then.alerted), **state))
    latest = browse.messages(tx, selection.but(incident=found[0].id), limit, None)
    return IncidentDetail(incident=found[0], latest=tuple(latest), history=tuple(history))


def _incident(
    tx: Transaction, selection: Selection, row: IncidentRow, members: list[Member], words: list[Phrase]
) -> Incident:
    version, course = _version(row, members), Course.WITHDRAWN if _is_gone(tx, members) else Course(row.course)
    if selection != EVERYTHING:
        chosen = set(browse.selected_among(tx, selection, (each.event for each in members)))
        members = [each for each in members if each.event in chosen]
    since, until = max(row.onset, selection.since or row.onset), _earliest(row.ended, selection.until)
    during = selection.but(
        since=since, until=until, segments=selection.segments | ({"version": version} if version else {})
    )
    total = max(count(tx, during) if members else 1, len(members))
    concepts = Counter(sorted(evidence.main_concepts(tx, (each.event for each in members))))
    why = _why(row, selection, len(members), total, version) if members else "None of its messages is in the selection."
    title = _written(tx, row)
    return Incident(
        id=incident_ref(row.id),
        label=title.text if title else words[0].text if words else _UNTITLED,
        **written.fields(title),
        course=course,
        why=f"It was found on {day(row.found)}." if course == Course.WITHDRAWN else why,
        onset=row.onset,
        ended=row.ended,
        found=row.found,
        alerted=row.alerted,
        messages=len(members),
        voices=len({each.voice for each in members}),
        share=round(len(members) / total, 5),
        was=row.was,
        version=version,
        key_words=tuple(each.text for each in words[1:]),
        concepts=tuple(concept_ref(key) for key, _ in concepts.most_common(_CONCEPTS)),
        events=tuple(each.own_id for each in members),
        refs=tuple(event_ref(each.event) for each in members),
    )


def incident_items(view: View, only: int | None = None) -> list[DigestException]:
    """Alerts first, then those that are going on, then those that were alerts, and then the clearest."""
    tx, selection = view.tx, view.selection
    rows = incidents.rows(tx, selection.since, [only] if only else None)
    rows = _as_they_stood([row for row in rows if row.course != Course.WITHDRAWN], tx, selection.until)
    rows.sort(key=lambda row: (not _leads(view, row), row.ended is not None, not row.alerted, -row.evidence))
    members, words = incidents.members(tx, (row.id for row in rows)), incidents.words(tx, (row.id for row in rows))
    shown = set(view.shown["event"])
    present = (row for row in rows if any(each.event in shown for each in members[row.id]))
    standing = (row for row in present if not _is_gone(tx, members[row.id]))
    return [_item(view, row, members[row.id], words[row.id]) for row in islice(standing, MOST_IN_A_DIGEST)]


def _as_they_stood(rows: list[IncidentRow], tx: Transaction, until: datetime | None = None) -> list[IncidentRow]:
    """Without what happened after the valid time, or from `until` on."""

    def known(time: datetime | None) -> datetime | None:
        return None if time and ((until and time >= until) or (tx.valid_at and time > tx.valid_at)) else time

    def course(row: IncidentRow) -> str:
        return Course.ONGOING if not known(row.ended) and row.course != Course.WITHDRAWN else row.course

    found = (row for row in rows if known(row.found))
    return [row._replace(course=course(row), ended=known(row.ended), alerted=known(row.alerted)) for row in found]


def _is_gone(tx: Transaction, members: list[Member]) -> bool:
    """Its messages were taken back, and it has not been looked at since."""
    return len(members) < FEWEST_IN_A_RISE and not tx.valid_at


def _earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)


def _item(view: View, row: IncidentRow, members: list[Member], words: list[Phrase]) -> DigestException:
    is_member = pl.col("event").is_in([each.event for each in members])
    own, version = view.shown.filter(is_member), _version(row, members)
    selection, said, spans = view.selection, pl.col("said"), view.spans.filter("shown", is_member)
    period = view.shown.filter(said >= row.onset, said < row.ended if row.ended else True)["event"]
    if version:
        on_it = view.counted.filter(pl.col("segments").is_in(_spelt_with(view, version)))["event"]
        period = period.filter(period.is_in(on_it.implode()))
    total = max(len(period), len(own))
    places = [] if version else segments.of_a_rise(view, own, period)
    mains, title = spans.filter("main"), _written(view.tx, row)
    return DigestException(
        kind="spike" if row.was else "new",
        ref=incident_ref(row.id),
        title=title.text if title else words[0].text if words else _UNTITLED,
        **written.fields(title),
        key_words=tuple(each.text for each in words[1:]),
        why=" ".join([_why(row, selection, len(own), total, version), *(each.sentence for each in places)]),
        alert=_leads(view, row),
        events=own_ids(own),
        refs=refs_of(own),
        concepts=tuple(map(concept_ref, leading_concepts(mains))),
        quotes=view.quotes(view.without_advice(mains), None, _QUOTES, words[1:]),
        onset=row.onset,
        ended=row.ended,
        trend=view.trend(own),
        share=round(len(own) / total, 5),
        was=row.was,
        segment=f"version {version}" if version else f"{places[0].name} {places[0].value}" if places else None,
        harm=harm_of(own, view.ratings),
    )


def _written(tx: Transaction, row: IncidentRow) -> written.Title | None:
    return written.titles(tx, written.Role.INCIDENT, [row.id]).get(row.id)


def _leads(view: View, row: IncidentRow) -> bool:
    end = view.selection.until or view.now
    patience = _ENDED_IN_THE_RANGE if view.selection.since else _JUST_ENDED
    return bool(row.alerted and not (row.ended and end and end - row.ended > patience))


def _version(row: IncidentRow, members: list[Member]) -> str | None:
    return members[0].version if row.one_version and members else None


def _spelt_with(view: View, version: str) -> list[str]:
    spelt = view.counted["segments"].unique().to_list()
    return [each for each in spelt if segments_of(each, "").get("version", "").lower() == version.lower()]


def _why(row: IncidentRow, selection: Selection, hits: int, total: int, version: str | None) -> str:
    on, start = f" on version {version}" if version else "", max(row.onset, selection.since or row.onset)
    before = f"against {percent(row.was)} before" if row.was or start > row.onset else "and none before"
    before += f" it began on {day(row.onset)}" * (start > row.onset)
    before += " across the whole scope" * (selection.timeless != EVERYTHING)
    return f"{hits:,} of {total:,} messages{on} {when(start, row.ended)}: {percent(hits / total)}, {before}."
