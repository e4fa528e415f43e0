"""The notes, watched phrases and names that a scope holds, past ones too. Any of them may repeat a customer's words."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.bookmarks import Bookmark
from rifflebox.ledger.rows import PLAYBOOK_LINE, THEME_TITLE
from rifflebox.ledger.tables import assignments, bookmarks, commits, proposals, texts
from rifflebox.ledger.transaction import Transaction
from rifflebox.ledger.written import Role

Kind = Literal["note", "watch", "name", "ticket", "excerpt"]


class TeamText(NamedTuple):
    kind: Kind
    """An excerpt is a name that was taken from a message. A person typed the others."""
    text: str


_NAMES = texts.c.role.not_in(("reject", "insight"))
_IS_A_MARK = bookmarks.c.kind == Bookmark.MARK
_PLACES: tuple[tuple[Kind, sa.Column[str], sa.ColumnElement[bool]], ...] = (
    ("note", commits.c.note, sa.true()),
    ("note", proposals.c.note, sa.true()),
    ("watch", bookmarks.c.name, bookmarks.c.kind == Bookmark.WATCH),
    ("watch", commits.c.about, commits.c.cause.in_(("watch", "unwatch"))),
    ("name", bookmarks.c.name, _IS_A_MARK),
    ("name", commits.c.about, commits.c.cause.in_(("mark", "unmark"))),
    ("name", proposals.c.label, sa.true()),
    ("ticket", assignments.c.ticket, sa.true()),
    ("name", texts.c.text, _NAMES & texts.c.event_id.is_(None)),
    ("excerpt", texts.c.text, _NAMES & texts.c.event_id.is_not(None)),
)


def every(tx: Transaction, *, but_from: Collection[int] = ()) -> set[TeamText]:
    """Leaving out the excerpts of those events."""
    found = set()
    for kind, column, where in _PLACES:
        query = sa.select(column, texts.c.event_id if kind == "excerpt" else sa.null()).distinct()
        rows = tx.rows(query.where(tx.owns(column.table), where, column.is_not(None)))
        found |= {TeamText(kind, text) for text, event_id in rows if event_id not in but_from}
    return found


def excerpts(tx: Transaction) -> dict[int, set[str]]:
    """By the event that they were taken from."""
    query = sa.select(*texts.c["event_id", "text"]).where(tx.owns(texts), _NAMES, texts.c.event_id.is_not(None))
    found = defaultdict(set)
    for event_id, text in tx.rows(query.distinct()):
        found[event_id].add(text)
    return found


def owners(tx: Transaction, wordings: Collection[TeamText]) -> tuple[set[int], set[int]]:
    """The concepts, and the beliefs, that now have one of these among their words."""
    query = sa.select(*texts.c["role", "owner_id", "text", "event_id"]).where(tx.in_force(texts), _NAMES)
    query = query.where(texts.c.role.not_in(("incident", PLAYBOOK_LINE, THEME_TITLE, Role.INCIDENT, Role.THEME)))
    concepts, beliefs = set[int](), set[int]()
    for row in tx.rows(query) if wordings else ():
        if TeamText("excerpt" if row.event_id else "name", row.text) in wordings:
            (beliefs if row.role in ("subject", "statement") else concepts).add(row.owner_id)
    return concepts, beliefs


def rewrite(tx: Transaction, new: Mapping[TeamText, str]) -> None:
    """In place, so that the past changes too. The chain covers no text."""
    for kind, column, where in _PLACES:
        update = sa.update(column.table).where(tx.owns(column.table), where)
        for old in (each for each in new if each.kind == kind):
            tx.connection.execute(update.where(column == old.text).values({column: new[old]}))
    for row in tx.rows(sa.select(bookmarks).where(tx.owns(bookmarks), _IS_A_MARK)):
        if row.body["name"] != row.name:
            own = bookmarks.update().where(tx.owns(bookmarks), _IS_A_MARK, bookmarks.c.opened == row.opened)
            tx.connection.execute(own.values(body=row.body | {"name": row.name}))
