"""Changes to a source, the granularity or a relation type, from what people keep doing by hand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from rifflebox.ledger import decisions, relations, sources
from rifflebox.ledger.rows import ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.amendments import Amendment, Setting
from rifflebox.schemas.base import commit_ref, event_ref, proposal_ref
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Action, RelationType, Tier
from rifflebox.text.prose import counted, listed

SHOWN = 20
_FEWEST_REFUSED, _FEWEST_DECISIONS = 10, 5
# People both split and merge at any granularity, so one must far outnumber the other.
_OUTNUMBERS, _STEP, _COARSEST, _FINEST = 3, 1.5, 0.1, 10.0
# Beliefs and drift rest on the other two.
_RETIRABLE = (RelationType.REFINES, RelationType.CAUSES, RelationType.PART_OF)


def of_sources(tx: Transaction, policy: Policy) -> Iterator[ProposalRow]:
    """Most of its voices must be refused too, or one flood would be enough to have an honest source shut."""
    refused = defaultdict(list)
    for each in decisions.refusals(tx):
        refused[each.source].append(each)
    for source in sorted(refused.keys() - sources.blocked(tx)) if refused else ():
        some, opened_again = refused[source], decisions.last_unblocked(tx, source)
        if sum(each.commit > opened_again for each in some) < _FEWEST_REFUSED:
            continue
        (messages, voices), theirs = decisions.size_of(tx, source), len({each.voice for each in some})
        if 2 * len(some) > messages and 2 * theirs > voices:
            where = listed([commit_ref(it) for it in sorted({each.commit for each in some})[::-1]], _FEWEST_DECISIONS)
            why = (
                f"People kept out or rolled back {len(some):,} of its {messages:,} messages, "
                f"from {theirs:,} of its {counted(voices, 'voice')}, in {where}."
            )
            amendment = Amendment(setting=Setting.BLOCK, name=source)
            if (tier := policy.source(source).tier) != Tier.ANONYMOUS:
                amendment = Amendment(setting=Setting.TIER, name=source, before=tier, after=Tier.ANONYMOUS)
            yield _proposal(amendment, why, (event_ref(each.event_id) for each in some))


def of_granularity(tx: Transaction, policy: Policy) -> Iterator[ProposalRow]:
    since, before = partial(decisions.granularity_set_by, tx), policy.concepts.granularity
    splits, merges = (decisions.own_proposals(tx, action, since) for action in (Action.SPLIT, Action.MERGE))
    for more, fewer, step in ((splits, merges, _STEP), (merges, splits, 1 / _STEP)):
        after = min(max(round(before * step, 2), _COARSEST), _FINEST)
        if len(more) >= max(_FEWEST_DECISIONS, _OUTNUMBERS * len(fewer)) and after != before:
            why = (
                f"At this granularity, people made {counted(len(splits), 'split')} and {counted(len(merges), 'merge')}."
            )
            amendment = Amendment(setting=Setting.GRANULARITY, before=before, after=after)
            yield _proposal(amendment, why, map(proposal_ref, more))


def of_relations(tx: Transaction, policy: Policy) -> Iterator[ProposalRow]:
    for type in (each for each in _RETIRABLE if policy.relations.bases(each)):
        standing, removals = decisions.relations_made(tx, type)
        if len(removals) < max(_FEWEST_DECISIONS, _OUTNUMBERS * standing):
            continue
        if relations.most_voices(tx, type) < policy.concepts.voices_to_add:
            why = (
                f"People removed {len(removals):,} of the {len(removals) + standing:,} such relations that they made, "
                f"and customers state none about one concept with {policy.concepts.voices_to_add} voices."
            )
            amendment = Amendment(setting=Setting.RELATION, name=type, before=policy.relations.bases(type), after=())
            yield _proposal(amendment, why, map(commit_ref, removals))


def _proposal(amendment: Amendment, why: str, evidence: Iterable[str]) -> ProposalRow:
    refs = tuple(evidence)[::-1]
    return ProposalRow(
        Action.AMEND, why, spans=len(refs), amendment=amendment.model_copy(update={"evidence": refs[:SHOWN]})
    )
