"""Reading the messages that the LLM has not, with what the local reader has learned from those that it has.

What was learned is never stored. It is fitted from the readings that stand, so a withdrawn message teaches nothing.
"""

from collections.abc import Sequence

from rifflebox.consolidation.reread import reread
from rifflebox.consolidation.space import one_blas_thread
from rifflebox.ledger import commits, cursors, readings
from rifflebox.ledger.rows import NewSpan
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.llm.student import MOST_EXAMPLES, Student
from rifflebox.text.prose import counted
from rifflebox.text.vectors import unpack

_EVENTS_AT_ONCE = 2_000
# A span that has moved less than this is not worth consolidating again.
_UNMOVED = 0.97


class Learning:
    """Hold the scope's lock around a step."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._fitted: tuple[object, Student] = None, Student()

    def step(self, scope: str, policy: Policy) -> bool:
        ledger, now = self._context.ledger, self._context.clock()
        producer = self._context.producer(scope, policy)
        with ledger.read(scope) as tx, one_blas_thread():
            base, seen = commits.head(tx), cursors.read(tx, readings.LEARNED)
            ids, reached = readings.untaught(tx, seen.position, _EVENTS_AT_ONCE)
            messages = readings.with_spans(tx, ids)
            read = zip(messages, self._student(tx, policy).read(messages), strict=True)
            new = {each.id: spans for each, spans in read if _differ(spans, each.current)}
        with ledger.write(scope) as tx:
            # If a person has withdrawn something meanwhile, the step is taken again.
            if commits.lock_head(tx) == base and cursors.advance(tx, readings.LEARNED, seen, reached, now) and new:
                signature = commits.Signature("read", "learned", producer, now, counted(len(new), "message"))
                reread(tx, new, readings.STUDENT, policy, signature)
        return True

    def _student(self, tx: Transaction, policy: Policy) -> Student:
        teachers = readings.teachers(tx, MOST_EXAMPLES) if policy.llm else []
        if (key := (tx.scope, self._context.ledger.model(), teachers)) != self._fitted[0]:
            self._fitted = key, Student.of(readings.with_spans(tx, [each for each, _ in teachers])[::-1])
        return self._fitted[1]


def _differ(new: Sequence[NewSpan], old: Sequence[NewSpan]) -> bool:
    if [(each.read.substance, each.read.kind) for each in new] != [(it.read.substance, it.read.kind) for it in old]:
        return True
    ours, theirs = (unpack([each.vector for each in spans if each.vector]) for spans in (new, old))
    return bool(((ours * theirs).sum(axis=1) < _UNMOVED).any())
