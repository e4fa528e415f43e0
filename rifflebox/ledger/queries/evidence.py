"""What consolidation reads: spans with their vectors, concepts with their centroids, and the links between."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from rifflebox.ledger.projections.counts import Counts, count_links
from rifflebox.ledger.rows import BY_A_PERSON, FOLLOWED, ConceptRow, Evidence, EvidenceLink, Placement, SpanKey
from rifflebox.ledger.tables import IS_CURRENT_SPAN, centroids, concepts, events, placements, spans, store, vectors
from rifflebox.ledger.transaction import Query, Row, Transaction, built_once, same
from rifflebox.ledger.versions import VERDICT, with_verdict
from rifflebox.schemas.vocabulary import Kind, Reason, Stance, State, Substance, Verdict
from rifflebox.text.clean import readable
from rifflebox.text.vectors import unpack


def between(start: sa.ColumnElement[int], stop: sa.ColumnElement[int]) -> sa.ColumnElement[str]:
    return sa.func.substr(events.c.text, start + 1, stop - start, type_=sa.Text)


# A quote is as its author wrote it, so an item of a list is quoted from its stem on. Its point is those two alone.
SPAN_TEXT = between(sa.func.coalesce(spans.c.stem_start, spans.c.start), spans.c.stop).label("text")
POINT_TEXT = (
    sa.func.coalesce(between(spans.c.stem_start, spans.c.stem_stop) + " ", "") + between(spans.c.start, spans.c.stop)
).label("text")
# While a store is being moved to another model, it holds the vectors of both.
OF_THE_MODEL = vectors.c.model == sa.select(store.c.model).scalar_subquery()
PLACED_SPANS = placements.join(spans, same(placements, spans, "event_id", "position"))
HAS_TOPIC = placements.c.reason.is_(None) | (placements.c.reason == Reason.UNMATCHED)
_PLACEMENTS = sa.select(*placements.c["event_id", "position", "rule", "concept_id", "reason", "score", "nearest_id"])
# What a person set aside is in no pool.
_IS_FREE = (placements.c.reason == Reason.UNMATCHED) & (placements.c.rule != BY_A_PERSON)
# It is blank when its message's text is, for a reader from whom that is withheld.
STATEMENT = sa.case((events.c.text != "", spans.c.statement))
# A statement stands for its span, as a short message in English, however long the post that it was read from.
_EVIDENCE = sa.select(
    *spans.c["event_id", "position", "main", "kind", "stance"],
    *events.c["voice", "said"],
    VERDICT,
    vectors.c.vector,
    POINT_TEXT,
    STATEMENT,
    events.c.rating * 5 / sa.func.coalesce(events.c.rating_scale, 5),
    sa.case((spans.c.statement.is_(None), events.c.language), else_="en"),
    spans.c.correction,
    sa.func.length(sa.func.coalesce(spans.c.statement, events.c.text)),
)
_PASS, _KINDS, _STANCES = Verdict.PASS.value, {it.value: it for it in Kind}, {it.value: it for it in Stance}
_STATES = {it.value: it for it in State}
_WIDTH = sa.select(sa.func.length(store.c.probe))
_COPIED = (
    "revision",
    "voices",
    "in_favour",
    "against",
    "messages",
    "first_seen",
    "last_seen",
    "pinned",
    "boilerplate",
    "dormant",
    "merged_into",
    "reach",
)


def of_events(tx: Transaction, event_ids: Iterable[int]) -> list[Evidence]:
    """A span whose vector is missing, or is not of the model's width, is left out."""
    return _evidence(tx.rows_among(_topics(tx), spans.c.event_id, event_ids))


def of_concept(
    tx: Transaction, concept_id: int, latest: int | None = None, *, main: bool | None = None
) -> list[Evidence]:
    query = _in_a_concept(tx, main, is_limited=latest is not None)
    return sorted(_evidence(tx.rows(query, concept=concept_id, latest=latest)))


