"""The hash-chained log. A scope's head moves only by compare-and-swap."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import compress
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.tables import (
    acceptances,
    answers,
    appraisals,
    assignments,
    bases,
    beliefs,
    blocks,
    bookmarks,
    checkpoints,
    code_repositories,
    commits,
    concepts,
    counters,
    filings,
    heads,
    incident_events,
    incidents,
    placements,
    plans,
    playbook,
    policies,
    producers,
    proposals,
    rejects,
    relations,
    statuses,
    store,
    texts,
    themes,
    title_bases,
    verdicts,
)
from rifflebox.ledger.transaction import Query, Transaction, built_once
from rifflebox.schemas.errors import ModelError, StoreError
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.policy_text import with_text
from rifflebox.schemas.records import Producer

# What the chain covers: ids and codes of the rows that a commit opened or closed. Never text, which can be erased.
_CHAINED = (
    (policies, ("version",)),
    (statuses, ("event_id", "status", "reason")),
    (placements, ("event_id", "position", "concept_id", "reason", "rule")),
    (concepts, ("id", "revision", "state", "support", "messages", "merged_into", "pinned", "boilerplate", "dormant")),
    (
        proposals,
        ("id", "action", "state", "concept_id", "target_id", "belief_id", "successor_id", "author", "decided_by"),
    ),
    (
        beliefs,
        (
            "id",
            "authority",
            "event_id",
            "concept_id",
            "promoted_by",
            "valid_from",
            "valid_until",
            "superseded_by",
            "outranked_by",
            "lapse",
        ),
    ),
    (bases, ("belief_id", "event_id", "position")),
    (relations, ("id", "type", "basis", "source", "target", "event_id", "position", "author")),
    (texts, ("role", "owner_id", "position", "event_id")),
    (verdicts, ("event_id", "verdict", "review", "campaign")),
    (bookmarks, ("kind", "position")),
    (blocks, ("source",)),
    (acceptances, ("classifier",)),
    (incidents, ("id", "course", "onset", "ended", "found", "alerted")),
    (incident_events, ("incident_id", "event_id")),
    (themes, ("id", "pinned", "merged_into")),
    (filings, ("concept_id", "theme_id", "pinned")),
    (answers, ("concept_id", "event_id", "position", "is_right", "teaches")),
    (title_bases, ("role", "owner_id", "event_id", "own")),
    (appraisals, ("event_id", "position")),
    (playbook, ("event_id", "position", "state", "replaces_event", "replaces_position")),
    (code_repositories, ("name", "revision")),
    (assignments, ("kind", "item_id", "status", "fixed_at", "regressed")),
    (checkpoints, ("number", "seal")),
)
CHAINED = dict(_CHAINED)
# Only batches and looks for incidents go on beside a plan for maintenance. Any other commit discards it.
_BESIDE_A_PLAN = ("consolidate", "detect")
as_line = json.JSONEncoder(default=datetime.isoformat, check_circular=False).encode


class Head(NamedTuple):
    number: int = 0
    hash: str = "0" * 64
    time: datetime | None = None


class Signature(NamedTuple):
    actor: str
    cause: str
    producer: Producer
    time: datetime
    about: str | None = None
    note: str | None = None


class HeadMovedError(StoreError):
    """Another writer committed first. Nothing was written; read again and retry."""


def open_scope(tx: Transaction) -> None:
    tx.insert_if_absent(heads, Head()._asdict())
    tx.insert_if_absent(counters, {"events": 0, "rejects": 0, "insights": 0})


def lock_counter(tx: Transaction, name: str) -> int:
    """The last id given. Its row is held until the transaction ends, so ids become visible in their order."""
    return int(tx.scalar(sa.select(counters.c[name]).where(tx.owns(counters)).with_for_update()))


def set_counter(tx: Transaction, name: str, last: int) -> None:
    tx.connection.execute(counters.update().where(tx.owns(counters)).values({name: last}))


def head(tx: Transaction) -> Head:
    found = tx.rows(_head(tx))
    return Head(*found[0]) if found else Head()


@built_once
def _head(tx: Transaction) -> Query:
    if tx.horizon is None:
        return sa.select(*heads.c["number", "hash", "time"]).where(tx.owns(heads))
    return sa.select(*commits.c["number", "hash", "time"]).where(tx.owns(commits), commits.c.number == tx.horizon)


def lock_head(tx: Transaction) -> Head:
    """No other writer commits to the scope until this transaction ends."""
    tx.rows(sa.select(heads.c.number).where(tx.owns(heads)).with_for_update())
    return head(tx)


def require_model(tx: Transaction, model: str) -> None:
    if (own := tx.scalar(sa.select(store.c.model))) not in (model, None):
        raise ModelError(f"The store has been moved to the model {own}. Start this command or worker again.")


def batches_up_to(tx: Transaction, number: int) -> int:
    counted = sa.select(sa.func.count()).where(tx.owns(commits), commits.c.actor == "consolidate")
    return int(tx.scalar(counted.where(commits.c.number <= number)))


def hash_at(tx: Transaction, number: int) -> str | None:
    found: str | None = tx.scalar(sa.select(commits.c.hash).where(tx.owns(commits), commits.c.number == number))
    return found


@contextmanager
def committing(tx: Transaction, base: Head, signature: Signature, counts: Mapping[str, int]) -> Iterator[int]:
    """Yield the next commit's number; the rows that the block opens and closes under it are then chained."""
    number = base.number + 1
    swap = heads.update().where(tx.owns(heads), heads.c.number == base.number, heads.c.hash == base.hash)
    if not tx.connection.execute(swap.values(number=number)).rowcount:
        raise HeadMovedError(f"Another writer changed the scope {tx.scope} meanwhile. Run the command again.")
    require_model(tx, signature.producer.model)
    if tx.precondition:
        tx.precondition(tx)
    if signature.actor not in _BESIDE_A_PLAN:
        tx.connection.execute(plans.delete().where(tx.owns(plans)))
    yield number
    # Commit times rise even when the clock is set back, so that a time names one state.
    time = max(signature.time, base.time + timedelta(microseconds=1)) if base.time else signature.time
    row = {
        "number": number,
        "time": time,
        "actor": signature.actor,
        "token": tx.holder.id if tx.holder and tx.holder.name == signature.actor else None,
        "cause": signature.cause,
        "counts": dict(counts),
        "producer": record_producer(tx, signature.producer),
        "previous_hash": base.hash,
    }
    digest = hash_of(chained(tx, row))
    unread = tx.count(rejects, rejects.c.replayed.is_(None))
    tx.insert(commits, [row | {"hash": digest, "about": signature.about, "note": signature.note, "rejects": unread}])
    tx.connection.execute(heads.update().where(tx.owns(heads)).values(hash=digest, time=time))


