"""What would be asked of the LLM, and asking it through batch files."""

from pathlib import Path
from typing import Any

from rifflebox.api.arguments import PathLike
from rifflebox.api.scope import Scope
from rifflebox.ledger import readings
from rifflebox.schemas.errors import InputError, PolicyError
from rifflebox.schemas.llm import Coverage, Usage, by_task
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.jobs.llm import work_for
from rifflebox.streams.llm import batch_files
from rifflebox.streams.llm.reading import READING
from rifflebox.streams.llm.task import Task, Work
from rifflebox.streams.llm.tasks import AFTER_CONSOLIDATION
from rifflebox.streams.progress import Progress
from rifflebox.text.prose import counted


class Llm(Scope):
    def llm_coverage(self) -> Coverage | None:
        """How many messages the policy's LLM has read, and how many are left. None if it names no LLM."""
        if not (llm := self._policy_in_force().llm):
            return None
        with self._read() as tx:
            read, left = readings.coverage(tx, reader := READING.prompt.producer(llm.model))
        return Coverage(reader=reader, read=read, left=left)

    def estimate_llm(self) -> list[Usage]:
        """What each task would ask of the LLM now. It sends nothing."""
        found = (batch_files.estimate(*each, batch_files.unanswered(*each)) for each in self._llm_tasks())
        return [each for each in found if each.requests]

    def export_requests(self, file: PathLike, *, task: str | None = None) -> Usage | None:
        """Write a batch file for one task: by default the first that has requests, since later ones build on it.

        Returns its estimate, or None if nothing is to be asked.
        """
        tasks = {each.prompt.task: (work, each) for work, each in self._llm_tasks()}
        if task is not None and task not in tasks:
            raise InputError(f"There is no task `{task}`. Use one of: {', '.join(tasks)}.")
        self._pipeline()
        with Path(file).open("w", encoding="utf-8") as target:
            for work, each in [tasks[task]] if task else tasks.values():
                if requests := batch_files.unanswered(work, each):
                    batch_files.write_requests(work, requests, target)
                    return batch_files.estimate(work, each, requests)
        return None

    def _store_replies(self, file: PathLike, progress: Progress) -> list[Usage]:
        if not Path(file).is_file():
            raise InputError(f"There is no file {file}.")
        with Path(file).open("rb") as lines:
            found = list(batch_files.read_replies(self._llm_tasks(), lines, str(file)))
        if strays := found.count(None):
            progress.warned(
                f"Left out {counted(strays, 'line')}: they were imported before, were not asked for by this scope, "
                "model and prompt, or are about messages that have been withdrawn."
            )
        return by_task(filter(None, found))

    def _llm_tasks(self) -> list[tuple[Work, Task[Any]]]:
        if not (policy := self._policy_in_force()).llm:
            raise PolicyError("The policy names no LLM. Add an `[llm]` section with a `model`.")
        context = Context(self._open(), dict, self._clock)
        return [(work_for(context, self._scope, policy, each), each) for each in (READING, *AFTER_CONSOLIDATION)]
