"""Themes, the concepts that are filed under each, and the messages that each one counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

import sqlalchemy as sa

from rifflebox.ledger import written
from rifflebox.ledger.queries.evidence import PLACED_SPANS
from rifflebox.ledger.rows import BY_A_PERSON, THEME_TITLE, Filing, Phrase, ThemeRow
from rifflebox.ledger.tables import events, filings, placements, spans, statuses, texts, themes
from rifflebox.ledger.transaction import Query, Transaction, same
from rifflebox.ledger.versions import VERDICT, with_status
from rifflebox.schemas.vocabulary import Status, Verdict

# A span with no concept is counted in the theme of its nearest one, from this fit. An aside needs more.
LEAST_FIT: Mapping[bool, float] = {True: 0.4, False: 0.6}
_IS_NEAR = (placements.c.score >= sa.case((spans.c.main, LEAST_FIT[True]), else_=LEAST_FIT[False])) & (
    placements.c.rule != BY_A_PERSON
)
FILED_AS = sa.func.coalesce(placements.c.concept_id, sa.case((_IS_NEAR, placements.c.nearest_id)))
"""The concept whose theme a span is in. It is for a query on `PLACED_SPANS`."""


def rows(tx: Transaction) -> dict[int, ThemeRow]:
    query = sa.select(*themes.c[ThemeRow._fields]).where(tx.in_force(themes)).order_by(themes.c.id)
    return {row.id: ThemeRow(*row) for row in tx.rows(query)}


def last_id(tx: Transaction) -> int:
    return tx.highest(themes.c.id)


def survivor(known: Mapping[int, ThemeRow], key: int) -> int:
    while into := known[key].merged_into:
        key = into
    return key


def filed(tx: Transaction, concept_ids: Iterable[int] | None = None) -> dict[int, Filing]:
    """A concept that has ended stays filed, since spans may still name it as their nearest."""
    query = sa.select(filings.c.concept_id, *filings.c[Filing._fields]).where(tx.in_force(filings))
    found = tx.rows(query) if concept_ids is None else tx.rows_among(query, filings.c.concept_id, concept_ids)
    return {key: Filing(*rest) for key, *rest in found}


def has_a_pin(tx: Transaction, key: int) -> bool:
    """Whether a person has filed a concept under it."""
    query = sa.select(filings.c.concept_id).where(tx.in_force(filings), filings.c.theme_id == key, filings.c.pinned)
    return tx.scalar(query.limit(1)) is not None


def filed_again(tx: Transaction, commit: int, concept_ids: Iterable[int]) -> dict[int, Filing]:
    """For those that have no theme now: the one that they had at that commit, or its survivor."""
    known, then = rows(tx), filed(tx.as_of(commit), concept_ids)
    now = filed(tx, then)
    return {key: it._replace(theme_id=survivor(known, it.theme_id)) for key, it in then.items() if key not in now}


def titles_without(tx: Transaction, event_ids: Set[int]) -> dict[int, list[Phrase]]:
    """For each theme that took a title from one of these events, its other titles."""
    found = defaultdict[int, list[Phrase]](list)
    for key, *phrase in tx.rows(_titles(tx).order_by(texts.c.position)) if event_ids else ():
        found[key].append(Phrase(*phrase))
    kept = {key: [each for each in own if each.event_id not in event_ids] for key, own in found.items()}
    return {key: own for key, own in kept.items() if own != found[key]}


def titles(tx: Transaction) -> dict[int, Phrase]:
    """The one that a person gave, or else a model's, or else the best from a message that stands and may be quoted."""
    query = _titles(tx).order_by(texts.c.position.desc())
    taken = query.select_from(with_status(tx).join(texts, same(events, texts, "id=event_id")))
    taken = taken.where(statuses.c.status.in_((Status.ATTACHED, Status.RESIDUAL)), VERDICT.in_([Verdict.PASS.value]))
    own = {key: Phrase(*rest) for key, *rest in (*tx.rows(taken), *tx.rows(query.where(texts.c.event_id.is_(None))))}
    return own | {key: Phrase(it.text, it.event_id) for key, it in written.titles(tx, written.Role.THEME).items()}


def past_titles(tx: Transaction) -> list[tuple[int, str]]:
    """Each theme with each title that it has had, or had in reserve. The latest and best come last."""
    is_written = (texts.c.role == written.Role.THEME) & (texts.c.position == 0)
    query = sa.select(*texts.c["owner_id", "text"]).where(tx.owns(texts), (texts.c.role == THEME_TITLE) | is_written)
    order = texts.c.position == 0, texts.c.opened, texts.c.position.desc()
    return [(key, text) for key, text in tx.rows(query.order_by(*order))]


def members(tx: Transaction) -> sa.Select[int, int]:
    """An event and a theme, for each span that is in one."""
    joined = PLACED_SPANS.join(filings, same(placements, filings) & (filings.c.concept_id == FILED_AS))
    query = sa.select(placements.c.event_id, filings.c.theme_id).select_from(joined).correlate(None)
    return query.where(tx.in_force(placements), tx.in_force(filings))


def of_events(tx: Transaction, event_ids: Iterable[int]) -> dict[int, list[int]]:
    """The main span's comes first."""
    found: dict[int, dict[int, None]] = {}
    listed = tx.rows_among(members(tx).add_columns(spans.c.main), placements.c.event_id, event_ids)
    for event_id, theme_id, _ in sorted(listed, key=lambda row: (not row.main, row.theme_id)):
        found.setdefault(event_id, {})[theme_id] = None
    return {key: list(own) for key, own in found.items()}


def _titles(tx: Transaction) -> Query:
    return sa.select(texts.c.owner_id, *texts.c[Phrase._fields]).where(tx.in_force(texts), texts.c.role == THEME_TITLE)
