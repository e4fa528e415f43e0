"""People's commands, and how one is struck in the middle of its transaction."""

import os
from typing import NamedTuple

import sqlalchemy as sa

from tests.soak.traffic import DOUBTFUL, author_of

_MOST_WRITES = 16


class Decision(NamedTuple):
    round: int
    step: tuple
    arguments: list
    code: int
    """The command's exit code."""

    @property
    def note(self):
        return self.arguments[-1]


def arguments_for(step, number, concepts):
    """Each has a note of its own, by which the log knows it."""
    one, other = (concepts[(step.pick // 100 + each) % len(concepts)] for each in range(2))
    choices = {
        "rollback": [["rollback", "--source", DOUBTFUL[(number - 1) % 2], "--yes"]],
        "erasure": [["erase", "--author", author_of(number - 1), "--yes"]],
        "curation": [
            ["concepts", "rename", one, f"Named in round {number}"],
            ["concepts", "merge", one, other],
            ["concepts", "archive", one],
        ],
    }[step.target]
    return [*choices[step.pick % len(choices)], "--note", f"{step.target} {number}"]


def signal_itself(number, pick):
    """For a Command's `first`. It strikes after one of the writes, or if they are fewer, just after the commit."""
    left, is_decided = pick // 3 % _MOST_WRITES + 1, False

    def strike():
        nonlocal left
        left = float("inf")
        os.kill(os.getpid(), number)

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def count_writes(_connection, _cursor, statement, _values, context, _many):
        nonlocal left, is_decided
        left -= context.is_crud
        is_decided |= statement.startswith("INSERT INTO commits")
        if not left:
            strike()

    @sa.event.listens_for(sa.Pool, "checkin")
    def after_the_commit(*_):
        if is_decided and left <= _MOST_WRITES:
            strike()
