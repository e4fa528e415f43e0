"""Every error that a user can mend. The message is one line and says what to do."""

import textwrap
from dataclasses import dataclass

# Faults that one event's data can cause. A fault of the store or the machine is none of these, and is raised.
EVENT_FAULTS = (ValueError, LookupError, TypeError, ArithmeticError, RecursionError)


def brief(cause: object) -> str:
    """Another program's error, to quote in one of ours. A long one is cut between words."""
    return textwrap.shorten(str(cause)[:1000], 300, placeholder="…", break_on_hyphens=False).rstrip(".")


class RiffleboxError(Exception):
    """Base of all the errors below. `field` names the parameter at fault, so that a form can point to it."""

    def __init__(self, *message: object, field: str | None = None) -> None:
        super().__init__(*message)
        self.field = field


class InputError(RiffleboxError):
    """A file or an argument cannot be used as given."""


class PolicyError(RiffleboxError):
    """The policy is unreadable or invalid."""


@dataclass(frozen=True)
class Overdue:
    """What a retention limit would erase. It is false when that is nothing."""

    messages: int = 0
    earlier_versions: int = 0
    rejected_rows: int = 0

    def __len__(self) -> int:
        return self.messages + self.earlier_versions + self.rejected_rows

    def __str__(self) -> str:
        counts = {
            "message": self.messages,
            "earlier version": self.earlier_versions,
            "rejected row": self.rejected_rows,
        }
        return " and ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count)

    def warning(self, where: str = "") -> str:
        return (
            f"The policy's retention limit would erase {self}{where} for good: at the next `run` or `maintain`, "
            "or within minutes where a server or a worker is running."
        )


class RetentionError(PolicyError):
    """The policy would destroy messages, and nobody has agreed to that."""

    def __init__(self, overdue: Overdue, scope: str) -> None:
        self.overdue = overdue
        where = f" in the scope `{scope}`"
        super().__init__(
            f"{overdue.warning(where)} To agree to that, first put it in force there with `rifflebox policy set`."
        )


class ModelError(RiffleboxError):
    """The embedding model cannot be loaded, or is not the store's model."""


class StoreError(RiffleboxError):
    """The store cannot be opened, read or written. What it held is unchanged."""


class NotFoundError(RiffleboxError):
    """The scope holds nothing under that id."""


class StaleError(RiffleboxError):
    """What a decision is about has changed since its maker looked. Nothing was written."""

    def __init__(self, message: str, refs: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.refs = refs


class ForbiddenError(RiffleboxError):
    """The token's role, scopes or source do not allow it."""


class DeliveryError(RiffleboxError):
    """Kafka or a webhook cannot be reached, or refused what was asked of it."""


class LlmError(RiffleboxError):
    """The LLM cannot be asked."""


class InvalidReplyError(LlmError):
    """The LLM answers, but not with what was asked for."""
