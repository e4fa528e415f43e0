"""One look for incidents and for fixes that have not held, and the alerts that follow from it."""

from rifflebox.clock import Clock
from rifflebox.consolidation.space import one_blas_thread
from rifflebox.insights.detect.incidents import has_news, look
from rifflebox.insights.digest.messages import new_alerts
from rifflebox.insights.work.regressions import judge_fixes
from rifflebox.ledger import assignments, commits, cursors, incidents, published
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.proposals import DETECT
from rifflebox.ledger.queries import selection
from rifflebox.schemas.messages import AlertMessage
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Producer
from rifflebox.sinks.payloads import payload


def detect(ledger: Ledger, scope: str, policy: Policy, producer: Producer, clock: Clock) -> list[AlertMessage]:
    """Look at the commits after the cursor `published.ALERTS`, move it on, and return the alerts raised.

    Hold the lock of that name. The scope's own lock is not needed, so batches can be committed meanwhile.
    """
    with ledger.write(scope) as tx:
        cursors.create(tx, published.ALERTS, clock())
    with ledger.read(scope) as tx, one_blas_thread():
        seen, looked_at = cursors.read(tx, published.ALERTS), commits.head(tx).number
        changes = look(tx, policy.digest, seen.position) if has_news(tx, seen.position) else []
        fixes = judge_fixes(tx, seen.position)
    with ledger.write(scope) as tx:
        now = clock()
        if not cursors.advance(tx, published.ALERTS, seen, looked_at, now):  # evidence was taken back meanwhile
            return []
        if changes:
            incidents.commit(tx, commits.lock_head(tx), changes, commits.Signature(DETECT, "incidents", producer, now))
        for ref, (old, new) in fixes.items():
            base, cause = commits.lock_head(tx), assignments.REOPEN if new.regressed else assignments.UNREOPEN
            if assignments.in_force(tx).get(ref) == old:  # or a person has changed it, and the next look judges that
                with commits.committing(tx, base, commits.Signature(DETECT, cause, producer, now, ref), {}) as number:
                    assignments.write(tx, number, {ref: new})
        if not (cursors.starting_with(tx, cursors.OF_A_WEBHOOK) or cursors.starting_with(tx, cursors.OF_A_TOPIC)):
            return []
        head = commits.head(tx)
        if alerts := list(new_alerts(tx, policy.digest, head, now)):
            last, told = selection.now(tx), [([each.alert.ref], payload(each).decode()) for each in alerts]
            published.add(tx, [published.NewInsight("alert", head.number, now, ref, last, body) for ref, body in told])
    return alerts
