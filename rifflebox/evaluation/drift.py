"""What differs between two runs of one golden set. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rifflebox.schemas.beliefs import Belief
from rifflebox.schemas.digest import Digest
from rifflebox.schemas.evaluation import Attempt, Difference, DriftReport, Rehearsed
from rifflebox.schemas.llm import Coverage
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.policy_text import changed_keys
from rifflebox.schemas.records import Concept, Event
from rifflebox.schemas.vocabulary import BeliefState, Status
from rifflebox.text.prose import counted

# Two concepts are one when they share this much of the messages in either. Labels and ids prove nothing.
_THE_SAME, _A_PART = 0.6, 0.2
Groups = Mapping[str, set[str]]


@dataclass(frozen=True)
class Run:
    model: str
    policy: Policy
    events: Sequence[Event]
    concepts: Sequence[Concept]
    beliefs: Sequence[Belief]
    digest: Digest
    attempts: Sequence[Attempt]
    coverage: Coverage | None = None

    @property
    def groups(self) -> Groups:
        found = defaultdict(set)
        for each in self.events:
            if each.concepts:
                found[each.concepts[0]].add(_name(each))
        return found


def drift_between(old: Run, new: Run) -> DriftReport:
    keys = changed_keys(old.policy.model_dump(exclude={"model"}), new.policy.model_dump(exclude={"model"}))
    differences = (
        *_changed(
            "task", *({e.task: f"fails: {e.why}" if e.why else "passes" for e in run.attempts} for run in (old, new))
        ),
        *_alerts(old, new),
        *_changed("belief", *({each.statement or each.id: each.state for each in run.beliefs} for run in (old, new))),
        *_changed("verdict", *({_name(each): each.verdict for each in run.events} for run in (old, new))),
        *_concepts(old, new),
        *_changed("status", *({_name(e): _status(e) for e in run.events} for run in (old, new))),
    )
    return DriftReport(
        messages=len(old.events),
        tasks=len(old.attempts),
        changed_keys=tuple(keys),
        before=_summary(old),
        after=_summary(new),
        agreement=_agreement(old, new),
        differences=tuple(each for each in differences if each.what != "task" or "passes" in (each.before, each.after)),
    )


def _name(event: Event) -> str:
    return f"{event.source} {event.id}"


def _status(event: Event) -> str:
    return event.status + f" ({event.reason})" * bool(event.reason)


def _summary(run: Run) -> Rehearsed:
    statuses = Counter(each.status for each in run.events)
    return Rehearsed(
        model=run.model,
        policy=run.policy.version,
        concepts=len(run.groups),
        attached=statuses[Status.ATTACHED],
        quarantined=statuses[Status.QUARANTINED],
        beliefs=sum(each.state == BeliefState.CURRENT for each in run.beliefs),
        passed=sum(each.passed for each in run.attempts),
        llm=run.coverage.reader if run.coverage else None,
        read=run.coverage.read if run.coverage else 0,
    )


def _changed(
    what: Literal["verdict", "status", "belief", "task"], old: Mapping[str, str], new: Mapping[str, str]
) -> Iterator[Difference]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield Difference(what=what, about=key, before=old.get(key), after=new.get(key))


def _alerts(old: Run, new: Run) -> Iterator[Difference]:
    ours, theirs = ([each for each in run.digest.exceptions if each.alert] for run in (old, new))
    for some, others, before, after in ((ours, theirs, "raised", None), (theirs, ours, None, "raised")):
        for each in some:
            if not any(_overlap(set(each.events), set(other.events)) >= _A_PART for other in others):
                yield Difference(what="alert", about=each.title, before=before, after=after)


def _concepts(old: Run, new: Run) -> Iterator[Difference]:
    """Each that is not kept, with where its messages went; then each that is made of messages that had none."""
    ours, theirs = old.groups, new.groups
    labels, new_labels = ({each.id: each.label for each in run.concepts} for run in (old, new))
    for key, own in sorted(ours.items(), key=lambda pair: -len(pair[1])):
        if not any(_overlap(own, other) >= _THE_SAME for other in theirs.values()):
            shares = sorted(((len(own & other), at) for at, other in theirs.items()), reverse=True)
            parts = [f"{n:,} in “{new_labels[at]}”" for n, at in shares if n >= _A_PART * len(own)]
            after = ", ".join(parts) or "scattered, or in no concept"
            yield Difference(what="concept", about=labels[key], before=counted(len(own), "message"), after=after)
    placed = set().union(*ours.values())
    for key, own in theirs.items():
        if len(own - placed) >= _THE_SAME * len(own):
            yield Difference(what="concept", about=new_labels[key], before=None, after=counted(len(own), "message"))


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _agreement(old: Run, new: Run) -> float:
    ours, theirs = ({name: key for key, names in run.groups.items() for name in names} for run in (old, new))
    pairs = Counter((ours.get(name, name), theirs.get(name, name)) for name in map(_name, old.events))
    sizes: list[Counter[str]] = [Counter(), Counter()]
    for pair, count in pairs.items():
        for side in (0, 1):
            sizes[side][pair[side]] += count
    recall, precision = (sum(n * n / sizes[side][pair[side]] for pair, n in pairs.items()) for side in (0, 1))
    return round(2 * recall * precision / (recall + precision) / pairs.total(), 3) if pairs else 1.0
