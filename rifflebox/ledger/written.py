"""The titles that a model wrote. Each lies over a title in customers' words, which shows again when it lapses."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from rifflebox.ledger.masks import is_readable
from rifflebox.ledger.rows import THEME_TITLE, ConceptRow
from rifflebox.ledger.tables import commits, events, producers, spans, statuses, texts, title_bases
from rifflebox.ledger.transaction import Query, Transaction, built_once, same
from rifflebox.ledger.versions import VERDICT, with_status
from rifflebox.schemas.vocabulary import State, Status, Verdict

# Far past the change at which it is written again, so this happens only when no model answers.
_OUTGROWN = 4


class Role(StrEnum):
    """In `texts`, where a title has position 0 and its description 1."""

    CONCEPT = "written-concept"
    THEME = "written-theme"
    INCIDENT = "written-incident"


_NAMED_AS = {Role.CONCEPT: "label", Role.THEME: THEME_TITLE, Role.INCIDENT: "incident"}


class Title(NamedTuple):
    text: str
    description: str | None
    event_id: int
    """One of those that it was written from."""


class Writing(NamedTuple):
    """One try at a title. It is kept even if its reply was refused, so that it is not paid for again."""

    messages: int
    """How many its owner had."""
    own: frozenset[int]
    """Those of them that the model was shown."""
    producer: str | None


class NewTitle(NamedTuple):
    role: Role
    owner_id: int
    writing: Writing
    shown: Collection[int]
    """With its siblings' messages."""
    text: str
    description: str
    """Either is empty if it was refused."""


def titles(tx: Transaction, role: Role, ids: Iterable[int] | None = None) -> dict[int, Title]:
    """Those that show, so none that a person has named. One that was cut from a statement is among them."""
    query, wanted = _unnamed(tx, role), None if ids is None else list(ids)
    stated, rows = (
        tx.rows(each) if wanted is None else tx.rows_among(each, texts.c.owner_id, wanted)
        for each in (_cut_from_statements(tx, role), query.where(~_saw_what_is_held()) if tx.withholding else query)
    )
    said = {(key, at): text for key, at, text, _ in rows if text}
    found = {key: Title(text, None, source) for key, text, source in stated}
    return found | {key: Title(text, said.get((key, 1)), source) for key, at, text, source in rows if text and not at}


def fields(title: Title | None) -> dict[str, Any]:
    """As records have them."""
    return {"written": bool(title), "description": title and title.description}


def turning_points(tx: Transaction, role: Role, owner_id: int) -> set[int]:
    """The commits that wrote its title, or ended one."""
    query = sa.select(*texts.c["opened", "closed"]).where(tx.owns(texts), texts.c.role == role)
    rows = tx.rows(query.where(texts.c.owner_id == owner_id, texts.c.text != ""))
    return {number for row in rows for number in row if number and number <= (tx.known_at or number)}


def written_by(tx: Transaction, role: Role, commit: int) -> dict[int, Title]:
    query = sa.select(texts.c.owner_id).where(tx.owns(texts), texts.c.role == role, texts.c.opened == commit)
    query = query.where(texts.c.text != "")
    return titles(tx.as_of(commit), role, (key for (key,) in tx.rows(query)))


def ended_by(tx: Transaction, commit: int) -> int:
    """How many titles it ended that showed until then."""
    query = sa.select(*texts.c["role", "owner_id"]).where(tx.owns(texts), texts.c.closed == commit)
    ended = tx.rows(query.where(texts.c.role.in_(list(Role)), texts.c.position == 0, texts.c.text != ""))
    return sum(len(titles(tx.as_of(commit - 1), Role(role), [key])) for role, key in ended)


def writings(tx: Transaction, role: Role) -> dict[int, Writing]:
    query = sa.select(*title_bases.c["owner_id", "event_id"]).where(tx.in_force(title_bases), title_bases.c.own)
    own = defaultdict(set)
    for key, event_id in tx.rows(query.where(title_bases.c.role == role)):
        own[key].add(event_id)
    made = texts.join(commits, same(texts, commits, "opened=number"))
    made = made.join(producers, same(commits, producers, "producer=id"))
    query = _sizes(tx, role).add_columns(producers.c.body).select_from(made)
    return {key: Writing(int(size), frozenset(own[key]), body.get("llm")) for key, size, body in tx.rows(query)}


