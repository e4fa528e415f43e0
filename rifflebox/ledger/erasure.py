"""The only writes that destroy what people said. Ids and codes stay, so the chain still holds."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger import appraisals, fulltext, written
from rifflebox.ledger.rows import NOBODY
from rifflebox.ledger.tables import (
    events,
    policies,
    proposals,
    readings,
    rejects,
    relations,
    sketches,
    sources,
    spans,
    steps,
    texts,
    tombstones,
    vectors,
    verdicts,
)
from rifflebox.ledger.transaction import Transaction, chunks, same
from rifflebox.schemas.amendments import Amendment
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.policy_text import with_text
from rifflebox.schemas.vocabulary import Tier

ERASED = "[erased]"
_READ = ("language", "stance", "correction", "leaving", "lost_data")
_GONE = ("author", "said", "announced_for", "rating", "subject", *_READ)


def destroy_events(tx: Transaction, event_ids: Iterable[int]) -> None:
    nobody = NOBODY + sa.cast(events.c.id, sa.Text)
    blank = dict.fromkeys(_GONE) | {"text": "", "segments": {}, "notes": [], "voice": nobody, "claimant": nobody}
    for some in chunks(event_ids, 5_000):
        tx.connection.execute(events.update().where(tx.owns(events), events.c.id.in_(some)).values(blank))
        tx.connection.execute(texts.update().where(tx.owns(texts), texts.c.event_id.in_(some)).values(text=ERASED))
        written.destroy(tx, some)
        appraisals.destroy(tx, some)
        fulltext.remove(tx, some)
        for table in (spans, steps, vectors, sketches, readings):
            tx.connection.execute(table.delete().where(tx.owns(table), table.c.event_id.in_(some)))


def destroy_rejects(tx: Transaction, reject_ids: Collection[int], now: datetime) -> None:
    """They are no longer outstanding, so `replay` passes them by."""
    tx.delete_among(texts.c.owner_id, reject_ids, texts.c.role == "reject")
    tx.update_among(rejects.c.id, reject_ids, author=None, replayed=now)


def destroy_label(tx: Transaction, proposal_id: int) -> None:
    tx.update_among(proposals.c.id, [proposal_id], label=ERASED)


def destroy_phrase(tx: Transaction, amendment: Amendment, phrase: str) -> None:
    """In every policy that the scope has had. Each keeps its version, which the chain covers."""
    for row in tx.rows(sa.select(*policies.c["opened", "body", "text"]).where(tx.owns(policies))):
        old = with_text(Policy.model_validate(row.body), row.text)
        if (new := amendment.reversed().made_in(old, phrase)) != old:
            kept = {"opened": row.opened, "body": new.model_dump(mode="json"), "text": new.to_toml(defaults=False)}
            _update(tx, policies, ("opened",), [kept])


def received_before(tx: Transaction, source: str, time: datetime, limit: int, *, spare_authority: bool) -> list[int]:
    """The event versions that still have their text."""
    query = sa.select(events.c.id).where(tx.owns(events), events.c.source == source, events.c.received < time)
    query = query.where(
        ~events.c.voice.startswith(NOBODY), events.c.tier != Tier.AUTHORITY if spare_authority else sa.true()
    )
    return [row.id for row in tx.rows(query.order_by(events.c.id).limit(limit))]


def rejected_before(tx: Transaction, source: str, time: datetime) -> list[int]:
    """The rejects that still have their text."""
    query = sa.select(rejects.c.id).where(tx.owns(rejects), rejects.c.source == source, rejects.c.received < time)
    query = query.join_from(rejects, texts, same(rejects, texts, "id=owner_id") & (texts.c.role == "reject"))
    return [row.id for row in tx.rows(query)]


def source_names(tx: Transaction) -> set[str]:
    named = (sa.select(sources.c.name).where(tx.owns(sources)), sa.select(rejects.c.source).where(tx.owns(rejects)))
    return {row[0] for row in tx.rows(sa.union(*named))}


def bury(tx: Transaction, fingerprints: set[str]) -> None:
    tx.insert(tombstones, ({"fingerprint": each} for each in fingerprints - buried(tx, fingerprints)))


def has_buried(tx: Transaction) -> bool:
    return tx.has(tombstones)


def buried(tx: Transaction, fingerprints: Iterable[str]) -> set[str]:
    query = sa.select(tombstones.c.fingerprint).where(tx.owns(tombstones))
    return {row.fingerprint for row in tx.rows_among(query, tombstones.c.fingerprint, fingerprints)}


Move = Callable[[str, int, int], tuple[int, int]]


class Rewritten(NamedTuple):
    text: str
    subject: str | None
    segments: dict[str, str]
    notes: Sequence[str]
    move: Move
    """Where a range of the field with that name now lies."""


def rewrite_events(tx: Transaction, new: Mapping[int, Rewritten]) -> None:
    """Past verdicts and relations too, since they can be read as they stood."""
    words = [{"id": key} | {name: getattr(each, name) for name in Rewritten._fields[:-1]} for key, each in new.items()]
    _update(tx, events, ("id",), words)
    written.destroy(tx, new)
    fulltext.remove(tx, new)
    fulltext.add(tx, {key: each.text for key, each in new.items()})
    keys: tuple[str, ...]
    for table, keys in ((events, ("id",)), (verdicts, ("event_id", "opened"))):
        rows = tx.rows_among(sa.select(*table.c[(*keys, "findings")]).where(tx.owns(table)), table.c[keys[0]], new)
        moved = [
            row._asdict() | {"findings": [_moved(each, new[row[0]].move) for each in row.findings]} for row in rows
        ]
        _update(tx, table, keys, moved)
    for table, keys, ends in (
        (spans, ("event_id", "position"), ("start", "stop")),
        (spans, ("event_id", "position"), ("stem_start", "stem_stop")),
        (steps, ("event_id", "position", "model"), ("start", "stop")),
        (steps, ("event_id", "position", "model"), ("sentence_start", "sentence_stop")),
        (relations, ("event_id", "id", "opened"), ("start", "stop")),
    ):
        query = sa.select(*table.c[(*keys, *ends)]).where(tx.owns(table), table.c[ends[0]].is_not(None))
        moved = [
            row._asdict() | dict(zip(ends, new[row[0]].move("text", row[-2], row[-1]), strict=True))
            for row in tx.rows_among(query, table.c.event_id, new)
        ]
        _update(tx, table, keys, moved)


def rewrite_rejects(tx: Transaction, new: Mapping[int, str]) -> None:
    rows = [{"role": "reject", "owner_id": key, "text": text} for key, text in new.items()]
    _update(tx, texts, ("role", "owner_id"), rows)


def _moved(finding: dict[str, Any], move: Move) -> dict[str, Any]:
    start, end = move(finding.get("field", "text"), finding["start"], finding["end"])
    return finding | {"start": start, "end": end}


def _update(tx: Transaction, table: sa.Table, keys: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        update = table.update().where(tx.owns(table), *(table.c[name] == sa.bindparam(f"key_{name}") for name in keys))
        tx.connection.execute(update, [{"key_" * (name in keys) + name: it for name, it in r.items()} for r in rows])
