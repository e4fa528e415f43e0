"""Events, concepts and commits as the records that readers get."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rifflebox.ledger import assignments, themes, written
from rifflebox.ledger.queries.evidence import PLACED_SPANS, SPAN_TEXT, STATEMENT
from rifflebox.ledger.rows import Origin, Phrase
from rifflebox.ledger.tables import (
    FOLDED_TEXT,
    IS_A_LABEL,
    centroids,
    commits,
    concepts,
    events,
    placements,
    producers,
    spans,
    statuses,
    texts,
    verdicts,
)
from rifflebox.ledger.transaction import Query, Row, Transaction, built_once, chunks, same
from rifflebox.ledger.versions import (
    JUDGEMENT,
    VERDICT,
    is_current,
    judgement_in,
    successors_then,
    was_known,
    with_status,
    with_verdict,
)
from rifflebox.schemas.base import campaign_ref, commit_ref, concept_ref, event_ref, theme_ref
from rifflebox.schemas.records import Commit, Concept, Event, Producer, Span
from rifflebox.schemas.vocabulary import ENDED, Harm, Kind, Reason, State, Status, Verdict
from rifflebox.text.clean import readable

Where = sa.ColumnElement[bool]

# A second message under an id that is taken reads as "7#2".
SENDER_ID = sa.case(
    (events.c.ordinal > 1, events.c.sender_id + "#" + sa.cast(events.c.ordinal, sa.Text)), else_=events.c.sender_id
).label("own_id")
_OWN_COLUMNS = [column for column in events.c if column.name not in verdicts.c]


def quarantined_events(tx: Transaction, *, decided: bool) -> Iterator[Event]:
    """The latest first. Without `decided`, only those that nobody has reviewed."""
    where = is_current(tx) & (statuses.c.status == Status.QUARANTINED)
    return events_where(tx, where if decided else where & verdicts.c.review.is_(None), events.c.id.desc())


def campaign_events(tx: Transaction, campaign: int) -> Iterator[Event]:
    return events_where(tx, _in_campaign(tx, campaign))


def decided_together(tx: Transaction, campaign: int) -> list[int]:
    """The events that a decision on a campaign covers, which leaves a decision on one of them standing.

    They are those that wait. When none does, they are the most that one decision has covered, so it can be reversed.
    """
    query = sa.select(events.c.id, verdicts.c.review, verdicts.c.opened).select_from(with_status(tx))
    together = defaultdict(list)
    for event_id, review, commit in tx.rows(query.where(tx.owns(events), _in_campaign(tx, campaign))):
        together[commit if review else None].append(event_id)
    return sorted(together.get(None) or max(together.values(), key=len, default=[]))


def _in_campaign(tx: Transaction, campaign: int) -> sa.ColumnElement[bool]:
    still_in = statuses.c.status.not_in((Status.RETRACTED, Status.ERASED))
    return is_current(tx) & still_in & (verdicts.c.campaign == campaign)


def event(tx: Transaction, event_id: int) -> Event | None:
    return next(iter(list(events_where(tx, events.c.id == event_id))), None)


def events_among(tx: Transaction, event_ids: Iterable[int]) -> Iterator[Event]:
    for some in chunks(sorted(event_ids), 500):
        yield from events_where(tx, events.c.id.in_(some))


def event_ids_with(tx: Transaction, status: Status) -> Iterator[int]:
    for page in tx.pages(sa.select(statuses.c.event_id).where(tx.in_force(statuses), statuses.c.status == status)):
        yield from (row.event_id for row in page)


def event_ids_for(tx: Transaction, own_id: str) -> list[int]:
    query = sa.select(events.c.id).select_from(with_status(tx))
    query = query.where(tx.owns(events), is_current(tx), SENDER_ID.in_([own_id]))
    return [row.id for row in tx.rows(query.order_by(events.c.id))]


def all_concepts(tx: Transaction, ids: Sequence[int] | None = None) -> list[Concept]:
    """The best supported first."""
    query = sa.select(concepts, concepts.c.seed.is_not(None).label("seeded")).where(tx.in_force(concepts))
    rows = tx.rows(query) if ids is None else tx.rows_among(query, concepts.c.id, ids)
    phrased, aliases = (phrases(tx, role, ids) for role in ("key-phrase", "alias"))
    filed, titles = themes.filed(tx, ids), written.titles(tx, written.Role.CONCEPT, ids)
    named, held = _labels_under(titles, tx, ids), assignments.in_force(tx)
    return [
        Concept(
            state=State.ARCHIVED if row.dormant else row.state,
            **_pick(row, "support", "voices", "kind", "messages", "confidence", "revision", "first_seen", "last_seen"),
            **_pick(row, "in_favour", "against", "pinned", "seeded", "boilerplate"),
            id=concept_ref(row.id),
            aliases=tuple(phrase.text for phrase in aliases.get(row.id, ())),
            label=named.get(row.id, ""),
            **written.fields(titles.get(row.id)),
            **held.get(concept_ref(row.id), assignments.UNASSIGNED).fields,
            merged_into=row.merged_into and concept_ref(row.merged_into),
            theme=theme_ref(filed[row.id].theme_id) if row.id in filed and row.state not in ENDED else None,
            key_phrases=tuple(phrase.text for phrase in phrased.get(row.id, ())),
        )
        for row in sorted(rows, key=lambda row: (-row.support, row.id))
    ]


def phrases(tx: Transaction, role: str, concept_ids: Iterable[int] | None = None) -> dict[int, list[Phrase]]:
    query = _phrases_in(tx, role)
    rows = tx.rows(query) if concept_ids is None else tx.rows_among(query, texts.c.owner_id, concept_ids)
    found = defaultdict(list)
    for owner_id, _, *phrase in sorted(map(tuple, rows)):
        found[owner_id].append(Phrase(*phrase))
    return dict(found)


@built_once
def _phrases_in(tx: Transaction, role: str) -> Query:
    query = sa.select(*texts.c["owner_id", "position", "text", "event_id", "weight"])
    return query.where(tx.in_force(texts), texts.c.role == role)


def labels(tx: Transaction, concept_ids: Iterable[int] | None = None) -> dict[int, str]:
    """As readers see them: a person's name, or else a model's title, or else the customers' words."""
    ids = None if concept_ids is None else list(concept_ids)
    return _labels_under(written.titles(tx, written.Role.CONCEPT, ids), tx, ids)


