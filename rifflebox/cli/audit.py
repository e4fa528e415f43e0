"""Asking a person about each case of an audit."""

import sys
from collections.abc import Callable
from contextlib import suppress

from rifflebox.schemas import Audit
from rifflebox.sinks.render import teaching
from rifflebox.sinks.render.terminal import make_console

_ANSWERS = ("yes", "no", "skip", "quit")


def can_ask(audit: Audit) -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and any(each.answer is None for each in audit.cases)


def ask(audit: Audit, record: Callable[..., Audit]) -> None:
    """The answers given before a quit or Ctrl-C are recorded too."""
    console, cases = make_console(), [each for each in audit.cases if each.answer is None]
    given: dict[str, list[str]] = {each: [] for each in _ANSWERS}
    teaching.print_audit_title(console, audit)
    with suppress(KeyboardInterrupt, EOFError):
        for number, case in enumerate(cases, 1):
            teaching.print_question(console, case, number, len(cases))
            if (answer := _answer()) == "quit":
                break
            given[answer].append(case.quote.ref)
    teaching.print_estimate(console, record(right=given["yes"], wrong=given["no"]))


def _answer() -> str:
    while True:
        typed = input("Does it belong? [y]es, [n]o, [s]kip, [q]uit: ").strip().lower()
        if answer := next((each for each in _ANSWERS if typed in (each, each[0])), None):
            return answer