def unmatched(tx: Transaction, latest: int, *, main: bool | None = None) -> list[Evidence]:
    return _placed(tx, placements.c.concept_id.is_(None) & _IS_FREE, latest, main)


def unmatched_vectors(tx: Transaction, latest: int) -> list[tuple[Placement, bool, bytes]]:
    """The spans of `unmatched` without their texts: each one's placement, whether it is main, and its vector."""
    joined = PLACED_SPANS.join(vectors, same(placements, vectors, "event_id", "position") & OF_THE_MODEL)
    query = _placements(tx).add_columns(spans.c.main, vectors.c.vector).select_from(joined)
    query = query.where(placements.c.concept_id.is_(None), _IS_FREE).limit(latest)
    rows = tx.rows(query.order_by(placements.c.event_id.desc(), placements.c.position.desc()))
    return [(_placement(row[:-2]), row[-2], row[-1]) for row in reversed(rows)]


def left_unmatched_after(tx: Transaction, commit: int) -> list[Evidence]:
    query = sa.select(*placements.c["event_id", "position"]).where(tx.owns_most_of(placements), _IS_FREE)
    keys = {SpanKey(*row) for row in tx.rows(query.where(placements.c.opened > commit, placements.c.closed.is_(None)))}
    return [span for span in of_events(tx, (key.event_id for key in keys)) if span.key in keys]


def latest_main(tx: Transaction, count: int, after: int = 0) -> list[Evidence]:
    """The main spans of the latest messages to be consolidated, wherever they went. `after` is an event's id."""
    return _placed(tx, placements.c.event_id > after, count, True)


def moved_after(tx: Transaction, commit: int) -> set[SpanKey]:
    query = sa.select(*placements.c["event_id", "position"]).where(
        tx.owns_most_of(placements), placements.c.closed > commit
    )
    return {SpanKey(*row) for row in tx.rows(query)}


def vectors_placed_after(tx: Transaction, commit: int) -> Iterator[Sequence[Row]]:
    """The event, position and vector of each span with a topic that a later commit put where it is."""
    query = sa.select(*vectors.c["event_id", "position", "vector"])
    query = query.join_from(placements, vectors, same(placements, vectors, "event_id", "position") & OF_THE_MODEL)
    is_new = (placements.c.opened > commit) & placements.c.closed.is_(None)
    return tx.pages(query.where(tx.owns_most_of(placements), is_new, HAS_TOPIC), 2_000)


def live_concepts(tx: Transaction, ids: Iterable[int] | None = None) -> dict[int, ConceptRow]:
    """A concept that is no longer live has no centroid, so a stale id from the index finds nothing here."""
    if tx.is_past:
        return _concepts_then(tx, ids)
    return _concepts(tx, _with_centroids(tx, only_live=True), ids)


def any_concepts(tx: Transaction, ids: Iterable[int] | None) -> dict[int, ConceptRow]:
    return _concepts(tx, _with_centroids(tx, only_live=False), ids)


def live_ids(tx: Transaction, after: int, count: int) -> list[int]:
    """The ids that follow `after`, starting again from the first when they run out."""
    query = sa.select(centroids.c.concept_id).where(tx.owns(centroids))
    return [
        row[0] for row in tx.rows(query.order_by(centroids.c.concept_id <= after, centroids.c.concept_id).limit(count))
    ]


def seeded_ids(tx: Transaction) -> list[int]:
    query = sa.select(concepts.c.id).where(tx.in_force(concepts), concepts.c.seed.is_not(None))
    query = query.join_from(concepts, centroids, same(concepts, centroids, "id=concept_id"))
    return [row[0] for row in tx.rows(query)]


def quiet_ids(tx: Transaction, before: datetime) -> list[int]:
    """Those last raised before then, and those that are stale."""
    is_quiet = (concepts.c.last_seen <= before) | (concepts.c.state == State.STALE)
    return [row[0] for row in tx.rows(sa.select(concepts.c.id).where(tx.in_force(concepts), is_quiet))]