def _labels_under(titles: Mapping[int, written.Title], tx: Transaction, ids: Sequence[int] | None) -> dict[int, str]:
    return {key: titles.get(key, own[0]).text for key, own in phrases(tx, "label", ids).items()}


def is_named_by_a_person(tx: Transaction, concept_id: int) -> bool:
    return any(not label.event_id for label in phrases(tx, "label", [concept_id]).get(concept_id, ()))


def labelled_after(tx: Transaction, commit: int) -> set[int]:
    query = sa.select(texts.c.owner_id).where(tx.owns_most_of(texts), texts.c.closed.is_(None), IS_A_LABEL)
    return {row[0] for row in tx.rows(query.where(texts.c.opened > commit))}


def owners_of_labels(tx: Transaction, labels: Iterable[str]) -> dict[str, int]:
    """The live concepts that have these labels or written titles in any letter case, by label in lower case."""
    # A database may know the cases of ASCII letters alone.
    spellings = (each for text in labels for each in (text, text.lower(), text.capitalize(), text.upper()))
    wanted = {each.encode().lower().decode() for each in spellings}
    queries = (_live_titles(tx), _live_labels(tx))
    return {text.lower(): key for query in queries for text, key in tx.rows_among(query, FOLDED_TEXT, wanted)}


@built_once
def _live_labels(tx: Transaction) -> Query:
    query = sa.select(*texts.c["text", "owner_id"]).where(tx.owns_most_of(texts), texts.c.closed.is_(None), IS_A_LABEL)
    return query.join_from(texts, centroids, same(texts, centroids, "owner_id=concept_id"))


@built_once
def _live_titles(tx: Transaction) -> Query:
    query = sa.select(*texts.c["text", "owner_id"]).where(tx.in_force(texts), texts.c.role == written.Role.CONCEPT)
    return query.where(texts.c.position == 0).join_from(texts, centroids, same(texts, centroids, "owner_id=concept_id"))


def log(
    tx: Transaction,
    limit: int | None = None,
    number: int | None = None,
    *,
    not_by: Sequence[str] = (),
    before: int | None = None,
) -> list[Commit]:
    """The latest first."""
    query = sa.select(commits, producers.c.body).join_from(commits, producers, same(commits, producers, "producer=id"))
    query = query.where(tx.owns(commits), sa.true() if number is None else commits.c.number == number)
    query = query.where(commits.c.number < before) if before else query
    query = query.where(
        commits.c.actor.not_in(not_by), sa.true() if tx.horizon is None else commits.c.number <= tx.horizon
    )
    return [
        Commit(
            **_pick(row, "time", "actor", "token", "cause", "counts", "previous_hash", "hash", "about", "note"),
            id=commit_ref(row.number),
            producer=Producer(**row.body),
        )
        for row in tx.rows(query.order_by(commits.c.number.desc()).limit(limit))
    ]


def commit_at(tx: Transaction, time: datetime) -> int:
    """The last one made by then."""
    return tx.highest(commits.c.number, commits.c.time <= time)


