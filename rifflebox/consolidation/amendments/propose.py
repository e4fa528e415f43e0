"""Maintenance's look at the policy. This reads the ledger and does not write it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from rifflebox.consolidation.amendments import phrases, settings
from rifflebox.consolidation.amendments.rehearsal import rehearsed
from rifflebox.consolidation.amendments.upkeep import subject
from rifflebox.detectors.injection.screen import Screen, classifier_in_force
from rifflebox.ledger import commits, proposals
from rifflebox.ledger.rows import ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.amendments import Amendment
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Action, Decision

_DECIDED = (Decision.APPLIED, Decision.REJECTED, Decision.UNDONE)


def amendments(tx: Transaction, model: str, last_id: int) -> Iterator[ProposalRow]:
    """New proposals, open ones whose evidence has changed, and those that are no longer due, as outdated."""
    policy, earlier = commits.stored_policy(tx) or Policy(), proposals.of_action(tx, Action.AMEND)
    screen = Screen(policy.screening, classifier_in_force(tx), policy.model or model)
    waiting, numbers = {subject(each): each for each in earlier if each.state == Decision.OPEN}, count(last_id + 1)
    for found in (
        *phrases.rules(tx, policy.screening),
        *phrases.allowances(tx, screen),
        *settings.of_sources(tx, policy),
        *settings.of_granularity(tx, policy),
        *settings.of_relations(tx, policy),
    ):
        same = waiting.get(subject(found))
        if same and same.spans == found.spans:
            del waiting[subject(found)]
        elif not same and any(_answers(each, found) for each in earlier):
            continue
        elif found.amendment and (tried := rehearsed(tx, found.amendment, found.label, policy, screen)):
            waiting.pop(subject(found), None)
            yield replace(found, id=same.id if same else next(numbers), amendment=tried)
    yield from (replace(each, state=Decision.OUTDATED) for each in waiting.values())


def _answers(old: ProposalRow, new: ProposalRow) -> bool:
    """An admin has decided the same matter, and its evidence has not grown by half since."""
    if old.state not in _DECIDED or new.spans >= proposals.NEW_EVIDENCE * old.spans:
        return False
    return subject(old) == subject(new) or bool(
        old.amendment and new.amendment and _overlap(old.amendment, new.amendment)
    )


def _overlap(old: Amendment, new: Amendment) -> bool:
    """Other words of the same messages are the same matter. So is a block of a source that was just demoted."""
    return old.name == new.name and not set(old.evidence).isdisjoint(new.evidence)
