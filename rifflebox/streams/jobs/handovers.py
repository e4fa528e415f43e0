"""The job that tells a webhook what has been assigned to its owners."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from rifflebox.insights.routing import Route
from rifflebox.ledger import assignments, commits, cursors, incidents, published, written
from rifflebox.ledger.cursors import OF_OWNERS
from rifflebox.ledger.queries import reads
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.messages import AssignmentMessage, message_id
from rifflebox.schemas.policy import WebhookPolicy
from rifflebox.sinks.payloads import payload
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.scheduler import Step


def due_handovers(context: Context) -> dict[str, Step]:
    steps: dict[str, Step] = {}
    for scope, policy, name, seen in context.webhook_cursors(OF_OWNERS):
        with context.ledger.read(scope) as tx:
            if seen.position < commits.head(tx).number:
                steps[f"{name} in {scope}"] = partial(_publish, context, scope, name, policy.webhooks[name], seen)
    return steps


def _publish(context: Context, scope: str, name: str, settings: WebhookPolicy, seen: cursors.Cursor) -> bool:
    with context.ledger.write(scope) as tx:
        head, now = commits.lock_head(tx).number, context.clock()  # so that no title is erased meanwhile
        if cursors.advance(tx, OF_OWNERS + name, seen, head, now):
            bodies = [payload(each).decode() for each in _assigned(tx, Route.of(tx, settings), seen.position, now)]
            published.add(
                tx, [published.NewInsight(published.only_for(name), head, now, (), None, it) for it in bodies]
            )
    return True


def _assigned(tx: Transaction, route: Route, after: int, now: datetime) -> Iterator[AssignmentMessage]:
    before = assignments.in_force(tx.as_of(after))
    for ref, row in assignments.in_force(tx).items():
        if row.owner and route.has_owner(row.owner) and not (ref in before and before[ref].owner == row.owner):
            label, is_written = _title(tx, ref)
            yield AssignmentMessage(
                id=message_id("assignment", tx.scope, ref, row.owner, now),
                scope=tx.scope,
                time=now,
                ref=ref,
                label=label,
                written=is_written,
                owner=row.owner,
                status=row.status,
                ticket=row.ticket,
            )


def _title(tx: Transaction, ref: str) -> tuple[str, bool]:
    key = ref_number(ref)
    if title := written.titles(tx, written.Role.CONCEPT if ref[0] == "c" else written.Role.INCIDENT, [key]).get(key):
        return title.text, True
    if ref[0] == "c":
        return reads.labels(tx).get(key, ref), False
    return next((each.text for each in incidents.words(tx, [key])[key]), ref), False