def write(tx: Transaction, commit: int, new: Sequence[NewTitle]) -> None:
    _close(tx, commit, [(each.role, each.owner_id) for each in new])
    for role, key, writing, shown, *said in new:
        owner = {"role": role, "owner_id": key, "opened": commit}
        source = {"event_id": min(writing.own), "weight": writing.messages}
        tx.insert(texts, (owner | source | {"position": at, "text": text} for at, text in enumerate(said)))
        tx.insert(title_bases, (owner | {"event_id": each, "own": each in writing.own} for each in shown))


def lapse(tx: Transaction, commit: int, event_ids: Iterable[int], revised: Mapping[int, ConceptRow]) -> None:
    """End the titles that were written from any of these events, and those that their concepts have outgrown."""
    query = sa.select(*title_bases.c["role", "owner_id"]).where(tx.in_force(title_bases))
    ending = {(role, key) for role, key in tx.rows_among(query, title_bases.c.event_id, event_ids)}
    free = (key for key, each in revised.items() if not each.pinned and each.state != State.MERGED)
    for key, size in tx.rows_among(_sizes(tx, Role.CONCEPT), texts.c.owner_id, free):
        if not size / _OUTGROWN < revised[key].messages < size * _OUTGROWN:
            ending.add((Role.CONCEPT, key))
    _close(tx, commit, ending)


def destroy(tx: Transaction, event_ids: Iterable[int]) -> None:
    """The words of every title, past ones too, that was written from any of these."""
    key = ("role", "owner_id", "opened")
    query = sa.select(*title_bases.c[key]).where(tx.owns(title_bases)).distinct()
    for row in tx.rows_among(query, title_bases.c.event_id, event_ids):
        own = (texts.c[name] == value for name, value in zip(key, row, strict=True))
        tx.connection.execute(texts.update().where(tx.owns(texts), *own).values(text=""))


def _close(tx: Transaction, commit: int, owners: Collection[tuple[str, int]]) -> None:
    for table in (texts, title_bases):
        tx.close(table, commit, ({"role": role, "owner_id": key} for role, key in owners))


@built_once
def _sizes(tx: Transaction, role: Role) -> Query:
    query = sa.select(*texts.c["owner_id", "weight"])
    return query.where(tx.in_force(texts), texts.c.role == role, texts.c.position == 0)


@built_once
def _unnamed(tx: Transaction, role: Role) -> Query:
    query = sa.select(*texts.c["owner_id", "position", "text", "event_id"])
    given = sa.select(texts.c.owner_id).where(tx.in_force(texts), texts.c.event_id.is_(None)).correlate(None)
    query = query.where(tx.in_force(texts), texts.c.role == role)
    return query.where(texts.c.owner_id.not_in(given.where(texts.c.role == _NAMED_AS[role])))


@built_once
def _cut_from_statements(tx: Transaction, role: Role) -> Query:
    """The titles from messages that the LLM read, whose words are its own and not their authors'."""
    is_stated = sa.exists().where(same(spans, texts, "event_id"), spans.c.statement.is_not(None)).correlate(texts)
    query = sa.select(*texts.c["owner_id", "text", "event_id"])
    query = query.where(tx.in_force(texts), texts.c.role == _NAMED_AS[role], texts.c.position == 0, is_stated)
    stands = statuses.c.status.in_((Status.ATTACHED, Status.RESIDUAL)) & VERDICT.in_([Verdict.PASS.value])
    source = sa.exists().select_from(with_status(tx)).where(same(events, texts, "id=event_id"), stands).correlate(texts)
    return query if role == Role.CONCEPT else query.where(source)  # a concept's label goes with its message


def _saw_what_is_held() -> sa.ColumnElement[bool]:
    """For a view of the past, in which such a title has not lapsed yet."""
    shown = sa.exists().select_from(title_bases.join(events, same(title_bases, events, "event_id=id")))
    return shown.where(same(title_bases, texts, "role", "owner_id", "opened"), ~is_readable()).correlate(texts)
