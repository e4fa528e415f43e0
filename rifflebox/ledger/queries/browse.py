"""Reads for someone who is looking around: a concept over time, and what a scope can be narrowed to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import commits, proposals, tables, written
from rifflebox.ledger.projections.counts import count_links
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.queries.selection import Where, among, concept_ids, query, selected, within
from rifflebox.ledger.tables import concepts, events, placements, spans, statuses, texts, verdicts
from rifflebox.ledger.transaction import Row, Transaction
from rifflebox.ledger.versions import VERDICT
from rifflebox.schemas.base import concept_ref, event_ref, proposal_ref, ref_number
from rifflebox.schemas.console import Excerpt, Milestone
from rifflebox.schemas.records import Event, Span
from rifflebox.schemas.selection import Saying, Selection
from rifflebox.schemas.vocabulary import Decision, Stance, State, Status, Verdict
from rifflebox.text.clean import readable

_AROUND, _SAYS_ENOUGH = 280, 30


class Passage(NamedTuple):
    """Each end is a concept's id and label, or None for the residual pool."""

    source: tuple[str, str] | None
    destination: tuple[str, str] | None
    events: list[str]


def record_export(tx: Transaction, signature: commits.Signature, rows: int) -> None:
    with commits.committing(tx, commits.lock_head(tx), signature._replace(cause="export"), {"exported": rows}):
        pass


def waiting_for_review(tx: Transaction) -> int:
    held = query(tx, Selection(status=Status.QUARANTINED), sa.func.count())
    return int(tx.scalar(held.where(verdicts.c.review.is_(None))))


def arrivals(tx: Transaction, selection: Selection) -> Iterator[Event]:
    """All that came in, whatever became of it, in order of arrival."""
    return reads.events_where(tx, within(tx, selection))


def messages(tx: Transaction, selection: Selection, limit: int | None, before: int | None) -> Iterator[Event]:
    """The latest to arrive first."""
    where = among(tx, selection, events.c.id) if selection.has_range else selected(tx, selection)
    return reads.events_where(tx, where & (events.c.id < before) if before else where, events.c.id.desc(), limit)


def selected_among(tx: Transaction, selection: Selection, event_ids: Iterable[int]) -> list[int]:
    return [row.id for row in tx.rows_among(query(tx, selection, events.c.id), events.c.id, event_ids)]


def residual_counts(tx: Transaction, selection: Selection) -> dict[str, int]:
    counts = query(tx, selection.but(status=Status.RESIDUAL), statuses.c.reason, sa.func.count())
    return {row[0]: row[1] for row in sorted(tx.rows(counts.group_by(statuses.c.reason)), key=lambda row: -row[1])}


def segment_counts(tx: Transaction, selection: Selection) -> Sequence[Row]:
    """Each spelling of a message's segments, with its source, its rating and how many such messages there are."""
    kind = (sa.cast(events.c.segments, sa.Text), events.c.source, events.c.rating)
    # No message that counts is held, and a blanked column could not be grouped by.
    return replace(tx, withholding=False).rows(query(tx, selection, *kind, sa.func.count()).group_by(*kind))


def concept_counts(tx: Transaction, selection: Selection) -> dict[int, dict[str, Any]]:
    """As a concept stores them, over the selection's messages alone."""
    named = concept_ids(tx, selection)
    dated = evidence.dated_links(tx, among(tx, selection, placements.c.event_id))
    times = defaultdict[int | None, list[datetime]](list)
    for link, said in dated:
        times[link.concept_id] += [said] if said else []
    return {
        key: counts._asdict()
        | {"first_seen": min(times[key], default=None), "last_seen": max(times[key], default=None)}
        for key, counts in count_links(link for link, _ in dated).items()
        if key in named or not named
    }


def excerpts(
    tx: Transaction, concept_id: int, selection: Selection, stance: Stance | None, limit: int, before: int | None
) -> list[Excerpt]:
    """One for each message, the latest to arrive first."""
    where = _in_concept(tx, concept_id, selection, stance)
    found: dict[str, Span] = {}
    while len(found) < limit:
        earlier = placements.c.event_id < before if before else sa.true()
        if not (some := reads.placed_spans(tx, where & earlier, placements.c.event_id.desc(), limit=limit)):
            break
        for span in some:
            found.setdefault(span.ref, span)
        before = ref_number(some[-1].ref)
    return in_context(tx, list(found.values())[:limit])