def placed_spans(tx: Transaction, where: Where, *order: Any, limit: int | None = None) -> list[Span]:
    """Words are withheld by the latest verdict that the reader knows of, even in an older diff."""
    query = sa.select(placements, *spans.c["start", "stop", "stance", "reader"], events.c.said, VERDICT, SENDER_ID)
    query = query.add_columns(SPAN_TEXT, STATEMENT.label("statement"))
    joined = PLACED_SPANS.join(events, same(placements, events, "event_id=id"))
    query = query.select_from(with_verdict(replace(tx, known_at=tx.horizon), joined))
    query = query.where(tx.in_force(placements), tx.was_said(events), where).order_by(
        *order, placements.c.event_id, placements.c.position
    )
    return [
        Span(
            **_pick(row, "start", "verdict", "stance", "reason", "rule", "score", "reader"),
            statement=row.statement if row.verdict == Verdict.PASS else None,
            event=row.own_id,
            ref=event_ref(row.event_id),
            time=row.said,
            end=row.stop,
            text=readable(row.text) if row.verdict == Verdict.PASS else None,
            concept=row.concept_id and concept_ref(row.concept_id),
            nearest=row.nearest_id and concept_ref(row.nearest_id),
            commit=commit_ref(row.opened),
        )
        for row in tx.rows(query.limit(limit))
    ]


def describe(origin: Origin) -> str:
    if "topic" in origin:
        return f"{origin['topic']} partition {origin['partition']} offset {origin['offset']}"
    place = f"{origin['name']} row {origin['row']}"
    place += f" item {origin['item']}" if "item" in origin else ""
    return place if origin.get("line", origin["row"]) == origin["row"] else f"{place} (line {origin['line']})"


def events_where(tx: Transaction, where: Where, order: Any = events.c.id, limit: int | None = None) -> Iterator[Event]:
    query = sa.select(*_OWN_COLUMNS, *JUDGEMENT, SENDER_ID, *statuses.c["status", "reason", "detail", "opened"])
    query = query.select_from(with_status(tx)).where(tx.owns(events), tx.was_said(events), was_known(tx), where)
    for page in tx.pages(query.order_by(order).limit(limit)):
        supported = _concepts_of(tx, (row.id for row in page))
        said, about = _what_they_say(tx, (row.id for row in page)), themes.of_events(tx, (row.id for row in page))
        successors = {row.id: row.replaced_by for row in page}
        if tx.horizon is not None:
            successors = successors_then(tx.as_of(tx.horizon), successors)
        for row in page:
            judged = judgement_in(row)
            yield Event(
                **_pick(row, "source", "text", "subject", "reason", "author", "rating", "segments", "tier"),
                **_pick(row, "received", "language"),
                **{name: getattr(judged, name) for name in ("verdict", "risk", "findings", "review")},
                stance=row.stance or "neutral",
                **said.get(row.id, {}),
                campaign=campaign_ref(judged.campaign) if judged.campaign else None,
                id=row.own_id,
                ref=event_ref(row.id),
                time=row.said,
                status=row.status or Status.PENDING,
                concepts=tuple(supported.get(row.id, ())),
                themes=tuple(map(theme_ref, about.get(row.id, ()))),
                origin=describe(row.origin),
                commit=row.opened and commit_ref(row.opened),
                notes=(*row.notes, row.detail) if row.reason == Reason.FAILED else row.notes,
                replaces=row.replaces and event_ref(row.replaces),
                replaced_by=event_ref(successor) if (successor := successors.get(row.id)) else None,
            )


def _what_they_say(tx: Transaction, event_ids: Iterable[int]) -> dict[int, dict[str, Any]]:
    """Each one's kinds and harms."""
    query, said = (
        sa.select(*spans.c["event_id", "kind", "harm"]).where(tx.owns(spans), spans.c.replaced.is_(None)),
        defaultdict(set),
    )
    for event_id, *read in tx.rows_among(query, spans.c.event_id, event_ids):
        said[event_id].update(read)
    return {
        key: {
            "kinds": tuple(each for each in Kind if each in own and each != Kind.REMARK),
            "harms": tuple(each for each in Harm if each in own),
        }
        for key, own in said.items()
    }


def _concepts_of(tx: Transaction, event_ids: Iterable[int]) -> dict[int, dict[str, None]]:
    """The main concept is that of the main span. Boilerplate comes last."""
    query = sa.select(*placements.c["event_id", "concept_id", "score"], spans.c.main, concepts.c.boilerplate)
    query = query.select_from(PLACED_SPANS.join(concepts, same(placements, concepts, "concept_id=id")))
    rows = tx.rows_among(query.where(tx.in_force(placements), tx.in_force(concepts)), placements.c.event_id, event_ids)
    supported: dict[int, dict[str, None]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: (row.boilerplate, not row.main, -row.score, row.concept_id)):
        supported[row.event_id][concept_ref(row.concept_id)] = None
    return supported


def _pick(row: Row, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
