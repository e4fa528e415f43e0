"""Whether a store is worth keeping, and what another model or policy would change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rifflebox.api.arguments import Files, PathLike, as_paths, checked_budget, checked_name, load_policy
from rifflebox.api.demo import example_sources, example_tasks, with_example_tiers
from rifflebox.api.search import Questions
from rifflebox.evaluation.arms import attempts, summed
from rifflebox.evaluation.drift import Run, drift_between
from rifflebox.evaluation.tasks import read_tasks
from rifflebox.folders import scratch_folder
from rifflebox.ledger.queries import reads
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.evaluation import Attempt, DriftReport, Evaluation, Task
from rifflebox.schemas.policy import Policy
from rifflebox.streams.progress import Progress
from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox


class Evaluations(Questions):
    def evaluate(
        self, tasks: PathLike | None = None, *, budget: int = 1_000, progress: Progress | None = None
    ) -> Evaluation:
        """Put a file of tasks to this scope. With none, the bundled tasks go to a temporary store of their own."""
        checked_budget(budget)
        if tasks is not None:
            return self._evaluate(read_tasks(Path(tasks)), budget)
        with self._temporary(with_example_tiers(self._as_in_force()), example_sources(), progress) as box:
            return box._evaluate(read_tasks(example_tasks()), budget)

    def evaluate_drift(
        self,
        golden: Files | Mapping[str, Files] | None = None,
        *,
        candidate: Policy | PathLike | None = None,
        model: str | None = None,
        tasks: PathLike | None = None,
        budget: int = 1_000,
        progress: Progress | None = None,
    ) -> DriftReport:
        """Run files, or a mapping of sources to files, under this scope's model and policy and under a candidate.

        With no files, it runs the bundled example and its tasks. The scope is not changed.
        """
        if candidate is None and model is None:
            raise InputError("Name a candidate policy, a model, or both.")
        now = self._as_in_force()
        other = now if candidate is None else load_policy(candidate)
        name = checked_name("model", model) if model is not None else other.model or now.model or DEFAULT_MODEL
        other = load_policy(other.model_copy(update={"model": name}))
        if golden is None:
            now, other = with_example_tiers(now), with_example_tiers(other)
            golden, tasks = example_sources(), tasks or example_tasks()
        given = golden if isinstance(golden, Mapping) else {"feedback": golden}
        sources = {source: as_paths(files) for source, files in given.items()}
        if any(path.name == "-" for paths in sources.values() for path in paths):
            raise InputError("A golden set is read twice, so it cannot come from stdin. Save it to a file.")
        asked, budget = read_tasks(Path(tasks)) if tasks else [], checked_budget(budget)
        load_encoder(other.model or name)  # so that a wrong name fails before the first run
        return drift_between(*(self._rehearse(policy, sources, asked, budget, progress) for policy in (now, other)))

    def _evaluate(self, tasks: Sequence[Task], budget: int) -> Evaluation:
        by_time = defaultdict(list)
        made: list[Attempt] = []
        for task in tasks:
            by_time[task.valid_at].append(task)
        for valid_at, some in by_time.items():
            with self._answerer(None, valid_at) as answerer:
                made += attempts(answerer, some, budget)
        named = dict.fromkeys(id for task in tasks for id in (*task.evidence, *task.outdated))
        with self._read() as tx:
            return summed(made, budget, [id for id in named if not reads.event_ids_for(tx, id)])

    def _rehearse(
        self,
        policy: Policy,
        sources: Mapping[str, Files],
        tasks: Sequence[Task],
        budget: int,
        progress: Progress | None,
    ) -> Run:
        with self._temporary(policy, sources, progress) as box:
            made = [each for each in box._evaluate(tasks, budget).attempts if each.arm == "ask"] if tasks else []
            held = (list(box.events()), box.concepts(), box.beliefs(everything=True))
            return Run(policy.model or DEFAULT_MODEL, policy, *held, box.digest(), made, box.llm_coverage())

    def _as_in_force(self) -> Policy:
        """With the store's model named, so that a new store takes the same."""
        policy, own = self._policy_in_force(), (ledger := self._open_if_present()) and ledger.model()
        return policy.model_copy(update={"model": policy.model or (own.name if own else DEFAULT_MODEL)})

    @contextmanager
    def _temporary(
        self, policy: Policy, sources: Mapping[str, Files], progress: Progress | None
    ) -> Iterator["Rifflebox"]:
        from rifflebox.api.box import Rifflebox  # here, since that class is built on this one

        with scratch_folder() as folder, Rifflebox(folder, policy=policy, clock=self._clock) as box:
            for source, files in sources.items():
                box.run(files, source=source, progress=progress)
            yield box
