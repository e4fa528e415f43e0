"""Work that a person waits for: admitting files, and draining the jobs. Hold the scope's lock around it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from rifflebox.consolidation.schedule import Pace
from rifflebox.schemas.errors import RiffleboxError
from rifflebox.schemas.policy import Policy, SourcePolicy
from rifflebox.schemas.records import Admission, Reading
from rifflebox.streams.admit.admitter import summed
from rifflebox.streams.admit.pool import Pool
from rifflebox.streams.formats.inputs import Input, Part
from rifflebox.streams.formats.names import folded
from rifflebox.streams.formats.rows import Item, Read, Skipped
from rifflebox.streams.health import Health
from rifflebox.streams.jobs import Jobs
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.progress import Progress
from rifflebox.streams.scheduler import Job, drain


class Run:
    """Close it at the end. A rehearsal changes concepts, and publishes and sends nothing."""

    def __init__(self, pipeline: Pipeline, progress: Progress, *, is_rehearsal: bool = False) -> None:
        self._pipeline, self._progress, self._is_rehearsal = pipeline, progress, is_rehearsal
        policies = {pipeline.scope: pipeline.policy}
        self._context = Context(
            pipeline.ledger, lambda: policies, pipeline.clock, pipeline.qdrant, is_hosted=False, progress=progress
        )
        self._jobs = Jobs(self._context, Health(on_trouble=progress.warned))

    def close(self) -> None:
        self._jobs.consolidation.close()

    def drain(self, pace: Pace) -> list[int]:
        """Returns the commits of the run's batches. While more rows are to come, it only consolidates."""
        self._context.pace, jobs = pace, self._jobs.listed()
        is_partial = self._is_rehearsal or pace == Pace.COUNTS
        drain((job for job in jobs if job.name == "consolidate" or not is_partial), self._left_undone)
        return self._jobs.consolidation.batches

    def take(
        self, inputs: Sequence[Input], source: str, settings: SourcePolicy, *, allow_edits: bool
    ) -> list[Admission]:
        """Admit the files, consolidating as batches fill, until nothing is pending."""
        admitter, progress, admissions = self._pipeline.admitter(source, settings), self._progress, []
        with closing(Pool(admitter.preparer)) as pool:
            for reading, parts in inputs:
                progress.recognised(reading)
                done: list[Admission] = []
                for part in parts:
                    chunks = admitter.chunks(partial(_items, part, allow_edits))
                    rows = admitter.survey(part.name, chunks, pool, allow_edits=allow_edits or part.has_lasting_ids)
                    if not done:
                        later = sum(not isinstance(item, Skipped) for each in parts[1:] for item in each.items())
                        progress.started(reading.name, rows + later)
                    done.append(admitter.take(part.name, chunks, pool, self._keep_up))
                total = summed(reading.name, done)
                unused = _unused_settings(self._pipeline.policy, source, reading)
                notes = total.notes | dict.fromkeys(unused, total.rows)
                admissions.append(total.model_copy(update={"reading": reading, "notes": notes}))
                progress.finished(admissions[-1])
        self.drain(Pace.FLUSH)
        return admissions

    def _keep_up(self, rows: int) -> None:
        """An LLM chooses among all the messages, and reads them before they are first consolidated."""
        if not ((llm := self._pipeline.policy.llm) and llm.base_url and llm.budget):
            self.drain(Pace.COUNTS)
        self._progress.advanced(rows)

    def _left_undone(self, job: Job, error: RiffleboxError) -> None:
        self._progress.warned(f"{error} The next run will try again.")


def _items(part: Part, are_edits: bool) -> Iterator[Item]:
    for item in part.items():
        if are_edits and isinstance(item, Read):
            yield item._replace(message=item.message._replace(has_lasting_id=True))
        else:
            yield item


def _unused_settings(policy: Policy, source: str, reading: Reading) -> Iterator[str]:
    for other, settings in policy.sources.items():
        named = {*(name for field in settings.columns for name in settings.named(field)), *settings.segments}
        if other != source and not {*map(folded, named)}.isdisjoint(map(folded, reading.unread)):
            yield f"policy's columns for `{other}` were not used; to use them, pass --source"
