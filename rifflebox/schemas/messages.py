"""What the output topics and webhooks carry. Within a version, fields are only ever added."""

import json
import uuid
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema

from rifflebox.schemas.base import Record
from rifflebox.schemas.digest import Digest, DigestException
from rifflebox.schemas.records import Commit, Concept, Finding
from rifflebox.schemas.topics import Topic
from rifflebox.schemas.vocabulary import Reason, Verdict, WorkStatus


def message_id(*facts: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(facts, default=str)))


class Message(Record):
    version: Literal[1] = 1
    id: str
    """The same whenever this message is sent again."""
    scope: str
    time: datetime
    """When the ledger recorded it."""
    truncated: bool = False
    """Its longest texts and lists were cut, since it was too large to send."""


class ConceptMessage(Message):
    """A concept as it stands. Its label and key phrases are customers' words."""

    type: Literal["concept"] = "concept"
    commit: str
    concept: Concept
    untrusted: Literal[True] = True


class DiffOperation(Record):
    op: Literal["update", "add", "discard"]
    rule: str
    concept: str | None
    event: str | None
    """The event's ref, such as e12."""
    start: int | None
    end: int | None
    reason: Reason | None
    score: float | None


class DiffMessage(Message):
    """What one commit did, in ids only. A long diff comes in parts."""

    type: Literal["diff"] = "diff"
    commit: Commit
    part: int
    parts: int
    operations: tuple[DiffOperation, ...]
    quarantined: tuple[str, ...]
    retracted: tuple[str, ...]
    erased: tuple[str, ...]
    """Delete whatever you hold of these."""
    failed: tuple[str, ...]
    replaced: tuple[str, ...]


class DigestMessage(Message):
    """A digest, with its lists cut to fit a Kafka record. Its counts are whole."""

    type: Literal["digest"] = "digest"
    digest: Digest
    covers: str | None = None
    """The themes and owners that its lists are narrowed to. Its totals are still the whole scope's."""
    untrusted: Literal[True] = True


class AlertMessage(Message):
    """An exception that is worth interrupting someone for."""

    type: Literal["alert"] = "alert"
    commit: str
    alert: DigestException
    test: bool = False
    """It was sent by `rifflebox webhooks test`, and is about nothing."""
    untrusted: Literal[True] = True


class AssignmentMessage(Message):
    """A concept or an incident has a new owner. It goes only to the webhooks that name that owner."""

    type: Literal["assignment"] = "assignment"
    ref: str
    label: str
    written: bool
    """A model wrote its label from its messages."""
    owner: str
    status: WorkStatus
    ticket: str | None
    untrusted: Literal[True] = True


class WithdrawalMessage(Message):
    """Earlier digests and alerts rested on evidence that has been taken back. After an erasure, delete them."""

    type: Literal["withdrawal"] = "withdrawal"
    commit: str
    cause: str
    withdrawn: tuple[str, ...]
    """Their ids."""


class _EventMessage(Message):
    commit: str
    ref: str
    event: str
    """The sender's own id."""
    source: str
    origin: str
    said: datetime | None
    untrusted: Literal[True] = True


class QuarantineMessage(_EventMessage):
    """A message that is held back. Its text may have been written to steer a machine: give it to none."""

    type: Literal["quarantine"] = "quarantine"
    risk: float
    findings: tuple[Finding, ...]
    campaign: str | None
    text: str


class ResidualMessage(_EventMessage):
    """A message that supports no concept."""

    type: Literal["residual"] = "residual"
    reason: Reason
    verdict: Verdict
    text: str | None
    """Withheld unless the message passed screening."""


class DeadLetterMessage(Message):
    """Input that could not be read. It was never screened, so this says where it is and carries none of it."""

    type: Literal["dead-letter"] = "dead-letter"
    source: str
    reason: str
    origin: str
    topic: str | None
    partition: int | None
    offset: int | None


Notification = AlertMessage | DigestMessage | AssignmentMessage
"""What a webhook gets."""
Insight = Annotated[DigestMessage | AlertMessage | WithdrawalMessage, Field(discriminator="type")]
CARRIED: dict[Topic, TypeAdapter[Any]] = {
    Topic.CONCEPTS: TypeAdapter(ConceptMessage),
    Topic.DIFFS: TypeAdapter(DiffMessage),
    Topic.INSIGHTS: TypeAdapter(Insight, config=ConfigDict(defer_build=True)),
    Topic.QUARANTINE: TypeAdapter(QuarantineMessage),
    Topic.RESIDUALS: TypeAdapter(ResidualMessage),
    Topic.DEAD_LETTERS: TypeAdapter(DeadLetterMessage),
}


class _OpenToNewFields(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return {key: value for key, value in super().model_schema(schema).items() if key != "additionalProperties"}

    def field_is_required(self, *_: Any, **__: Any) -> bool:
        return True  # defaults are always written

    def generate(self, schema: CoreSchema, mode: Any = "validation") -> JsonSchemaValue:
        return {"$schema": self.schema_dialect, **super().generate(schema, mode)}


def json_schema(topic: Topic) -> dict[str, Any]:
    return CARRIED[topic].json_schema(mode="serialization", schema_generator=_OpenToNewFields)
