"""Records, the policy and errors. No I/O."""

from rifflebox.schemas.digest import Digest, DigestException, ResidualGroup, Theme, ThemePart
from rifflebox.schemas.errors import InputError, ModelError, NotFoundError, PolicyError, RiffleboxError, StoreError
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import (
    Admission,
    Commit,
    Concept,
    ConceptDetail,
    Diff,
    Event,
    EventDetail,
    Finding,
    Operation,
    Producer,
    Quote,
    Reject,
    Span,
    Verification,
)
from rifflebox.schemas.vocabulary import Kind, Reason, Stance, State, Status, Tier, Verdict

__all__ = [
    "Admission",
    "Commit",
    "Concept",
    "ConceptDetail",
    "Diff",
    "Digest",
    "DigestException",
    "Event",
    "EventDetail",
    "Finding",
    "InputError",
    "Kind",
    "ModelError",
    "NotFoundError",
    "Operation",
    "Policy",
    "PolicyError",
    "Producer",
    "Quote",
    "Reason",
    "Reject",
    "ResidualGroup",
    "RiffleboxError",
    "Span",
    "Stance",
    "State",
    "Status",
    "StoreError",
    "Theme",
    "ThemePart",
    "Tier",
    "Verdict",
    "Verification",
]
