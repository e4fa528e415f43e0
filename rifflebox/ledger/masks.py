"""Quarantined words are blanked in the query itself, so no way of reading them has to remember to."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.visitors import replacement_traverse

from rifflebox.ledger.tables import events, texts, verdicts
from rifflebox.schemas.vocabulary import Verdict

WITHHELD = "[withheld]"


def _is_held(event: sa.FromClause) -> sa.ColumnElement[bool]:
    latest = verdicts.alias()
    its_own = (latest.c.scope == event.c.scope, latest.c.event_id == event.c.id, latest.c.closed.is_(None))
    verdict = sa.select(latest.c.verdict).where(*its_own).correlate(event).scalar_subquery()
    return sa.func.coalesce(verdict, event.c.verdict) == Verdict.QUARANTINE


def is_readable() -> sa.ColumnElement[bool]:
    """For a search of events, which would otherwise tell what a held one says."""
    return ~_is_held(events)


def _blanks() -> dict[Any, sa.ColumnElement[Any]]:
    quoted = events.alias("quoted")
    quotes_one = sa.exists().where(quoted.c.scope == texts.c.scope, quoted.c.id == texts.c.event_id, _is_held(quoted))
    written = {"text": "", "subject": "", "sender_id": "", "segments": "{}", "notes": "[]"}
    cases = [(events.c[name], _is_held(events), blank) for name, blank in written.items()]
    return {
        column: sa.case((when, sa.literal_column(f"'{blank}'", column.type)), else_=column)
        for column, when, blank in [*cases, (texts.c.text, quotes_one.correlate(texts), WITHHELD)]
    }


_BLANKS = _blanks()


def without_held_words(query: sa.Select[*tuple[Any, ...]]) -> sa.Select[*tuple[Any, ...]]:
    """The same rows and columns. All that the sender of a message which is quarantined now wrote is empty."""
    replaced = []

    def blank(element: Any, **_: Any) -> Any:
        if not (isinstance(element, sa.Column) and element in _BLANKS):
            return None
        replaced.append(element)
        return _BLANKS[element]

    columns = [
        blank(each).label(each.name) if each in _BLANKS else replacement_traverse(each, {}, blank)
        for each in query.selected_columns
    ]
    return query.with_only_columns(*columns, maintain_column_froms=True) if replaced else query
