"""Proposals, and what was decided on each."""

from collections.abc import Iterable, Sequence, Set

import sqlalchemy as sa

from rifflebox.ledger import beliefs, themes
from rifflebox.ledger.erasure import ERASED
from rifflebox.ledger.masks import WITHHELD
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import Move, ProposalRow, SpanKey
from rifflebox.ledger.tables import commits, placements, proposals, spans
from rifflebox.ledger.transaction import Row, Transaction
from rifflebox.ledger.versions import VERDICT
from rifflebox.schemas.amendments import Amendment
from rifflebox.schemas.base import belief_ref, commit_ref, concept_ref, proposal_ref, theme_ref
from rifflebox.schemas.records import Proposal, ProposalDetail, Span
from rifflebox.schemas.vocabulary import MAKING_A_CONCEPT, Action, Decision, Verdict

MAINTAIN, APPLY, AGE = "maintain", "apply", "age"
ARRANGE, DETECT, LLM = "arrange", "detect", "llm"
OWN_STEPS = (MAINTAIN, APPLY, AGE, ARRANGE, DETECT, LLM, "consolidate")
# What a person refused is proposed again only with this many times the evidence.
NEW_EVIDENCE = 1.5
# Not among them, since what it destroys belongs in the audit log.
RETENTION = "retention"
RESTORE = "restore"
_FIELDS = [name for name in ProposalRow.__dataclass_fields__ if name != "opened"]
_LONGEST_LIST = 500
_UNMERGED = (proposals.c.action == Action.MERGE) & (proposals.c.state == Decision.UNDONE)


def write(tx: Transaction, commit: int, rows: Sequence[ProposalRow]) -> None:
    tx.close(proposals, commit, ({"id": each.id} for each in rows))
    tx.insert(
        proposals,
        (
            {name: getattr(each, name) for name in _FIELDS}
            | {"opened": commit, "moves": [[*move.key, move.source, move.destination] for move in each.moves]}
            | {"amendment": each.amendment and each.amendment.model_dump(mode="json")}
            for each in rows
        ),
    )


def last_id(tx: Transaction) -> int:
    return tx.highest(proposals.c.id)


def last_maintenance(tx: Transaction, step: str = MAINTAIN) -> int:
    """The latest commit of that step of a maintenance run."""
    query = sa.select(commits.c.number).where(tx.owns(commits), commits.c.actor == step)
    return int(tx.scalar(query.order_by(commits.c.number.desc()).limit(1)) or 0)


def last_step(tx: Transaction) -> str | None:
    """Which of maintenance's steps made the latest commit among them."""
    query = sa.select(commits.c.actor).where(tx.owns(commits), commits.c.actor.in_((MAINTAIN, AGE, APPLY)))
    found: str | None = tx.scalar(query.order_by(commits.c.number.desc()).limit(1))
    return found


def by_id(tx: Transaction, number: int) -> ProposalRow | None:
    return next(iter(_rows(tx, proposals.c.id == number)), None)


def applied_by(tx: Transaction, commit: int) -> ProposalRow | None:
    """Leaving out a supersession that only followed from what the commit did."""
    followed = (proposals.c.action == Action.SUPERSEDE) & (proposals.c.decided_by == APPLY)
    found = _rows(
        tx.as_of(commit), (proposals.c.opened == commit) & (proposals.c.state == Decision.APPLIED) & ~followed
    )
    return by_id(tx, found[0].id) if found else None


def in_states(
    tx: Transaction, *states: Decision, limit: int | None = None, but: Sequence[Action] = ()
) -> list[ProposalRow]:
    """The latest first."""
    return _rows(tx, proposals.c.state.in_(states) & proposals.c.action.not_in(but), limit)


def applied_to(tx: Transaction, concept_id: int, after: int) -> list[ProposalRow]:
    """Since that commit, the latest first."""
    touches = (proposals.c.concept_id == concept_id) | (proposals.c.target_id == concept_id)
    found = _rows(tx, touches & (proposals.c.state == Decision.APPLIED) & (proposals.c.opened > after))
    return sorted(found, key=lambda each: -each.opened)


def merges_among(tx: Transaction, concept_ids: Set[int]) -> list[ProposalRow]:
    """Those in force that have one of these on either side, the latest first."""
    applied = _rows(tx, (proposals.c.action == Action.MERGE) & (proposals.c.state == Decision.APPLIED))
    return [each for each in applied if {each.concept_id, each.target_id} & concept_ids]


def of_action(tx: Transaction, *actions: Action) -> list[ProposalRow]:
    """In any state, the latest first."""
    return _rows(tx, proposals.c.action.in_(actions))


def applied_by_people(tx: Transaction, action: Action) -> list[ProposalRow]:
    is_theirs = (proposals.c.state == Decision.APPLIED) & (proposals.c.decided_by != APPLY)
    return _rows(tx, is_theirs & (proposals.c.action == action))


def was_ever_applied(tx: Transaction, number: int) -> bool:
    return tx.has(proposals, proposals.c.id == number, proposals.c.state == Decision.APPLIED)


def unmerged_from(tx: Transaction, survivor: int) -> list[ProposalRow]:
    return _rows(tx, _UNMERGED & (proposals.c.target_id == survivor))


