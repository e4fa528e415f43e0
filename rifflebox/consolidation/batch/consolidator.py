"""Turn waiting events into commits, one batch at a time."""

from collections.abc import Callable, Sequence
from functools import partial

from rifflebox.clock import Clock
from rifflebox.consolidation.batch.draft import draft
from rifflebox.consolidation.batch.pool import PoolReader
from rifflebox.consolidation.beliefs.reconcile import commit_with_beliefs
from rifflebox.consolidation.index.base import ConceptIndex, catch_up
from rifflebox.consolidation.review.responder import Responder
from rifflebox.consolidation.review.restore import meet, returns_among
from rifflebox.consolidation.schedule import Pace, batch_size, cause_of_batch
from rifflebox.consolidation.space import SAMPLE, one_blas_thread
from rifflebox.ledger import commits, inbox
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.proposals import RESTORE
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change, Evidence, PendingEvent, Standing
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import EVENT_FAULTS
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Producer
from rifflebox.schemas.vocabulary import Reason, Status

Draft = Callable[[Sequence[PendingEvent]], Change]


class Consolidator:
    """One scope's batches. Hold the scope's lock around each.

    What it keeps between batches only saves reading: a new one would commit the same.
    """

    def __init__(self, ledger: Ledger, scope: str, policy: Policy, producer: Producer, clock: Clock) -> None:
        self._ledger, self._scope, self._policy, self.producer, self._clock = ledger, scope, policy, producer, clock
        self._pool = PoolReader(policy.concepts.pool_size)
        self._latest: list[Evidence] = []
        self._own_head: commits.Head | None = None

    def commit_batch(self, index: ConceptIndex, pace: Pace) -> int | None:
        """The commit's number, if a batch was due."""
        responder = Responder(self._ledger, self._scope, self._policy, self.producer, self._clock, RESTORE, None)
        while True:
            with self._ledger.read(self._scope) as tx, one_blas_thread():
                catch_up(index, tx, self._ledger.id)
                if not (cause := cause_of_batch(tx, self._policy.batch, pace, self._clock())):
                    return None
                base, batch = commits.head(tx), inbox.next_batch(tx, batch_size(tx, self._policy.batch))
                if not (returns := returns_among(responder, tx, (each.id for each in batch))):
                    latest = self._latest_at(tx, base)
                    drafting = partial(draft, tx, index, self._pool.read(tx), latest, self._policy)
                    change = _around_faults(drafting, batch)
            if returns:
                meet(responder, returns)
                continue
            signature = commits.Signature("consolidate", cause, self.producer, self._clock())
            try:
                with self._ledger.write(self._scope) as tx:
                    head = commit_with_beliefs(tx, base, change, signature, self._policy)
            except commits.HeadMovedError:  # a person changed a concept meanwhile, so the batch is drafted again
                continue
            has_only_added = not change.withdrawn and not (latest and min(change.taken) < latest[-1].key.event_id)
            self._latest, self._own_head = latest if has_only_added else [], head
            return head.number

    def _latest_at(self, tx: Transaction, head: commits.Head) -> list[Evidence]:
        """After a batch of its own that only added, just the new spans are read."""
        kept = self._latest if self._own_head == head else []
        return [*kept, *evidence.latest_main(tx, SAMPLE, kept[-1].key.event_id if kept else 0)][-SAMPLE:]


def _around_faults(drafting: Draft, batch: Sequence[PendingEvent]) -> Change:
    """An event that fails in its batch, and again on its own, is set aside so that the rest go through."""
    try:
        return drafting(batch)
    except EVENT_FAULTS:
        faults = {event.id: fault for event in batch if (fault := _fault_in(drafting, event))}
        if not faults or len(faults) == len(batch) > 2:  # when all fail, the events are not to blame
            raise
    # A failed edit still withdraws the version before it.
    change = drafting([event._replace(outdated=True) if event.id in faults else event for event in batch])
    change.standings |= {key: Standing(Status.RESIDUAL, Reason.FAILED, fault) for key, fault in faults.items()}
    return change


def _fault_in(drafting: Draft, event: PendingEvent) -> str | None:
    try:
        drafting([event])
    except EVENT_FAULTS as error:
        return f"consolidation failed with {type(error).__name__}"
    return None