def examples(tx: Transaction, concept_id: int, selection: Selection, stance: Stance, count: int) -> list[Excerpt]:
    """Stars never decide a stance, but those that contradict it make a poor example of it."""
    where = _in_concept(tx, concept_id, selection, stance) & VERDICT.in_([Verdict.PASS])
    share = events.c.rating / sa.func.coalesce(events.c.rating_scale, sa.case((events.c.rating > 5, 10), else_=5))
    rating = share.desc() if stance == Stance.FOR else share.asc()
    order = (spans.c.stop - spans.c.start < _SAYS_ENOUGH, rating.nulls_last(), placements.c.score.desc())
    different = {span.text: span for span in reads.placed_spans(tx, where, *order, limit=10 * count)}
    return in_context(tx, list({span.ref: span for span in different.values()}.values())[:count])


def passages(tx: Transaction, proposal_id: int) -> list[Passage]:
    """Between which concepts an open proposal would move spans, the most first."""
    grouped: dict[tuple[int | None, int | None], list[str]] = defaultdict(list)
    for move in found.moves if (found := proposals.by_id(tx, proposal_id)) else ():
        grouped[move.source, move.destination].append(event_ref(move.key.event_id))
    labels = reads.labels(tx, {key for ends in grouped for key in ends if key})
    named = {key: (concept_ref(key), label) for key, label in labels.items()}
    ways = [Passage(named.get(source or 0), named.get(to or 0), refs) for (source, to), refs in grouped.items()]
    return sorted(ways, key=lambda each: -len(each.events))


def in_context(tx: Transaction, placed: Sequence[Span]) -> list[Excerpt]:
    whole = {each.ref: each for each in reads.events_among(tx, {ref_number(span.ref) for span in placed})}
    return [_excerpt(span, whole[span.ref]) for span in placed]


def milestones(tx: Transaction, concept_id: int) -> list[Milestone]:
    """The latest first."""
    known = tx.known_at if tx.known_at is not None else commits.head(tx).number
    named = sa.select(*texts.c["opened", "text"]).where(tx.owns(texts), texts.c.role == "label")
    labels = {row.opened: row.text for row in tx.rows(named.where(texts.c.owner_id == concept_id))}
    if rewritten := written.turning_points(tx, written.Role.CONCEPT, concept_id):
        labels = {n: reads.labels(tx.as_of(n), [concept_id]).get(concept_id, "") for n in {*labels, *rewritten}}
    revised = sa.select(*concepts.c["opened", "state", "dormant", "pinned", "messages"]).where(tx.owns(concepts))
    revisions = {row.opened: row for row in tx.rows(revised.where(concepts.c.id == concept_id))}
    ruled = tables.proposals
    touches = (ruled.c.concept_id == concept_id) | (ruled.c.target_id == concept_id)
    decided = sa.select(*ruled.c["opened", "id"]).where(ruled.c.state.in_((Decision.APPLIED, Decision.UNDONE)))
    rulings = {row.opened: proposal_ref(row.id) for row in tx.rows(decided.where(tx.owns(ruled), touches))}
    found, was, label, row = [], None, "", None
    for number in sorted(each for each in {*labels, *revisions, *rulings} if each <= known):
        label, row = labels.get(number, label), revisions.get(number, row)
        if not row:
            continue
        now = {"label": label, "state": State.ARCHIVED if row.dormant else row.state, "pinned": row.pinned}
        if now != was or number in rulings:
            (commit,) = reads.log(tx, number=number)
            found.append(Milestone(commit=commit, messages=row.messages, proposal=rulings.get(number), **now))
        was = now
    return found[::-1]


def _in_concept(tx: Transaction, concept_id: int, selection: Selection, stance: Stance | None) -> Where:
    own = selection.but(concepts=(concept_ref(concept_id),), saying=stance and Saying(stance))
    where = (placements.c.concept_id == concept_id) & among(tx, own, placements.c.event_id)
    return where & (spans.c.stance == stance) if stance else where


def _excerpt(span: Span, event: Event) -> Excerpt:
    raw, shown = (event.text, event.segments) if span.text else ("", {})
    before, after = readable(raw[: span.start]), readable(raw[span.end :])
    before = "…" + before[-_AROUND:].partition(" ")[2] if len(before) > _AROUND else before
    after = after[:_AROUND].rpartition(" ")[0] + "…" if len(after) > _AROUND else after
    return Excerpt(
        span=span,
        before=before + " " * bool(before and raw[span.start - 1] in " \t\r\n>"),
        after=" " * bool(after and raw[span.end] in " \t\r\n<") + after,
        rating=event.rating,
        segments=shown,
        source=event.source,
    )