def kept_apart(tx: Transaction) -> set[frozenset[int | None]]:
    """The pairs that a person or the LLM has split, by the ids that they have now."""
    split = proposals.c.action.in_((Action.SPLIT, Action.DRIFTED)) & (proposals.c.state == Decision.APPLIED)
    query = sa.select(*proposals.c["concept_id", "target_id"]).where(tx.in_force(proposals))
    is_deliberate = (proposals.c.decided_by != APPLY) | (proposals.c.author == LLM)
    pairs = tx.rows(query.where((split & is_deliberate) | _UNMERGED))
    now = evidence.survivors(tx, (key for pair in pairs for key in pair))
    return {frozenset(now[key] for key in pair) for pair in pairs if all(now[key] for key in pair)}


def judged(tx: Transaction, action: Action) -> list[ProposalRow]:
    """The LLM's that are in force, the latest first."""
    is_its_own = (proposals.c.author == LLM) & (proposals.c.action == action)
    return _rows(tx, (proposals.c.state == Decision.APPLIED) & is_its_own)


def refused_groups(tx: Transaction) -> list[set[SpanKey]]:
    """The spans of each concept that a person would not have."""
    refused = proposals.c.state.in_((Decision.REJECTED, Decision.UNDONE)) & (proposals.c.action == Action.PROMOTE)
    return [{move.key for move in each.moves} for each in _rows(tx, refused)]


def records(tx: Transaction, rows: Iterable[ProposalRow]) -> list[Proposal]:
    rows = list(rows)
    labels = reads.labels(tx, {key for each in rows for key in (each.concept_id, each.target_id) if key})
    statements = beliefs.statements(tx, {key for each in rows for key in (each.belief_id, each.successor_id) if key})
    titles = themes.titles(tx) if any(each.theme_id or each.target_theme_id for each in rows) else {}
    return [
        Proposal(
            **{name: getattr(each, name) for name in ("action", "state", "spans", "rationale")},
            **{name: getattr(each, name) for name in ("author", "decided_by", "note")},
            id=proposal_ref(each.id),
            label=None if each.amendment else each.label,
            amendment=_amendment(tx, each),
            concept=concept_ref(each.concept_id) if each.concept_id else None,
            target=concept_ref(each.target_id) if each.target_id else None,
            labels={concept_ref(key): labels[key] for key in (each.concept_id, each.target_id) if key in labels}
            | {belief_ref(key): statements[key] for key in (each.belief_id, each.successor_id) if key in statements}
            | {theme_ref(key): titles[key].text for key in (each.theme_id, each.target_theme_id) if key in titles},
            theme=theme_ref(each.theme_id) if each.theme_id else None,
            target_theme=theme_ref(each.target_theme_id) if each.target_theme_id else None,
            belief=belief_ref(each.belief_id) if each.belief_id else None,
            successor=belief_ref(each.successor_id) if each.successor_id else None,
            commit=commit_ref(each.opened),
            example=_example(tx, each) if each.action in MAKING_A_CONCEPT and each.moves else None,
        )
        for each in rows
    ]


def _amendment(tx: Transaction, row: ProposalRow) -> Amendment | None:
    """Its phrase comes from messages that were held or flagged."""
    missing = ERASED if row.label == ERASED else WITHHELD
    phrase = None if tx.withholding or missing == ERASED else row.label
    return row.amendment and row.amendment.with_diff(phrase, missing)


def _example(tx: Transaction, row: ProposalRow) -> Span | None:
    """The latest that may be quoted, and if possible one that is its message's main point."""
    where = _among([move.key for move in row.moves], _LONGEST_LIST) & VERDICT.in_([Verdict.PASS])
    return next(iter(reads.placed_spans(tx, where, spans.c.main.desc(), placements.c.event_id.desc(), limit=1)), None)


def _among(keys: Iterable[SpanKey], latest: int) -> sa.ColumnElement[bool]:
    return sa.tuple_(*placements.c["event_id", "position"]).in_(sorted(keys)[-latest:])


def detail(tx: Transaction, number: int, limit: int | None) -> ProposalDetail | None:
    if not (row := by_id(tx, number)):
        return None
    keys = [move.key for move in row.moves]
    if row.state == Decision.APPLIED:
        keys = [each.key for each in evidence.placements_made_by(tx, row.opened)]
    where = placements.c.concept_id == (row.concept_id or 0)
    if row.belief_id:
        bases = beliefs.bases_of(tx, filter(None, (row.belief_id, row.successor_id)))
        where = placements.c.event_id.in_([key for some in bases.values() for key in some])
    elif keys:
        where = _among(keys, limit or _LONGEST_LIST)
    placed = reads.placed_spans(tx, where, placements.c.event_id.desc(), limit=limit)
    return ProposalDetail(proposal=records(tx, [row])[0], evidence=tuple(placed))


def _rows(tx: Transaction, where: sa.ColumnElement[bool], limit: int | None = None) -> list[ProposalRow]:
    query = sa.select(proposals).where(tx.in_force(proposals), where).order_by(proposals.c.id.desc())
    return list(map(_row, tx.rows(query.limit(limit))))


def _row(row: Row) -> ProposalRow:
    plain = {name: getattr(row, name) for name in (*_FIELDS, "opened") if name not in ("action", "state", "moves")}
    plain["amendment"] = row.amendment and Amendment.model_validate(row.amendment)
    moves = tuple(Move(SpanKey(event_id, position), *ends) for event_id, position, *ends in row.moves)
    return ProposalRow(**plain, action=Action(row.action), state=Decision(row.state), moves=moves)
