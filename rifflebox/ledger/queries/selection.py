"""The one definition of the messages that count, of those that a selection means, and of the scope's present.

Conditions are for a query on `with_status`. Every count and every list is made from them, so the two agree.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import fulltext, masks, themes
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import opposite_of
from rifflebox.ledger.tables import (
    concepts,
    events,
    filings,
    incident_events,
    incidents,
    placements,
    spans,
    statuses,
    verdicts,
)
from rifflebox.ledger.transaction import Row, Transaction, same
from rifflebox.ledger.versions import VERDICT, is_current, with_status
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.selection import EVERYTHING, Held, Saying, Selection
from rifflebox.schemas.vocabulary import Kind, Reason, Status, Tier

Where = sa.ColumnElement[bool]

STATUS = sa.func.coalesce(statuses.c.status, Status.PENDING.value)
# Not waiting, held or taken back, and not our own output.
STANDS = sa.and_(
    statuses.c.status.in_((Status.ATTACHED, Status.RESIDUAL)),
    sa.func.coalesce(statuses.c.reason, "") != Reason.OWN_OUTPUT,
)
# Customers' feedback that stands. An authority's words make beliefs, and are no feedback.
COUNTS = STANDS & (events.c.tier != Tier.AUTHORITY)

_OF_A_CONCEPT = (Saying.FOR, Saying.AGAINST, Saying.NEUTRAL, Saying.OTHERWISE, Saying.CORRECTION)
_CUES: dict[Saying | None, Where] = {
    Saying.CORRECTION: events.c.correction.is_not(None),
    Saying.LEAVING: events.c.leaving.is_(True),
    Saying.LOST_DATA: events.c.lost_data.is_(True),
}
_LENGTH, _HOURS = re.compile(r"([1-9][0-9]{0,3}) ?([hdw])"), {"h": 1, "d": 24, "w": 168}
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)
# Stray dates are those of a few voices at either end, parted from the rest by a long silence.
_LOOKED_AT = 200
_STRAYS, _STRAYS_IN_A_SMALL_SCOPE = 4, 2  # too few to make a rise, and too few to make a concept
_FEWEST_OTHERS = 3
_LONG_SILENCE, _TIMES_THE_USUAL_SILENCE = timedelta(days=14), 10  # longer than a holiday, and than a slow scope's gaps


class Times(NamedTuple):
    first: datetime
    last: datetime


def selected(tx: Transaction, selection: Selection) -> Where:
    """The selection's messages that count. With a `status` it is a line of the account, and they need not."""
    return within(tx, selection) & (sa.true() if selection.status else COUNTS)


def within(tx: Transaction, selection: Selection) -> Where:
    """All that came in and meets the selection, whatever became of it."""
    selection = resolved(tx, selection)
    scope = tx.owns_most_of(events) if selection.has_range else tx.owns(events)
    return sa.and_(scope, is_current(tx), *_conditions(tx, selection))


def query(tx: Transaction, selection: Selection, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*columns).select_from(with_status(tx)).where(selected(tx, selection))


def among(tx: Transaction, selection: Selection, event_id: sa.ColumnElement[int]) -> Where:
    """For a query that is not on `with_status`."""
    return event_id.in_(query(tx, selection, events.c.id).correlate(None))


def count(tx: Transaction, selection: Selection = EVERYTHING) -> int:
    return int(tx.scalar(query(tx, selection, sa.func.count())))


def time_of_latest(tx: Transaction, selection: Selection, place: int) -> datetime | None:
    """When the selection's latest message but `place - 1` was said. None if it has fewer."""
    dated = query(tx, selection.but(until=selection.until or _END_OF_TIME), events.c.said)
    found: datetime | None = tx.scalar(dated.order_by(events.c.said.desc()).offset(place - 1).limit(1))
    return found


def start_of_latest(tx: Transaction, arrivals: int) -> datetime | None:
    """When the earliest of the last `arrivals` messages to arrive was said. None if one of them has no time."""
    latest = sa.select(events.c.said).where(tx.owns(events)).order_by(events.c.id.desc()).limit(arrivals).subquery()
    ((first, dated),) = tx.rows(sa.select(sa.func.min(latest.c.said), sa.func.count(latest.c.said)))
    return first if dated == arrivals else None


def count_undated(tx: Transaction, selection: Selection) -> int:
    undated = sa.select(sa.func.count()).select_from(with_status(tx)).where(events.c.said.is_(None), COUNTS)
    conditions = _conditions(tx, selection.timeless)
    return int(tx.scalar(undated.where(tx.owns_most_of(events), is_current(tx), *conditions)))


