"""Whether an answer passes a task. Pure, and with no language model."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rifflebox.schemas.answers import Answer
from rifflebox.schemas.evaluation import Task
from rifflebox.schemas.records import Quote

_TIMES_OFF = 2


class Fault(NamedTuple):
    why: str
    is_a_claim: bool
    """It says something wrong, which is worse than saying too little."""


def fault_in(answer: Answer, task: Task) -> Fault | None:
    if task.expects_nothing:
        return None if answer.is_empty else Fault("it answered, where nothing should be", True)
    if outdated := [each.event for each in as_current(answer) if each.event in task.outdated]:
        return Fault(f"it presents {outdated[0]} as current", True)
    if task.count and not answer.is_empty and not task.count / _TIMES_OFF <= answer.matching <= task.count * _TIMES_OFF:
        return Fault(f"it counts {answer.matching:,}, not about {task.count:,}", True)
    return None if holds_the_answer(answer, task) else Fault("nothing that it returned is expected", False)


def holds_the_answer(answer: Answer, task: Task) -> bool:
    cited = [*as_current(answer), *_qualifying(answer)]
    stated = [*(each.passage for each in answer.beliefs), *(each.quote.text for each in answer.messages)]
    stated += [quote.text for each in answer.concepts for quote in each.citations]
    return any(each.event in task.evidence for each in cited) or any(
        re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE) for value in task.values for text in stated
    )


def as_current(answer: Answer) -> Iterator[Quote]:
    """All that is cited with no mark of being superseded, drift or a minority's view."""
    yield from (quote for each in answer.beliefs for quote in each.citations)
    yield from (quote for each in answer.concepts for quote in each.citations)
    yield from (each.quote for each in answer.messages)


def _qualifying(answer: Answer) -> Iterator[Quote]:
    yield from (drift.quote for each in answer.beliefs for drift in each.drift)
    sides = (side for each in answer.concepts for side in (each.minority, each.corrections) if side)
    yield from (quote for side in sides for quote in side.quotes)
