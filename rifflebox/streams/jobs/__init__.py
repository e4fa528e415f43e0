"""The one list of jobs: all that follows admission. `run` drains it, and `serve` and `worker` host it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from rifflebox.consolidation.index import spans
from rifflebox.sinks.relay import Sink
from rifflebox.streams.health import Health
from rifflebox.streams.jobs.compaction import due_compactions
from rifflebox.streams.jobs.consolidation import Consolidation
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.jobs.handovers import due_handovers
from rifflebox.streams.jobs.llm import Asking
from rifflebox.streams.jobs.planning import due_plans
from rifflebox.streams.jobs.reading import due_readings
from rifflebox.streams.jobs.relays import THEMES_EVERY_SECONDS, Relays
from rifflebox.streams.jobs.reports import Reports
from rifflebox.streams.jobs.schedules import due_schedules
from rifflebox.streams.llm.reading import READING
from rifflebox.streams.llm.tasks import AFTER_CONSOLIDATION
from rifflebox.streams.recovery import keep_in_step
from rifflebox.streams.scheduler import Job, chore


class Jobs:
    def __init__(self, context: Context, health: Health, topics: Sequence[Sink[Any]] = ()) -> None:
        self._context, self._has_topics = context, bool(topics)
        self.consolidation, self.reports = Consolidation(context), Reports(context)
        self.relays = Relays(context, health, topics)
        self._reading = Asking(context, [READING])
        self._writing = Asking(context, AFTER_CONSOLIDATION, when_settled=True)

    def listed(self) -> list[Job]:
        """In the order in which each makes work for the next."""
        context, consolidation, reports, relays = self._context, self.consolidation, self.reports, self.relays
        return [
            Job("read", partial(due_readings, context), 5, vital=False, longest_backoff=300),
            Job("llm read", self._reading.due, 10, vital=False, longest_backoff=300),
            # Batches, maintenance, ageing and retention are one job, since each takes the scope's lock.
            Job("consolidate", consolidation.due, 0.25, close=consolidation.close),
            Job("plan", partial(due_plans, context), vital=False, longest_backoff=300),
            Job("compact", partial(due_compactions, context), 5, vital=False, longest_backoff=300),
            Job("detect", reports.due_looks, 1, vital=False, longest_backoff=300),
            Job("llm write", self._writing.due, 30, vital=False, longest_backoff=300),
            Job("digest", reports.due_digests, 1, vital=False, longest_backoff=300),
            Job("schedule", partial(due_schedules, context), 10, vital=False, longest_backoff=300),
            Job("handover", partial(due_handovers, context), 5, vital=False, longest_backoff=300),
            *([Job("relay", relays.due_for_topics)] if self._has_topics else []),
            *(
                Job(f"webhook {name}", partial(relays.due_for_webhook, name), 1, vital=False, longest_backoff=120)
                for name in relays.webhooks()
            ),
            # A worker, which alone has topics, answers no questions.
            *([] if self._has_topics else [chore("index", self._index_spans, 5)]),
            chore("themes", relays.check_themes, THEMES_EVERY_SECONDS),
            chore("upkeep", reports.expire, 3_600),
            chore("journal", partial(keep_in_step, context.ledger, context.clock), 10),
        ]

    def _index_spans(self) -> None:
        for scope in self._context.policies():
            spans.catch_up(self._context.ledger, scope)
