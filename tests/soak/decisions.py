"""People's commands, and how one is struck in the middle of its transaction."""

import os
from typing import NamedTuple

import sqlalchemy as sa

from tests.soak.traffic import DOUBTFUL, author_of

_FIRST_WRITES = 12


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
    """For a Command's `first`. Half strike after one of the first writes, and the others just after the commit."""
    chosen, writes, is_decided, has_struck = pick // 3 % (2 * _FIRST_WRITES) + 1, 0, False, False

    def strike_if(is_time):
        nonlocal has_struck
        if is_time and not has_struck:
            has_struck = True
            os.kill(os.getpid(), number)

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def after_a_statement(_connection, _cursor, statement, _values, context, _many):
        nonlocal writes, is_decided
        writes += context.is_crud
        is_decided |= statement.startswith("INSERT INTO commits")
        strike_if(writes == chosen <= _FIRST_WRITES)

    sa.event.listen(sa.Pool, "checkin", lambda *_: strike_if(is_decided))