def survivors(tx: Transaction, ids: Iterable[int | None]) -> dict[int | None, int | None]:
    """The live concept that each id stands for now: itself, or what it was merged into. None if it has ended."""
    found: dict[int | None, int | None] = {None: None}
    leads_to = {key: key for key in ids if key}
    while leads_to:
        held = any_concepts(tx, leads_to.values())
        found |= {key: to if to in held and held[to].is_live else None for key, to in leads_to.items()}
        leads_to = {key: on for key, to in leads_to.items() if to in held and (on := held[to].merged_into)}
    return found


def concepts_changed_after(tx: Transaction, commit: int) -> set[int]:
    query = sa.select(concepts.c.id).where(tx.owns_most_of(concepts), concepts.c.opened > commit)
    return {key for (key,) in tx.rows(query.where(concepts.c.closed.is_(None)))}


def sizes_then(tx: Transaction, commit: int) -> dict[int, int]:
    """How many messages each concept had at that commit, if it has changed since."""
    query = sa.select(*concepts.c["id", "messages"]).where(tx.owns_most_of(concepts), concepts.c.closed > commit)
    # The sum keeps the database from reading every revision up to then.
    return {row[0]: row[1] for row in tx.rows(query.where(concepts.c.opened + 0 <= commit))}


def concepts_revised_by(tx: Transaction, commit: int) -> list[int]:
    return [row.id for row in tx.rows(sa.select(concepts.c.id).where(tx.owns(concepts), concepts.c.opened == commit))]


def main_concepts(tx: Transaction, event_ids: Iterable[int]) -> list[int]:
    query = sa.select(placements.c.concept_id).select_from(PLACED_SPANS).where(tx.in_force(placements), spans.c.main)
    return [row[0] for row in tx.rows_among(query, placements.c.event_id, event_ids) if row[0]]


def share_of_main_spans(tx: Transaction, first_event: int) -> float:
    """Among the spans with a concept, from that event on."""
    query = sa.select(sa.func.avg(sa.case((spans.c.main, 1.0), else_=0.0))).select_from(PLACED_SPANS)
    linked = tx.in_force(placements) & placements.c.reason.is_(None)
    return float(tx.scalar(query.where(linked, placements.c.event_id >= first_event)) or 0)


def last_concept_id(tx: Transaction) -> int:
    return tx.highest(concepts.c.id)


def width(tx: Transaction) -> int:
    return int(tx.scalar(_WIDTH))


def placements_of(tx: Transaction, event_ids: Iterable[int]) -> list[Placement]:
    return list(map(_placement, tx.rows_among(_placements(tx), placements.c.event_id, event_ids)))


def ever_held(tx: Transaction, event_ids: Iterable[int]) -> set[int]:
    """The concepts that have had a span of these events, now or in the past."""
    # Asked for the concept alone, SQLite would read all of that column's index.
    query = sa.select(*placements.c["concept_id", "position"]).where(tx.owns(placements))
    return {row[0] for row in tx.rows_among(query, placements.c.event_id, event_ids) if row[0]}


def first_confirmed(tx: Transaction, concept_ids: Iterable[int]) -> dict[int, int]:
    """The commit that confirmed each, if one has."""
    query = sa.select(concepts.c.opened).where(tx.owns(concepts), concepts.c.id == sa.bindparam("concept"))
    query = query.where(concepts.c.state.in_((State.CONFIRMED, State.CONTESTED))).order_by(concepts.c.opened).limit(1)
    return {key: opened for key in concept_ids for (opened,) in tx.rows(query, concept=key)}


def placed_by_a_person(tx: Transaction, keys: Iterable[SpanKey]) -> set[SpanKey]:
    """Among all the spans of these spans' events, with those that followed one."""
    placed = placements_of(tx, (key.event_id for key in keys))
    return {each.key for each in placed if each.rule in (BY_A_PERSON, FOLLOWED)}


