"""What a decision on themes changes, and what undoing one does. This reads the ledger and does not write it."""

from dataclasses import replace

from rifflebox.ledger import proposals, themes
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import THEME_TITLE, Change, Filing, Phrase, ProposalRow, ThemeRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.vocabulary import Action, Decision


def titled(tx: Transaction, title: str, *, even_if_empty: bool = False) -> int | None:
    """A theme with no concept is in no list, so it does not keep its title from another."""
    known, filed, wanted = themes.rows(tx), themes.filed(tx), title.casefold()
    found = [
        key for key, it in themes.titles(tx).items() if it.text.casefold() == wanted and not known[key].merged_into
    ]
    in_use = {filed[key].theme_id for key in evidence.live_concepts(tx, filed)} if found else set()
    return min(in_use.intersection(found) or found * even_if_empty, default=None)


def file_under(tx: Transaction, change: Change, concept_id: int, title: str) -> bool:
    """As a person's choice. A theme is made if none has that title. False if the concept is there already."""
    if not (key := titled(tx, title, even_if_empty=True)):
        key = themes.last_id(tx) + 1
    _name(change, key, title)
    change.filings[concept_id] = Filing(key, pinned=True)
    return themes.filed(tx, [concept_id]).get(concept_id) != change.filings[concept_id]


def is_free(tx: Transaction, proposal: ProposalRow) -> bool:
    """Whether it takes nothing from a theme that a person has shaped, and joins nothing that a person has parted."""
    known, key = themes.rows(tx), proposal.theme_id or 0
    if known[key].pinned or themes.has_a_pin(tx, key):
        return False

    def ends(each: ProposalRow) -> set[int]:
        return {themes.survivor(known, key) for key in (each.theme_id, each.target_theme_id) if key}

    return ends(proposal) not in map(ends, proposals.applied_by_people(tx, Action.MOVE_TO_THEME))


def carry_out(tx: Transaction, change: Change, proposal: ProposalRow, *, by_a_person: bool) -> ProposalRow | None:
    """The proposal with the ids that it came to apply to, or None if there is nothing to do."""
    known, source, key = themes.rows(tx), proposal.theme_id, proposal.concept_id
    target = proposal.target_theme_id and themes.survivor(known, proposal.target_theme_id)
    if proposal.action == Action.MOVE_TO_THEME and key:
        was = themes.filed(tx, [key]).get(key)
        if not evidence.live_concepts(tx, [key]) or (was and (was.theme_id != source or source == target)):
            return None
        if not target:
            file_under(tx, change, key, proposal.label or "")
            return replace(proposal, target_theme_id=next(iter(change.themes)))
        change.filings[key] = Filing(target, by_a_person)
    elif not source or known[source].merged_into or source == target:
        return None
    elif target:
        change.themes[source] = known[source]._replace(merged_into=target)
        # Both sides are pinned, or maintenance would move the other one out again.
        sides = (source, target) if by_a_person else (source,)
        own = {key: each for key, each in themes.filed(tx).items() if each.theme_id in sides}
        change.filings |= {key: Filing(target, each.pinned or by_a_person) for key, each in own.items()}
    if proposal.label and (named := target or source):
        _name(change, named, proposal.label)
    return replace(proposal, target_theme_id=target)


def undone(tx: Transaction, proposal: ProposalRow, decided_by: str, note: str | None) -> Change:
    change, commit, source = Change(), proposal.opened, proposal.theme_id or 0
    refusal = InputError(f"Cannot undo {proposal_ref(proposal.id)}: its theme has changed again. Undo that first.")
    if proposal.action == Action.MERGE_THEMES:
        change.themes[source] = themes.rows(tx.as_of(commit - 1))[source]
    if proposal.action != Action.MOVE_TO_THEME and proposal.label:
        if not _is_as_left(tx, named := proposal.target_theme_id or source, commit):
            raise refusal
        _unname(tx, change, named, commit)
    refile(tx, change, commit)
    if proposal.action == Action.MOVE_TO_THEME and not change.filings:
        raise refusal
    change.proposals = [replace(proposal, state=Decision.UNDONE, decided_by=decided_by, note=note)]
    return change


def refile(tx: Transaction, change: Change, commit: int) -> None:
    """Take back the commit's filings that still hold, and any title that it gave only for their sake.

    What maintenance had moved is pinned, or its next run would do the same again.
    """
    known, before, left = themes.rows(tx), tx.as_of(commit - 1), set[int]()
    earlier, later, current = map(themes.filed, (before, tx.as_of(commit), tx))
    for key in sorted(earlier.keys() | later.keys()):
        old, new, now = earlier.get(key), later.get(key), current.get(key)
        if old != new and (now and now.theme_id) == (new and themes.survivor(known, new.theme_id)):
            is_pinned = bool((old and old.pinned) or (new and not new.pinned))
            change.filings[key] = old and Filing(themes.survivor(known | change.themes, old.theme_id), is_pinned)
            left |= {new.theme_id} if new else set()
    left -= {each.theme_id for each in (current | change.filings).values() if each and each.pinned}
    was, became = themes.rows(before), themes.rows(tx.as_of(commit))
    for key in left - change.themes.keys():
        if was.get(key) != became[key] and _is_as_left(tx, key, commit):
            _unname(tx, change, key, commit)


def _is_as_left(tx: Transaction, key: int, commit: int) -> bool:
    then = tx.as_of(commit)
    return themes.rows(tx)[key] == themes.rows(then)[key] and themes.titles(tx).get(key) == themes.titles(then).get(key)


def _unname(tx: Transaction, change: Change, key: int, commit: int) -> None:
    before = tx.as_of(commit - 1)
    change.themes[key] = themes.rows(before).get(key, ThemeRow(key))
    change.theme_titles[key] = reads.phrases(before, THEME_TITLE, [key]).get(key, [])


def _name(change: Change, key: int, title: str) -> None:
    change.themes[key], change.theme_titles[key] = ThemeRow(key, pinned=True), [Phrase(title, None)]
