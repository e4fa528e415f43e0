"""Writing admitted events, and reading what waits. The inbox is outside the commit chain."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import fulltext, know_how
from rifflebox.ledger.commits import lock_counter, record_producer, require_model, set_counter
from rifflebox.ledger.queries.evidence import POINT_TEXT
from rifflebox.ledger.rows import NOBODY, NewEvent, Origin, PendingEvent
from rifflebox.ledger.tables import counters, early_events, events, inbox, sources, spans, statuses, vectors
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.ledger.versions import VERDICT, with_verdict
from rifflebox.schemas.records import Producer
from rifflebox.schemas.vocabulary import Substance, Tier, Verdict
from rifflebox.text.overlap import is_edit, overlap
from rifflebox.text.reader import cues_of

# A batch of very long messages is cut short, to bound its memory.
_SPANS_IN_A_BATCH = 10_000
# An id that more unsigned messages share is a product's or a ticket's, and shows nothing.
_MOST_UNDER_AN_ID = 5


class Added(NamedTuple):
    verdicts: Counter[Verdict]
    edits: int


class Backlog(NamedTuple):
    events: int
    oldest: datetime | None


class _Claim(NamedTuple):
    """The current version under one id and claimant."""

    id: int | None
    ordinal: int
    said: datetime | None


class Held(NamedTuple):
    sender_id: str
    author: str | None
    said: datetime | None
    rating: float | None
    segments: dict[str, str]
    voice: str = ""

    @property
    def is_erased(self) -> bool:
        return self.voice.startswith(NOBODY)


class Early(NamedTuple):
    id: int
    sender_id: str
    content_hash: str
    said: datetime | None
    segments: dict[str, str]
    origin: Origin
    notes: list[str]


def has_early_events(tx: Transaction) -> bool:
    return tx.has(early_events)


def early_by_content(tx: Transaction, source: str, content_hashes: Iterable[str]) -> dict[str, list[Early]]:
    query = sa.select(*events.c[Early._fields]).where(tx.owns(early_events), events.c.source == source)
    query = query.join_from(early_events, events, same(early_events, events, "event_id=id")).order_by(
        early_events.c.content_hash, early_events.c.event_id
    )
    found = defaultdict(list)
    for row in tx.rows_among(query, early_events.c.content_hash, content_hashes):
        found[row.content_hash].append(Early(*row))
    return found


def count_by_author(tx: Transaction, authors: Iterable[str]) -> Counter[str]:
    query = sa.select(events.c.author, sa.func.count()).where(tx.owns(events)).group_by(events.c.author)
    return Counter({row[0]: row[1] for row in tx.rows_among(query, events.c.author, authors)})


def latest_texts(tx: Transaction, author: str, count: int) -> list[str]:
    query = sa.select(events.c.text).where(tx.owns(events), events.c.author == author)
    return [row.text for row in tx.rows(query.order_by(events.c.id.desc()).limit(max(0, count)))]


def known_versions(tx: Transaction, source: str, sender_ids: Iterable[str]) -> dict[str, dict[str, Held]]:
    """The versions ever admitted under each of these ids, by content hash, edited ones included."""
    query = sa.select(events.c.content_hash, *events.c[Held._fields]).where(tx.owns(events), events.c.source == source)
    known: dict[str, dict[str, Held]] = defaultdict(dict)
    for row in tx.rows_among(query, events.c.sender_id, sender_ids):
        known[row.sender_id][row.content_hash] = Held(*row[1:])
    return dict(known)


def with_texts(tx: Transaction, source: str, wanted: Iterable[str]) -> Iterator[tuple[str, Held]]:
    """This reads through the whole source, so ask once."""
    query = sa.select(events.c.text, *events.c[Held._fields]).where(tx.owns(events), events.c.source == source)
    for page in tx.pages(query.where(events.c.text.in_(list(wanted)))):
        yield from ((row.text, Held(*row[1:])) for row in page)


def add_events(tx: Transaction, source: str, new: Sequence[NewEvent], producer: Producer, now: datetime) -> Added:
    """Store the versions that were never seen. Blocks while another writer adds to the scope."""
    last_id = lock_counter(tx, "events")
    require_model(tx, producer.model)
    query = sa.select(*events.c["id", "sender_id", "content_hash", "claimant", "ordinal", "replaced_by"])
    query = query.add_columns(sa.func.coalesce(events.c.said, events.c.announced_for).label("said"))
    query = query.where(tx.owns(events), events.c.source == source)
    earlier = tx.rows_among(query, events.c.sender_id, (event.sender_id for event in new))
    seen = {(row.sender_id, row.content_hash) for row in earlier}
    current: dict[str, dict[str, _Claim]] = defaultdict(dict)
    for row in earlier:
        if row.replaced_by is None:
            current[row.sender_id][row.claimant] = _Claim(row.id, row.ordinal, row.said)

    shared = {"source": source, "received": now, "producer": record_producer(tx, producer)}
    fresh: dict[int, NewEvent] = {}
    rows = []
    for event in new:
        if (event.sender_id, event.content_hash) in seen:
            continue
        seen.add((event.sender_id, event.content_hash))
        last_id += 1
        claims = current[event.sender_id]
        claimant = event.claimant or _edited_by(tx, event, claims, fresh) or str(last_id)
        held = claims.get(claimant, _Claim(None, len(claims) + 1, None))
        place = {"id": last_id, "claimant": claimant, "ordinal": held.ordinal, "replaces": None, "replaced_by": None}
        said = event.said or event.announced_for
        if held.said and said and said < held.said:  # an older version that came late
            place["replaced_by"] = held.id
        else:
            place["replaces"], claims[claimant] = held.id, _Claim(last_id, held.ordinal, said)
        fresh[last_id] = event
        rows.append(_columns(event) | shared | place)

    tx.insert(events, rows)
    if edits := [{"old": row["replaces"], "new": row["id"]} for row in rows if row["replaces"]]:
        update = events.update().where(tx.owns(events), events.c.id == sa.bindparam("old"))
        tx.connection.execute(update.values(replaced_by=sa.bindparam("new")), edits)
    _add_spans(tx, fresh, producer.model)
    know_how.add(tx, producer.model, {key: event.steps for key, event in fresh.items()})
    fulltext.add(tx, {key: event.text for key, event in fresh.items()})
    tx.insert(inbox, ({"event_id": key, "received": now, "spans": len(event.spans)} for key, event in fresh.items()))
    set_counter(tx, "events", last_id)
    if fresh:
        tx.insert_if_absent(sources, {"name": source, "heard": now})
        tx.connection.execute(sources.update().where(tx.owns(sources), sources.c.name == source).values(heard=now))
    verdicts = Counter(event.verdict for event in fresh.values())
    return Added(verdicts, sum(bool(row["replaces"] or row["replaced_by"]) for row in rows))


def remove(tx: Transaction, event_ids: Iterable[int]) -> None:
    tx.delete_among(inbox.c.event_id, event_ids)


def requeue(tx: Transaction, event_ids: Collection[int], now: datetime) -> None:
    counted = sa.select(spans.c.event_id, sa.func.count()).where(tx.owns(spans)).group_by(spans.c.event_id)
    sizes = {row[0]: row[1] for row in tx.rows_among(counted, spans.c.event_id, event_ids)}
    for key in event_ids:
        tx.insert_if_absent(inbox, {"event_id": key, "received": now, "spans": sizes.get(key, 0)})


def holds_up_to(tx: Transaction, event_id: int) -> bool:
    return tx.has(inbox, inbox.c.event_id <= event_id)


def backlog(tx: Transaction) -> Backlog:
    return Backlog(*tx.rows(sa.select(sa.func.count(), sa.func.min(inbox.c.received)).where(tx.owns(inbox)))[0])


def admitted(tx: Transaction) -> int:
    """How many event versions there are, which is also the last one's id."""
    return tx.highest(counters.c.events)