def placements_made_by(tx: Transaction, commit: int) -> list[Placement]:
    query = _PLACEMENTS.where(tx.owns(placements), placements.c.opened == commit)
    return list(map(_placement, tx.rows(query)))


def links_of_voices(tx: Transaction, voices: Iterable[str]) -> list[EvidenceLink]:
    said = tx.rows_among(sa.select(events.c.id).where(tx.owns(events)), events.c.voice, voices)
    return list(map(_link, tx.rows_among(_links(tx), placements.c.event_id, (key for (key,) in said))))


def links_of_concept(tx: Transaction, concept_id: int) -> list[EvidenceLink]:
    return list(map(_link, tx.rows(_links(tx).where(placements.c.concept_id == concept_id))))


def dated_links(tx: Transaction, where: sa.ColumnElement[bool]) -> list[tuple[EvidenceLink, datetime | None]]:
    return [(_link(row), row.said) for row in tx.rows(_links(tx).add_columns(events.c.said).where(where))]


def times_without(tx: Transaction, concept_id: int, leaving: Collection[SpanKey]) -> list[datetime]:
    """The first and last times of a concept's other spans."""
    query = sa.select(*placements.c["event_id", "position"], events.c.said).limit(len(leaving) + 1)
    query = query.join_from(placements, events, same(placements, events, "event_id=id"))
    query = query.where(tx.in_force(placements), placements.c.concept_id == concept_id, events.c.said.is_not(None))
    ends = (tx.rows(query.order_by(order)) for order in (events.c.said, events.c.said.desc()))
    return [row.said for rows in ends for row in rows if SpanKey(row.event_id, row.position) not in leaving]


@built_once
def _with_centroids(tx: Transaction, *, only_live: bool) -> Query:
    query = sa.select(*concepts.c["id", "state", "kind", "seed"], *centroids.c["spans", "total"], *concepts.c[_COPIED])
    query = query.join_from(concepts, centroids, same(concepts, centroids, "id=concept_id"), isouter=not only_live)
    return query.where(tx.in_force(concepts)).order_by(concepts.c.id)


def _concepts(tx: Transaction, query: Query, ids: Iterable[int] | None) -> dict[int, ConceptRow]:
    rows = tx.rows(query) if ids is None else tx.rows_among(query, concepts.c.id, ids)
    blank = bytes(4 * width(tx)) if any(row[5] is None for row in rows) else b""
    return {
        key: ConceptRow(
            key,
            np.frombuffer(total or blank, dtype="<f4"),
            count or 0,
            state=_STATES[state],
            kind=_KINDS[kind],
            seed=unpack([seed])[0] if seed else None,
            **dict(zip(_COPIED, copied, strict=True)),
        )
        for key, state, kind, seed, count, total, *copied in rows
    }


def _concepts_then(tx: Transaction, ids: Iterable[int] | None) -> dict[int, ConceptRow]:
    """Centroids have no history, so they are summed again. At a valid time, the counts are taken again too."""
    wanted = None if ids is None else set(ids)
    live = {key: each for key, each in any_concepts(tx, wanted).items() if each.is_live}
    query = _links(tx).add_columns(events.c.said, vectors.c.vector).order_by(*placements.c["event_id", "position"])
    query = query.join(vectors, same(placements, vectors, "event_id", "position") & OF_THE_MODEL)
    held = defaultdict(list)
    for row in tx.rows(query) if wanted is None else tx.rows_among(query, placements.c.concept_id, wanted):
        held[row.concept_id].append(row)
    found = {}
    for key, concept in live.items():
        if rows := held[key]:
            concept = replace(concept, total=unpack([row.vector for row in rows]).sum(axis=0), spans=len(rows))
        else:
            concept = replace(concept, total=np.zeros_like(concept.total), spans=0)
        if tx.valid_at:
            times = [row.said for row in rows if row.said]
            counts = count_links(map(_link, rows)).get(key, Counts())._asdict()
            concept = replace(
                concept, **counts, first_seen=min(times, default=None), last_seen=max(times, default=None)
            )
        if rows or concept.seed is not None:
            found[key] = concept
    return found


