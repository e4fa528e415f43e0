"""Hearing how a run goes."""

from rifflebox.logs import log
from rifflebox.schemas.llm import Usage
from rifflebox.schemas.records import Admission, Reading


class Progress:
    """Override what you want to hear of during a run."""

    def waiting(self) -> None:
        """Another writer has the scope."""

    def recognised(self, reading: Reading) -> None:
        """This is how the next file will be read."""

    def started(self, name: str, rows: int) -> None:
        """A file is about to be admitted."""

    def advanced(self, rows: int) -> None:
        """This many more of its rows are durable."""

    def finished(self, admission: Admission) -> None:
        """All of its rows are."""

    def asked(self, usage: Usage) -> None:
        """A request to the LLM has ended."""

    def warned(self, trouble: str) -> None:
        """Something was left undone that does not fail the run, such as a post to a webhook that is down."""
        log(trouble, "warning")