def taken(tx: Transaction) -> int:
    """How many event versions have left the inbox."""
    return admitted(tx) - tx.count(inbox)


def has_consolidated(tx: Transaction) -> bool:
    return tx.has(statuses)


def next_batch(tx: Transaction, size: int) -> list[PendingEvent]:
    query = sa.select(*events.c["id", "replaces", "replaced_by", "tier"], VERDICT, inbox.c.spans).where(tx.owns(inbox))
    query = query.select_from(with_verdict(tx, inbox.join(events, same(inbox, events, "event_id=id"))))
    batch, room = [], _SPANS_IN_A_BATCH
    for row in tx.rows(query.order_by(inbox.c.event_id).limit(size)):
        if room > 0:
            batch.append(row)
            room -= row.spans
    substances = defaultdict(list)
    of_spans = sa.select(*spans.c["event_id", "substance", "replaced"]).where(tx.owns(spans))
    of_spans = of_spans.order_by(spans.c.event_id, spans.c.position)
    for event_id, substance, is_replaced in tx.rows_among(of_spans, spans.c.event_id, (row.id for row in batch)):
        substances[event_id].append(None if is_replaced else Substance(substance))
    return [
        PendingEvent(
            row.id,
            Verdict(row.verdict),
            row.replaces,
            row.replaced_by is not None,
            tuple(substances[row.id]),
            Tier(row.tier),
        )
        for row in batch
    ]


def _edited_by(tx: Transaction, event: NewEvent, claims: dict[str, _Claim], fresh: dict[int, NewEvent]) -> str | None:
    """The claimant of the unsigned message that an unsigned one edits. Those are numbers."""
    unsigned = {claim.id: claimant for claimant, claim in claims.items() if claim.id and claimant.isdigit()}
    if not 0 < len(unsigned) <= _MOST_UNDER_AN_ID:
        return None
    own = (
        spans.c.event_id == events.c.id,
        tx.owns(events),
        spans.c.substance != Substance.COURTESY,
        spans.c.reader.is_(None),
    )
    query = sa.select(spans.c.event_id, POINT_TEXT).where(tx.owns(spans), *own).order_by(spans.c.position)
    olds = {key: _own_words(fresh[key]) if key in fresh else "" for key in sorted(unsigned)}
    for key, text in tx.rows_among(query, spans.c.event_id, unsigned):
        olds[key] += f"{text} "
    new = _own_words(event)
    edited = [key for key, old in olds.items() if event.has_lasting_id or (old and is_edit(old, new))]
    return unsigned[max(edited, key=lambda key: overlap(olds[key], new))] if edited else None


def _own_words(event: NewEvent) -> str:
    """Two messages may share a signature or quoted mail, and nothing else."""
    return "".join(f"{it.extent.text_in(event.text)} " for it, _ in event.spans if it.substance != Substance.COURTESY)


def _columns(event: NewEvent) -> dict[str, Any]:
    columns = {name: value for name, value in vars(event).items() if name not in ("spans", "steps", "has_lasting_id")}
    return (
        columns
        | cues_of([each.read for each in event.spans])
        | {"findings": [finding.model_dump() for finding in event.findings]}
    )


def _add_spans(tx: Transaction, fresh: dict[int, NewEvent], model: str) -> None:
    keyed = [
        ({"event_id": event_id, "position": position}, span)
        for event_id, event in fresh.items()
        for position, span in enumerate(event.spans)
    ]
    tx.insert(spans, (key | span.read._asdict() for key, span in keyed))
    tx.insert(vectors, (key | {"model": model, "vector": span.vector} for key, span in keyed if span.vector))