def now(tx: Transaction) -> datetime | None:
    """When the latest message that counts was said, so that an old export is not stale on arrival."""
    return _end(tx, events.c.said.desc())


def first_time(tx: Transaction) -> datetime | None:
    return _end(tx, events.c.said.asc())


def plausible_times(tx: Transaction) -> Times | None:
    """What is dated outside these still counts, but starts or ends no range, baseline or trend."""
    first, last = first_time(tx), now(tx)
    return Times(min(first, last), max(first, last)) if first and last else None


def resolved(tx: Transaction, selection: Selection) -> Selection:
    """With `last` turned into a range. Days are whole days, of which the present one is the last."""
    if selection.last is None:
        if selection.since and selection.until and selection.since >= selection.until:
            raise InputError("The range is empty: it must start before it ends.")
        return selection
    if selection.since:
        raise InputError("Give either `since` or `last`.")
    if not (back := length_of(selection.last)):
        raise InputError(
            f"Cannot read {selection.last[:40]!r} as a length of time for --last. Write it like 36h, 7d or 2w."
        )
    if selection.until:
        return selection.but(since=selection.until - back, last=None)
    if not (latest := now(tx)):
        raise InputError("No message has a time, so there is nothing to count back from. Ask for no range.")
    hour = latest.replace(minute=0, second=0, microsecond=0)
    end = hour + timedelta(hours=1 if "h" in selection.last.lower() else 24 - hour.hour)
    return selection.but(since=end - back, until=end if count(tx, Selection(since=end)) else None, last=None)


def length_of(text: str) -> timedelta | None:
    """Written like 36h, 7d or 2w."""
    parts = _LENGTH.fullmatch(text.strip().lower())
    return timedelta(hours=int(parts[1]) * _HOURS[parts[2]]) if parts else None


def concept_ids(tx: Transaction, selection: Selection) -> list[int]:
    """A merged concept stands for its survivor."""
    asked = list(map(ref_number, selection.concepts))
    if unknown := set(asked) - evidence.any_concepts(tx, asked).keys():
        raise NotFoundError(f"The scope `{tx.scope}` has no c{min(unknown)}. See `rifflebox concepts`.")
    survivors = evidence.survivors(tx, asked)
    return [survivors[key] or key for key in asked]


def theme_id(tx: Transaction, selection: Selection) -> int:
    """A merged theme stands for its survivor."""
    if not selection.theme:
        raise InputError("`other` is a part of a theme. Name the theme too.")
    if (key := ref_number(selection.theme)) not in (known := themes.rows(tx)):
        raise NotFoundError(f"The scope `{tx.scope}` has no {selection.theme}. See `rifflebox themes`.")
    return themes.survivor(known, key)


def _conditions(tx: Transaction, selection: Selection) -> Iterator[Where]:
    if selection.since:
        yield events.c.said >= selection.since
    if selection.until:
        yield events.c.said < selection.until
    for name, value in selection.segments.items():
        yield _has_segment(tx, name, value)
    if selection.sources:
        yield events.c.source.in_(selection.sources)
    if selection.ratings:
        yield events.c.rating.in_(selection.ratings)
    if selection.words:
        yield fulltext.says(tx, selection.words)
    if selection.kinds:
        of_the_kind = same(spans, events, "event_id=id"), spans.c.replaced.is_(None), spans.c.kind.in_(selection.kinds)
        yield sa.exists().where(*of_the_kind).correlate(events)
    if selection.concepts or selection.saying in _OF_A_CONCEPT:
        yield events.c.id.in_(_in_concepts(tx, selection))
    if selection.theme or selection.saying == Saying.OTHER:
        yield events.c.id.in_(_in_theme(tx, selection))
    if selection.incident:
        yield events.c.id.in_(_in_incident(tx, ref_number(selection.incident)))
        yield events.c.said.is_not(None)  # an erased message is in no period, even in a view of the past
    if selection.saying in _CUES:
        yield _CUES[selection.saying]
    if tx.withholding and (selection.segments or selection.words or selection.kinds or selection.saying):
        yield masks.is_readable()
    if selection.verdict:
        yield VERDICT.in_([str(selection.verdict)])
    if selection.status:
        yield statuses.c.status == (None if selection.status == Status.PENDING else selection.status)
    if selection.reason in tuple(Held):
        is_waiting = selection.reason == Held.FOR_REVIEW
        yield statuses.c.status == Status.QUARANTINED
        yield verdicts.c.review.is_(None) if is_waiting else verdicts.c.review.is_not(None)
    elif selection.reason:
        is_made_of = (statuses.c.reason == Reason.NO_CONTENT) & (statuses.c.detail == selection.reason)
        yield (statuses.c.reason == selection.reason) | is_made_of


