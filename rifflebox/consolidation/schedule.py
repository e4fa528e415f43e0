"""When a batch and a maintenance run are due.

Both fall at fixed counts of messages, so the same messages in the same order give the same concepts however they
arrive. The clock has a say only once the stream has gone quiet.
"""

import math
from datetime import datetime, timedelta
from enum import Enum, auto

from rifflebox.consolidation.maintenance.communities import FEWEST
from rifflebox.consolidation.maintenance.sample import FULL_SAMPLE
from rifflebox.ledger import commits, cursors, inbox, plans, proposals
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import BatchPolicy, Policy

# A young scope changes fast, so it gets a run each time it grows by a third. Once a run has a full sample it costs
# its most and changes little, so the scope must grow by a half.
_YOUNG_GROWS_BY_ONE_IN, _OLD_GROWS_BY_ONE_IN = 3, 2
# Batches go on while a run is planned, for this part of the way since the last. A young scope's is under one batch.
_LAG_IS_ONE_IN = 4
SCHEDULED = "activity"


class Pace(Enum):
    COUNTS = auto()
    """More is on its way, so only the counts make work due."""
    TIMERS = auto()
    """Nobody knows whether more will come, so the policy's waits apply too."""
    FLUSH = auto()
    """Nothing more will come, so all that waits is due."""


def batch_size(tx: Transaction, policy: BatchPolicy) -> int:
    """After a short batch, the next makes up the difference."""
    return policy.size - inbox.taken(tx) % policy.size


def cause_of_batch(tx: Transaction, policy: BatchPolicy, pace: Pace, now: datetime) -> str | None:
    backlog = inbox.backlog(tx)
    if backlog.oldest is None:
        return None
    if backlog.events >= batch_size(tx, policy):
        return "batch-full"
    if pace != Pace.COUNTS and now - backlog.oldest >= timedelta(seconds=policy.max_wait_seconds):
        return "max-wait"
    return "flush" if pace == Pace.FLUSH else None


def cause_of_maintenance(tx: Transaction, policy: Policy, pace: Pace, now: datetime) -> str | None:
    taken, last = inbox.taken(tx), cursors.read_if_present(tx, proposals.MAINTAIN)
    seen = last.position if last else 0
    # A store of the first format gains its themes with no new message.
    if taken < FEWEST or (taken <= seen and proposals.last_maintenance(tx, proposals.ARRANGE)):
        return None
    if (mark := last_mark(taken, policy)) > seen:
        return SCHEDULED if taken >= mark + lag(mark, policy) or is_quiet(tx, policy.batch, pace, now) else None
    if taken - seen >= policy.maintenance.every_messages:
        return SCHEDULED
    if not is_quiet(tx, policy.batch, pace, now):
        return None
    if pace == Pace.FLUSH:
        return "flush"
    return None if last and now - last.time < timedelta(seconds=policy.maintenance.every_seconds) else "max-wait"


def is_time_to_plan(tx: Transaction, policy: Policy) -> bool:
    last = cursors.read_if_present(tx, proposals.MAINTAIN)
    return last_mark(inbox.taken(tx), policy) > (last.position if last else 0) and not plans.exists(tx)


def lag(mark: int, policy: Policy) -> int:
    """How many messages come between the start of the run at a mark and its commit."""
    return (mark - last_mark(mark - 1, policy)) // (_LAG_IS_ONE_IN * policy.batch.size) * policy.batch.size


def is_quiet(tx: Transaction, policy: BatchPolicy, pace: Pace, now: datetime) -> bool:
    """An inbox that a full batch has just emptied is no sign of it."""
    if pace == Pace.COUNTS or inbox.backlog(tx).events:
        return False
    is_idle = now - (commits.head(tx).time or now) >= timedelta(seconds=policy.max_wait_seconds)
    return pace == Pace.FLUSH or is_idle or batch_size(tx, policy) < policy.size


def last_mark(taken: int, policy: Policy) -> int:
    """The greatest count up to `taken` at which a run starts: by default 200, 400, 600, 800, 1,200, 1,600 and so on."""
    mark, size, longest = 0, policy.batch.size, policy.maintenance.every_messages
    while True:
        growth = max(FEWEST, mark / (_YOUNG_GROWS_BY_ONE_IN if mark < FULL_SAMPLE else _OLD_GROWS_BY_ONE_IN))
        step = math.ceil(min(growth, longest) / size) * size
        if growth >= longest or mark + step > taken:
            return taken - (taken - mark) % step
        mark += step