@built_once
def _placements(tx: Transaction) -> Query:
    return _PLACEMENTS.where(tx.in_force(placements))


def _placement(row: Sequence[Any]) -> Placement:
    event_id, position, rule, concept_id, reason, score, nearest_id = row
    return Placement(SpanKey(event_id, position), rule, concept_id, reason and Reason(reason), score, nearest_id)


@built_once
def _links(tx: Transaction) -> Query:
    query = sa.select(*placements.c["event_id", "position", "concept_id"], events.c.voice, spans.c.stance)
    query = query.select_from(PLACED_SPANS.join(events, same(placements, events, "event_id=id")))
    return query.where(tx.in_force(placements), placements.c.reason.is_(None), tx.was_said(events))


def _link(row: Row) -> EvidenceLink:
    return EvidenceLink(SpanKey(row[0], row[1]), row[2], row[3], _STANCES[row[4]])


def _with_evidence(tx: Transaction, first: sa.Table, joined: sa.FromClause) -> Query:
    joined = joined.join(vectors, same(first, vectors, "event_id", "position") & OF_THE_MODEL)
    return _EVIDENCE.select_from(with_verdict(tx, joined.join(events, same(first, events, "event_id=id"))))


def _placed(tx: Transaction, where: sa.ColumnElement[bool], latest: int | None, main: bool | None) -> list[Evidence]:
    return sorted(_evidence(tx.rows(_in_place(tx, main).where(where).limit(latest))))


@built_once
def _topics(tx: Transaction) -> Query:
    is_whole = sa.func.length(vectors.c.vector) == _WIDTH.scalar_subquery()
    query = _with_evidence(tx, spans, spans).where(tx.owns(spans), is_whole, spans.c.substance == Substance.TOPIC)
    return query.where(IS_CURRENT_SPAN).order_by(*spans.c["event_id", "position"])


@built_once
def _in_a_concept(tx: Transaction, main: bool | None, *, is_limited: bool) -> Query:
    query = _in_place(tx, main).where(placements.c.concept_id == sa.bindparam("concept")).order_by(None)
    # With the primary key's own order, SQLite would read the whole scope by that key, and not the concept's index.
    query = query.order_by(placements.c.event_id.desc(), (placements.c.position + 0).desc())
    return query.limit(sa.bindparam("latest", type_=sa.Integer)) if is_limited else query


@built_once
def _in_place(tx: Transaction, main: bool | None) -> Query:
    query = _with_evidence(tx, placements, PLACED_SPANS).where(tx.in_force(placements))
    query = query if main is None else query.where(spans.c.main == main)
    return query.order_by(placements.c.event_id.desc(), placements.c.position.desc())


def _evidence(rows: Sequence[Row]) -> list[Evidence]:
    return [
        Evidence(
            SpanKey(event, at),
            voice,
            said,
            verdict == _PASS,
            main,
            _KINDS[kind],
            _STANCES[side],
            statement or quote,
            vector,
            rating,
            language,
            amends is not None,
            length,
            quote,
            statement is not None,
        )
        for event, at, main, kind, side, voice, said, verdict, vector, text, statement, *rest in rows
        for quote, (rating, language, amends, length) in [(readable(text), rest)]
    ]


def last_heard(tx: Transaction, concept_ids: Iterable[int]) -> dict[int, list[datetime | None]]:
    """For each concept, the time of each voice's latest message in it."""
    query = sa.select(placements.c.concept_id, sa.func.max(events.c.said))
    query = query.join_from(placements, events, same(placements, events, "event_id=id"))
    query = query.where(tx.in_force(placements), tx.was_said(events)).group_by(placements.c.concept_id, events.c.voice)
    found = defaultdict(list)
    for concept_id, said in tx.rows_among(query, placements.c.concept_id, concept_ids):
        found[concept_id].append(said)
    return found
