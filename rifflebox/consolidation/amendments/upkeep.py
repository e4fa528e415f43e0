"""Keeping amendments true as the policy and their evidence change."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rifflebox.consolidation.amendments import phrases, settings
from rifflebox.ledger import commits, erasure, proposals, sources, versions
from rifflebox.ledger.rows import ProposalRow, Version
from rifflebox.ledger.team_texts import TeamText
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.amendments import ON_A_PHRASE, Amendment, Setting, Value
from rifflebox.schemas.base import commit_ref, proposal_ref, ref_number
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Action, Decision, Status

_FINDERS = {
    Setting.BLOCK: settings.of_sources,
    Setting.TIER: settings.of_sources,
    Setting.GRANULARITY: settings.of_granularity,
    Setting.RELATION: settings.of_relations,
}


def subject(row: ProposalRow) -> object:
    return (it := row.amendment) and (it.setting, it.name, it.before, it.after, row.label)


def value_now(tx: Transaction, amendment: Amendment, phrase: str | None, policy: Policy) -> Value | None:
    is_a_block = amendment.setting == Setting.BLOCK
    return amendment.name in sources.blocked(tx) if is_a_block else amendment.value_in(policy, phrase)


def is_due(tx: Transaction, row: ProposalRow, policy: Policy) -> bool:
    """Its setting is as it was, and its evidence still stands."""
    if not (it := row.amendment) or row.label == erasure.ERASED or value_now(tx, it, row.label, policy) != it.before:
        return False
    if it.setting not in ON_A_PHRASE:
        return subject(row) in map(subject, _FINDERS[it.setting](tx, policy))
    standing = (each for each in _messages(tx, it) if phrases.is_evidence(each, it.setting) and each.text)
    if phrases.voices(standing) < phrases.FEWEST_VOICES:
        return False
    return it.setting == Setting.RULE or not phrases.is_like_a_held_message(tx, row.label or "")


def keep_true(tx: Transaction, commit: int, *, touches_messages: bool = True) -> None:
    """As the end of a commit. An allowed phrase weakens screening, so it leaves the policy when its evidence falls."""
    rows = [(row, it) for row, it in _amendments(tx) if row.opened != commit]
    rows = [(row, it) for row, it in rows if touches_messages or it.setting == Setting.GRANULARITY]
    if not rows:
        return
    old = new = commits.stored_policy(tx) or Policy()
    ended = [row for row, _ in rows if row.state == Decision.OPEN and not is_due(tx, row, old)]
    for row, it in rows:
        if (row.state, it.setting) == (Decision.APPLIED, Setting.ALLOW) and _has_fallen(tx, it):
            new = it.reversed().made_in(new, row.label)
            ended.append(replace(row, note=f"It left the policy in {commit_ref(commit)}, when its evidence fell."))
    proposals.write(tx, commit, [replace(each, state=Decision.OUTDATED) for each in ended])
    if new != old:
        commits.write_policy(tx, commit, new)


def strike_out(tx: Transaction, reworded: Mapping[TeamText, str], signature: commits.Signature) -> None:
    """A phrase that is about to lose words leaves the policy, as a commit, and every earlier policy too."""
    for row, it in _amendments(tx) if reworded else ():
        if row.label and TeamText("name", row.label) in reworded:
            policy = commits.stored_policy(tx) or Policy()
            about = f"{proposal_ref(row.id)} has lost its phrase"
            with commits.committing(tx, commits.head(tx), signature._replace(about=about), {}) as number:
                ended = replace(row, state=Decision.OUTDATED)
                if (new := it.reversed().made_in(policy, row.label)) != policy:
                    ended = replace(ended, note=f"It left the policy in {commit_ref(number)}, with its phrase.")
                    commits.write_policy(tx, number, new)
                proposals.write(tx, number, [ended])
            erasure.destroy_phrase(tx, it, row.label)
            erasure.destroy_label(tx, row.id)


def forget_phrases(tx: Transaction) -> None:
    """Those that no policy ever had go with the last of their messages, also when retention erases it."""
    for row, it in _amendments(tx):
        is_unused = row.label not in (None, erasure.ERASED) and not proposals.was_ever_applied(tx, row.id)
        if is_unused and all(each.status == Status.ERASED for each in _messages(tx, it)):
            erasure.destroy_label(tx, row.id)


def phrases_in_force(tx: Transaction) -> set[int]:
    """The accepted proposals whose rule or allowed phrase the policy has."""
    rows = [(row, it) for row, it in _amendments(tx) if row.state == Decision.APPLIED and it.setting in ON_A_PHRASE]
    policy = commits.stored_policy(tx) if rows else None
    return {row.id for row, it in rows if policy and it.value_in(policy, row.label)}


def lacking(tx: Transaction, given: Policy) -> list[ProposalRow]:
    """The accepted amendments in force that another policy would take back, the earliest first."""
    applied = sorted(
        (pair for pair in _amendments(tx) if pair[0].state == Decision.APPLIED), key=lambda it: it[0].opened
    )
    stored, in_force, found = commits.stored_policy(tx) if applied else None, [], []
    for row, it in reversed(applied):  # one may have built on another
        if stored and it.value_in(stored, row.label) == it.after:
            stored = it.reversed().made_in(stored, row.label)
            in_force.append((row, it))
    for row, it in reversed(in_force):
        if (new := it.made_in(given, row.label)) != given:
            given = new
            found.append(row)
    return found


def with_accepted(tx: Transaction, given: Policy) -> Policy:
    """A policy from a file, with what admins have accepted since it was written."""
    for row in lacking(tx, given):
        given = row.amendment.made_in(given, row.label) if row.amendment else given
    return given


def _amendments(tx: Transaction) -> Iterator[tuple[ProposalRow, Amendment]]:
    return ((row, row.amendment) for row in proposals.of_action(tx, Action.AMEND) if row.amendment)


def _messages(tx: Transaction, amendment: Amendment) -> list[Version]:
    return versions.among(tx, map(ref_number, amendment.evidence))


def _has_fallen(tx: Transaction, amendment: Amendment) -> bool:
    """By people's decisions. A message that has only been edited or has expired was sound."""
    sound = (it for it in _messages(tx, amendment) if it.replaced_by or phrases.is_evidence(it, amendment.setting))
    return phrases.voices(sound) < phrases.FEWEST_VOICES