def _in_concepts(tx: Transaction, selection: Selection) -> sa.Select[int]:
    """A message takes one side on a concept. If it has both praise and blame, blame wins."""
    placed = sa.select(placements.c.event_id).where(tx.in_force(placements)).correlate(None)
    if selection.concepts:
        placed = placed.where(placements.c.concept_id.in_(concept_ids(tx, selection)))
    if selection.saying not in _OF_A_CONCEPT:
        return placed
    if selection.theme:
        own = sa.select(filings.c.concept_id).where(tx.in_force(filings), filings.c.theme_id == theme_id(tx, selection))
        placed = placed.where(placements.c.concept_id.in_(own))
    side = sa.func.min(spans.c.stance)  # "against" sorts before "for", and that before "neutral"
    if selection.saying not in (Saying.CORRECTION, Saying.OTHERWISE):  # only those need the concept's kind
        placed = placed.select_from(evidence.PLACED_SPANS).where(placements.c.reason.is_(None))
        return placed.group_by(*placements.c["event_id", "concept_id"]).having(side == selection.saying)
    placed = placed.select_from(evidence.PLACED_SPANS.join(concepts, same(placements, concepts, "concept_id=id")))
    placed = placed.where(tx.in_force(concepts))
    if selection.saying == Saying.CORRECTION:  # of what the message is mainly about
        return placed.where(spans.c.leads | spans.c.main, concepts.c.kind != Kind.PRAISE)
    opposites = {kind.value: other.value for kind in Kind if (other := opposite_of(kind))}
    wanted = sa.case(opposites, value=concepts.c.kind)
    return placed.group_by(*placements.c["event_id", "concept_id"], concepts.c.kind).having(side == wanted)


def _in_theme(tx: Transaction, selection: Selection) -> sa.Select[int]:
    key = theme_id(tx, selection)
    filed = sa.select(filings.c.concept_id).where(tx.in_force(filings), filings.c.theme_id == key).correlate(None)
    # This follows from the theme, and spares most placements the look-up of their span.
    may_be = sa.func.coalesce(placements.c.concept_id, placements.c.nearest_id).in_(filed)
    own = themes.members(tx).with_only_columns(placements.c.event_id).where(filings.c.theme_id == key, may_be)
    if selection.saying == Saying.OTHER:
        return own.group_by(placements.c.event_id).having(sa.func.count(placements.c.concept_id) == 0)
    return own


def _in_incident(tx: Transaction, number: int) -> sa.Select[int]:
    if tx.scalar(sa.select(incidents.c.id).where(tx.in_force(incidents), incidents.c.id == number)) is None:
        raise NotFoundError(f"The scope `{tx.scope}` has no i{number}. See `rifflebox incidents`.")
    linked = sa.select(incident_events.c.event_id).where(tx.in_force(incident_events)).correlate(None)
    return linked.where(incident_events.c.incident_id == number)


def _has_segment(tx: Transaction, name: str, value: str) -> Where:
    if tx.connection.dialect.name == "sqlite":  # whose JSON paths cannot spell every name
        pairs = sa.func.json_each(events.c.segments).table_valued("key", "value")
        return sa.exists().where(pairs.c.key == name, sa.func.unicode_lower(pairs.c.value) == value.lower())
    return sa.func.lower(events.c.segments[name].as_string()) == sa.func.lower(value)


def _end(tx: Transaction, order: sa.UnaryExpression[Any]) -> datetime | None:
    dated = sa.select(*events.c["said", "voice"]).select_from(with_status(tx)).order_by(order).limit(_LOOKED_AT)
    rows = tx.rows(dated.where(tx.owns_most_of(events), is_current(tx), COUNTS, events.c.said.is_not(None)))
    return rows[_strays_in(rows)].said if rows else None


def _strays_in(rows: Sequence[Row]) -> int:
    """How many of these, which start at an end of the scope, have stray dates."""
    silences = [abs(outer.said - inner.said) for outer, inner in pairwise(rows)]
    most, strays, voices = _STRAYS if len(rows) == _LOOKED_AT else _STRAYS_IN_A_SMALL_SCOPE, 0, set()
    for at, silence in enumerate(silences, 1):
        voices.add(rows[at - 1].voice)
        if len(voices) > most or len({row.voice for row in rows[at:]}) < _FEWEST_OTHERS:
            break
        if silence > max(_LONG_SILENCE, _TIMES_THE_USUAL_SILENCE * median_low(silences[at:])):
            strays = at
    return strays
