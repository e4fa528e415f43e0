"""Tasks, and how a store does on them."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from rifflebox.schemas.base import Record
from rifflebox.schemas.limits import QUESTION_CHARACTERS

QuestionClass = Literal["common", "current", "rare", "owned", "nothing"]
Consequence = Literal["informing", "acted_on", "authorising"]
Arm = Literal["raw", "store", "ask"]
Words = Annotated[str, Field(min_length=1, max_length=QUESTION_CHARACTERS, pattern=r"\S")]


class Task(Record):
    """A question with what a right answer holds. Messages are named by their senders' ids."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True, coerce_numbers_to_str=True)

    id: Words
    kind: QuestionClass = Field(alias="class")
    question: Words
    consequence: Consequence = "informing"
    evidence: tuple[Words, ...] = ()
    values: tuple[Words, ...] = ()
    """Any one of the evidence or the values is enough."""
    outdated: tuple[Words, ...] = ()
    """Messages that must not be presented as current."""
    count: int | None = Field(default=None, ge=1)
    valid_at: datetime | None = None

    @property
    def expects_nothing(self) -> bool:
        return self.kind in ("owned", "nothing")

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.expects_nothing == bool(self.evidence or self.values):
            raise ValueError(
                f"a `{self.kind}` task {'takes no' if self.expects_nothing else 'needs'} `evidence` or `values`"
            )
        return self


class Attempt(Record):
    """One task, answered by one arm."""

    task: str
    kind: QuestionClass
    arm: Arm
    held: bool | None
    found: bool | None
    """Whether its evidence is still held, and is in the answer before the budget. None if it has no evidence."""
    passed: bool
    wrong: Consequence | None
    why: str | None
    """Why it failed."""
    tokens: int
    seconds: float


class Score(Record):
    kind: QuestionClass | Literal["all"]
    arm: Arm
    tasks: int
    with_evidence: int
    held: int
    found: int
    passed: int
    wrong: dict[Consequence, int]
    tokens: int
    seconds: float
    """Means for a question. Loading the model and the scope is left out."""


class Evaluation(Record):
    budget: int
    scores: tuple[Score, ...]
    store_loses: tuple[QuestionClass, ...]
    """The classes in which the consolidated store alone passes fewer tasks than search over the raw events."""
    attempts: tuple[Attempt, ...]
    unknown: tuple[str, ...]
    """Ids in the tasks that the scope does not have."""


class Difference(Record):
    what: Literal["verdict", "status", "concept", "belief", "alert", "task"]
    about: str
    before: str | None
    after: str | None
    untrusted: Literal[True] = True


class Rehearsed(Record):
    """A golden set, as one model and policy leave it."""

    model: str
    policy: str
    concepts: int
    attached: int
    quarantined: int
    beliefs: int
    passed: int
    llm: str | None = None
    """Its model and prompt."""
    read: int = 0
    """How many messages the LLM read. The local reader served for the rest."""


class DriftReport(Record):
    messages: int
    tasks: int
    changed_keys: tuple[str, ...]
    before: Rehearsed
    after: Rehearsed
    agreement: float
    """B-cubed F between the two groupings: 1 when they are the same."""
    differences: tuple[Difference, ...]
