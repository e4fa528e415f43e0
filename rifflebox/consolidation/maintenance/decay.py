"""Support fades by a half-life for each kind, on the scope's own clock. This reads the ledger and does not write it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from rifflebox.consolidation.states import state_by_support
from rifflebox.ledger import proposals
from rifflebox.ledger.queries import evidence, reads, selection
from rifflebox.ledger.rows import ConceptRow, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Concept
from rifflebox.schemas.vocabulary import Action, Decision, Kind, State

# In half-lives of silence. Between the first two, a concept is stale if too little of its support is left to start one.
_MAY_BE_STALE, _STALE, _TO_ARCHIVE = 1, 2, 3


class Age(NamedTuple):
    days: float | None
    """Since its last message. None when its messages have no time, and then it never fades."""
    weight: float
    half_lives: float
    is_stale: bool


def days_between(earlier: datetime | None, later: datetime | None) -> float | None:
    return round(max(0.0, (later - earlier) / timedelta(days=1)), 1) if earlier and later else None


def age_of(heard: Sequence[datetime | None], support: int, kind: Kind, policy: Policy, now: datetime | None) -> Age:
    """`heard` is when each voice last spoke."""
    half_life = policy.half_life_days.of(kind)
    left = sorted(0.5 ** ((days_between(said, now) or 0) / half_life) for said in heard or [None])
    days, weight = days_between(max(filter(None, heard), default=None), now), support * sum(left) / len(left)
    silent = (days or 0) / half_life
    is_stale = silent >= _STALE or (silent >= _MAY_BE_STALE and weight < policy.concepts.voices_to_add)
    return Age(days, round(weight, 1), silent, is_stale)


def ages_of(tx: Transaction, concepts: Iterable[ConceptRow], policy: Policy, now: datetime | None) -> dict[int, Age]:
    by_id = {each.id: each for each in concepts}
    heard = evidence.last_heard(tx, (key for key, each in by_id.items() if each.last_seen))
    return {key: age_of(heard.get(key, ()), each.support, each.kind, policy, now) for key, each in by_id.items()}


def aged_concepts(tx: Transaction, policy: Policy, ids: Sequence[int] | None = None) -> list[Concept]:
    """The best supported first. At a valid time, only those raised by then, with the counts and state of then."""
    rows = evidence.live_concepts(tx, ids) if tx.valid_at else evidence.any_concepts(tx, ids)
    aged, found = ages_of(tx, (each for each in rows.values() if each.is_live), policy, selection.now(tx)), []
    for record in reads.all_concepts(tx, ids):
        if age := aged.get(key := ref_number(record.id)):
            then = _as_it_was(rows[key], age, policy) if tx.valid_at else {}
            found.append(record.model_copy(update={"age_days": age.days, "weight": age.weight} | then))
        elif not tx.valid_at:
            found.append(record)
    return sorted(found, key=lambda each: (-each.support, ref_number(each.id)))


def _as_it_was(concept: ConceptRow, age: Age, policy: Policy) -> dict[str, Any]:
    state = State.STALE if age.is_stale else state_by_support(concept, policy.concepts)
    counts = ("support", "messages", "voices", "in_favour", "against", "first_seen", "last_seen")
    is_archived = concept.dormant and age.half_lives >= _TO_ARCHIVE
    return {name: getattr(concept, name) for name in counts} | {"state": State.ARCHIVED if is_archived else state}


def turning(tx: Transaction, policy: Policy) -> tuple[dict[int, bool], list[ProposalRow]]:
    """The concepts that become stale or cease to be, and the archive proposals that are due or no longer are."""
    if not (now := selection.now(tx)):
        return {}, []
    shortest = timedelta(days=_MAY_BE_STALE * min(policy.half_life_days.model_dump().values()))
    quiet = evidence.live_concepts(tx, evidence.quiet_ids(tx, now - shortest))
    aged = ages_of(tx, quiet.values(), policy, now)
    turned = {key: age.is_stale for key, age in aged.items() if age.is_stale != (quiet[key].state == State.STALE)}
    turned = {key: it for key, it in turned.items() if not quiet[key].dormant}  # only a message or a person ends that
    return turned, list(_archiving(tx, quiet, aged))


def _archiving(tx: Transaction, quiet: Mapping[int, ConceptRow], aged: Mapping[int, Age]) -> Iterator[ProposalRow]:
    """What a person refused is proposed again only if it has been raised since and fallen quiet once more."""
    due = {
        key: age
        for key, age in aged.items()
        if age.half_lives >= _TO_ARCHIVE and not (quiet[key].dormant or quiet[key].pinned) and quiet[key].seed is None
    }
    for each in proposals.of_action(tx, Action.ARCHIVE):
        key = each.concept_id or 0
        if each.state == Decision.OPEN and key not in due:
            yield replace(each, state=Decision.OUTDATED)
        elif each.state == Decision.OPEN:
            del due[key]
        elif each.state in (Decision.REJECTED, Decision.UNDONE) and key in due:
            then = evidence.any_concepts(tx.as_of(each.opened), [key])[key]
            if then.last_seen == quiet[key].last_seen:
                del due[key]
    for number, (key, age) in enumerate(due.items(), proposals.last_id(tx) + 1):
        why = f"Nobody has raised it for {age.days:,.0f} days. It keeps its evidence, and returns if anyone does."
        yield ProposalRow(Action.ARCHIVE, why, key, spans=quiet[key].spans, id=number)
