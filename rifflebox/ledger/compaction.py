"""Deleting the closed rows that only a view of the past reads. No count, undo, rollback or erasure needs them."""

from datetime import datetime

import sqlalchemy as sa

from rifflebox.ledger import checkpoints
from rifflebox.ledger.commits import CHAINED, Signature, as_line, chained, committing, hash_of, lock_head
from rifflebox.ledger.proposals import OWN_STEPS
from rifflebox.ledger.tables import commits, concepts, placements, statuses, texts
from rifflebox.ledger.transaction import Transaction, same
from rifflebox.schemas.base import commit_ref
from rifflebox.schemas.errors import StoreError
from rifflebox.schemas.vocabulary import Status

COMPACT = "compact"
_LINES_IN_A_STEP = 20_000


def last_before(tx: Transaction, time: datetime) -> int | None:
    """The commit to compact up to, if any is left. Never compaction's own, or an idle scope would not come to rest."""
    query = sa.select(number := commits.c.number).where(tx.owns(commits), number > checkpoints.latest(tx).number)
    if too_young := tx.scalar(query.where(commits.c.time >= time).order_by(number).limit(1)):
        query = query.where(number < too_young)
    last: int | None = tx.scalar(query.where(commits.c.cause != COMPACT).order_by(number.desc()).limit(1))
    return last


def spare_rows(tx: Transaction, last: int) -> dict[str, int]:
    """How many rows of each table go with the history up to that commit."""
    spare = _spare(tx, checkpoints.latest(tx).number + 1, last)
    return {table.name: tx.scalar(sa.select(sa.func.count()).where(it)) for table, it in spare.items()}


def step(tx: Transaction, last: int, signature: Signature) -> bool:
    """Compact some more of the history up to that commit, in a commit of its own. False if that is all done."""
    base, was = lock_head(tx), checkpoints.latest(tx)
    if was.number >= last:
        return False
    reached, total, room = was.number, int(was.seal, 16), _LINES_IN_A_STEP
    while reached < last and room > 0:
        reached += 1
        found = tx.rows(sa.select(commits).where(tx.owns(commits), commits.c.number == reached))
        if not found or hash_of(parts := chained(tx, found[0]._asdict())) != found[0].hash:  # or a seal would hide it
            raise StoreError(
                f"Commit {commit_ref(reached)} was changed, so it is not compacted. See `rifflebox verify`."
            )
        total, room = total + checkpoints.weight(reached, parts), room - sum(map(len, parts))
    for table, is_spare in _spare(tx, was.number + 1, reached).items():
        deletion = table.delete().where(is_spare)
        for *row, closed in tx.rows(deletion.returning(*table.c[(*CHAINED[table], "opened", "closed")])):
            for edge, number in (("opened", row[-1]), ("closed", closed)):
                total -= checkpoints.weight(number, [[f"{table.name}\n{edge}", as_line(row)]])
    with committing(tx, base, signature._replace(about=f"history up to {commit_ref(reached)}"), {}) as number:
        checkpoints.write(tx, number, reached, checkpoints.as_seal(total))
    return True


def _spare(tx: Transaction, first: int, last: int) -> dict[sa.Table, sa.ColumnElement[bool]]:
    # A message that stands keeps its old placements: rollback and erasure find by them what its words have touched.
    erased = sa.select(statuses.c.event_id).where(tx.owns_most_of(statuses), statuses.c.opened.between(first, last))
    erased = erased.where(statuses.c.status == Status.ERASED)

    # A revision that only counts. Every commit that is no batch can still be read, just before it and just after.
    earlier = concepts.alias("earlier")
    state_before = sa.select(earlier.c.state).where(earlier.c.scope == concepts.c.scope, earlier.c.id == concepts.c.id)
    state_before = state_before.where(earlier.c.opened < concepts.c.opened).order_by(earlier.c.opened.desc()).limit(1)
    in_its_life = same(commits, concepts) & commits.c.number.between(concepts.c.opened, concepts.c.closed)
    only_counts = sa.and_(
        ~sa.exists().where(in_its_life, commits.c.actor != "consolidate"),
        ~sa.exists().where(same(texts, concepts, "owner_id=id", "opened"), texts.c.role == "label"),
        concepts.c.state == state_before.scalar_subquery(),
    )

    # Those that a person's commit closed come back if it is undone.
    by_itself = sa.exists().where(same(commits, texts, "number=closed"), commits.c.actor.in_(OWN_STEPS))
    is_a_phrase = texts.c.role.in_(("key-phrase", "alias"))
    return {
        placements: tx.owns(placements) & placements.c.event_id.in_(erased) & (placements.c.closed <= last),
        concepts: tx.owns_most_of(concepts) & concepts.c.closed.between(first, last) & only_counts,
        texts: tx.owns_most_of(texts) & texts.c.closed.between(first, last) & is_a_phrase & by_itself,
    }
