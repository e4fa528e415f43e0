"""Support fades by a half-life for each kind, on the scope's own clock. This reads the ledger and does not write it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from rifflebox.ledger import ages, evidence, proposals
from rifflebox.ledger.rows import ConceptRow, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Action, Decision, State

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


def ages_of(tx: Transaction, concepts: Iterable[ConceptRow], policy: Policy, now: datetime | None) -> dict[int, Age]:
    by_id = {each.id: each for each in concepts}
    heard = ages.last_heard(tx, (key for key, each in by_id.items() if each.last_seen))
    found = {}
    for key, concept in by_id.items():
        half_life = policy.half_life_days.of(concept.kind)
        left = sorted(0.5 ** ((days_between(said, now) or 0) / half_life) for said in heard.get(key) or [None])
        days, weight = days_between(concept.last_seen, now), concept.support * sum(left) / len(left)
        silent = (days or 0) / half_life
        is_stale = silent >= _STALE or (silent >= _MAY_BE_STALE and weight < policy.concepts.voices_to_add)
        found[key] = Age(days, round(weight, 1), silent, is_stale)
    return found


def turning(tx: Transaction, policy: Policy) -> tuple[dict[int, bool], list[ProposalRow]]:
    """The concepts that become stale or cease to be, and the archive proposals that are due or no longer are."""
    if not (now := ages.scope_time(tx)):
        return {}, []
    shortest = timedelta(days=_MAY_BE_STALE * min(policy.half_life_days.model_dump().values()))
    quiet = evidence.live_concepts(tx, evidence.quiet_ids(tx, now - shortest))
    aged = ages_of(tx, quiet.values(), policy, now)
    turned = {key: age.is_stale for key, age in aged.items() if age.is_stale != (quiet[key].state == State.STALE)}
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
