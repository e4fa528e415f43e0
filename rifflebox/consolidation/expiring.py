"""Retention: text that has been held for as long as the policy allows is erased."""

from datetime import datetime, timedelta

from rifflebox.consolidation import retracting
from rifflebox.consolidation.responding import Responder
from rifflebox.ledger import destroying, versions
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy

_IN_A_COMMIT = 5_000


def expire(responder: Responder) -> int:
    """Returns how many messages and rejects it erased. It leaves no tombstones: the same words may be said again."""
    policy, now, erased = responder.policy, responder.clock(), 0
    if not (policy.retention.days or any(each.retention_days for each in policy.sources.values())):
        return 0
    while True:
        with responder.ledger.read(responder.scope) as tx:
            if not any(_overdue(tx, policy, now)):
                break
        with responder.writing() as tx:
            event_ids, reject_ids = _overdue(tx, policy, now)
            chosen = versions.among(tx, event_ids)
            revision = responder.revision(tx, retracting.erased(chosen))
            responder.withdraw(revision, "erase", "text past its retention limit", chosen, always=bool(reject_ids))
            destroying.destroy_events(tx, event_ids)
            destroying.destroy_rejects(tx, reject_ids, now)
        erased += len(event_ids) + len(reject_ids)
    if erased:
        responder.ledger.purge()
    return erased


def _overdue(tx: Transaction, policy: Policy, now: datetime) -> tuple[list[int], list[int]]:
    """The general limit spares authority sources, or every belief would lapse with it."""
    event_ids: list[int] = []
    reject_ids: list[int] = []
    for source in sorted(destroying.source_names(tx)):
        own = policy.source(source).retention_days
        if days := own or policy.retention.days:
            before, room = now - timedelta(days=days), _IN_A_COMMIT - len(event_ids)
            event_ids += destroying.received_before(tx, source, before, room, spare_authority=not own)
            reject_ids += destroying.rejected_before(tx, source, before)
    return event_ids, reject_ids
