"""What a decision on themes changes, and what undoing one does. This reads the ledger and does not write it."""

from dataclasses import replace

from rifflebox.ledger import themes
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change, Filing, Phrase, ProposalRow, ThemeRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.vocabulary import Action, Decision


def titled(tx: Transaction, title: str) -> int | None:
    known, wanted = themes.rows(tx), title.casefold()
    found = (key for key, each in themes.titles(tx).items() if each.text.casefold() == wanted)
    return next((key for key in found if not known[key].merged_into), None)


def file_under(tx: Transaction, change: Change, concept_id: int, title: str) -> bool:
    """As a person's choice. A theme is made if none has that title. False if the concept is there already."""
    if not (key := titled(tx, title)):
        key = themes.last_id(tx) + 1
    _name(change, key, title)
    change.filings[concept_id] = Filing(key, pinned=True)
    return themes.filed(tx, [concept_id]).get(concept_id) != change.filings[concept_id]


def is_free(tx: Transaction, proposal: ProposalRow) -> bool:
    """Whether it leaves alone all that a person has named or filed."""
    if proposal.concept_id:
        return not any(each.pinned for each in themes.filed(tx, [proposal.concept_id]).values())
    own = (each for each in themes.filed(tx).values() if each.theme_id == proposal.theme_id)
    return not themes.rows(tx)[proposal.theme_id or 0].pinned and not any(each.pinned for each in own)


def carry_out(tx: Transaction, change: Change, proposal: ProposalRow, *, by_a_person: bool) -> ProposalRow | None:
    """The proposal with the ids that it came to apply to, or None if there is nothing to do."""
    known, source, key = themes.rows(tx), proposal.theme_id, proposal.concept_id
    target = proposal.target_theme_id and themes.survivor(known, proposal.target_theme_id)
    if proposal.action == Action.MOVE_TO_THEME and key:
        was = themes.filed(tx, [key]).get(key)
        if not evidence.live_concepts(tx, [key]) or (was and was.theme_id != source):
            return None
        if not target:
            file_under(tx, change, key, proposal.label or "")
            return replace(proposal, target_theme_id=next(iter(change.themes)))
        change.filings[key] = Filing(target, by_a_person)
    elif not source or known[source].merged_into or source == target:
        return None
    elif target:
        change.themes[source] = known[source]._replace(merged_into=target)
        own = {key: each for key, each in themes.filed(tx).items() if each.theme_id == source}
        change.filings |= {key: Filing(target, each.pinned or by_a_person) for key, each in own.items()}
    if proposal.label and (named := target or source):
        _name(change, named, proposal.label)
    return replace(proposal, target_theme_id=target)


def undone(tx: Transaction, proposal: ProposalRow, decided_by: str, note: str | None) -> Change:
    """What goes back is pinned, or the next maintenance run would do the same again."""
    before, after, change = tx.as_of(proposal.opened - 1), tx.as_of(proposal.opened), Change()
    (was, became, now), titles = map(themes.rows, (before, after, tx)), themes.titles(before)
    for key in was:
        is_renamed = bool(proposal.label) and key == (proposal.target_theme_id or proposal.theme_id)
        if was[key] != became[key] or is_renamed:
            if now[key] != became[key] or (is_renamed and themes.titles(tx)[key].text != proposal.label):
                raise InputError(
                    f"Cannot undo {proposal_ref(proposal.id)}: its theme has changed again. Undo that first."
                )
            change.themes[key] = was[key]
            change.theme_titles |= {key: [titles[key]] if key in titles else []} if is_renamed else {}
    earlier, current = themes.filed(before), themes.filed(tx)
    for key, filing in themes.filed(after).items():
        if filing != (old := earlier.get(key)) and current.get(key) == filing:
            home = old and themes.survivor(now | change.themes, old.theme_id)
            change.filings[key] = Filing(home, old.pinned or not filing.pinned) if old and home else None
    change.proposals = [replace(proposal, state=Decision.UNDONE, decided_by=decided_by, note=note)]
    return change


def _name(change: Change, key: int, title: str) -> None:
    change.themes[key], change.theme_titles[key] = ThemeRow(key, pinned=True), [Phrase(title, None)]