def chained(tx: Transaction, commit: Mapping[Any, Any]) -> list[list[str]]:
    """What its hash covers, each part a heading and its rows. Changing any of those rows later breaks the chain."""
    header = [commit[name] for name in ("previous_hash", "number", "actor", "cause", "counts", "producer")]
    header += [commit["token"]] if commit["token"] else []
    parts = [[json.dumps([tx.scope, commit["time"].timestamp(), *header], sort_keys=True)]]
    (queries, which), values = _rows_of_a_commit(tx), {"number": commit["number"]}
    for (table, edge), query in compress(queries.items(), tx.connection.execute(which, values).one()):
        lines = sorted(as_line(tuple(row)) for row in tx.connection.execute(query, values))
        parts.append([f"{table}\n{edge}", *lines])
    return parts


def hash_of(parts: list[list[str]]) -> str:
    return hashlib.sha256("\n".join(map("\n".join, parts)).encode()).hexdigest()


@built_once
def _rows_of_a_commit(tx: Transaction) -> tuple[dict[tuple[str, str], Query], Query]:
    """A query for each table and edge, and one for which of them have any rows."""
    queries = {
        (table.name, edge): sa.select(*table.c[(*columns, "opened")]).where(
            tx.owns_most_of(table), table.c[edge] == sa.bindparam("number")
        )
        for table, columns in _CHAINED
        for edge in ("opened", "closed")
    }
    return queries, sa.select(*(query.exists() for query in queries.values()))


def record_producer(tx: Transaction, producer: Producer) -> str:
    key = hashlib.sha256(producer.model_dump_json().encode()).hexdigest()[:12]
    tx.insert_if_absent(producers, {"id": key, "body": producer.model_dump()})
    return key


def stored_policy(tx: Transaction, *, lock: bool = False) -> Policy | None:
    """With `lock`, no other writer commits to the scope until this transaction ends."""
    if lock:
        lock_head(tx)
    rows = tx.rows(sa.select(*policies.c["body", "text"]).where(tx.in_force(policies)))
    return next((with_text(Policy.model_validate(row.body), row.text) for row in rows), None)


def commit_policy(tx: Transaction, policy: Policy, signature: Signature) -> None:
    with committing(tx, head(tx), signature, {}) as number:
        write_policy(tx, number, policy)


def write_policy(tx: Transaction, commit: int, policy: Policy) -> None:
    tx.close(policies, commit, [{"scope": tx.scope}])
    body, text = policy.model_dump(mode="json"), policy.to_toml(defaults=False)
    tx.insert(policies, [{"opened": commit, "version": policy.version, "body": body, "text": text}])
