"""What a person decides about themes."""

from rifflebox.consolidation.actor import A_PERSON_DECIDED
from rifflebox.consolidation.maintenance.curator import Curator, live
from rifflebox.consolidation.themes.changes import titled
from rifflebox.ledger import themes
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.queries.selection import theme_id
from rifflebox.ledger.rows import ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, theme_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Action


class ThemeCurator(Curator):
    """A merged theme's id stands for its survivor."""

    def rename(self, key: int, label: str) -> Proposal:
        def propose(tx: Transaction) -> ProposalRow:
            _require_unused(tx, label, own := _live(tx, key))
            return ProposalRow(Action.RENAME_THEME, A_PERSON_DECIDED, label=label, theme_id=own)

        return self._decide(Action.RENAME_THEME, propose)

    def merge_themes(self, key: int, into: int, label: str | None) -> Proposal:
        def propose(tx: Transaction) -> ProposalRow:
            source, target = _live(tx, key), _live(tx, into)
            if source == target:
                raise InputError(f"{theme_ref(key)} and {theme_ref(into)} are already one theme.")
            _require_unused(tx, label, source, target)
            return ProposalRow(
                Action.MERGE_THEMES, A_PERSON_DECIDED, label=label, theme_id=source, target_theme_id=target
            )

        return self._decide(Action.MERGE_THEMES, propose)

    def file(self, concept_id: int, to: int | str) -> Proposal:
        """`to` is a theme's number or its title."""

        def propose(tx: Transaction) -> ProposalRow:
            key, target = live(tx, concept_id), _live(tx, to) if isinstance(to, int) else titled(tx, to)
            if evidence.live_concepts(tx, [key])[key].boilerplate:
                raise InputError(f"{concept_ref(key)} is boilerplate, which has no theme.")
            source = next((each.theme_id for each in themes.filed(tx, [key]).values()), None)
            if target and target == source:
                raise InputError(f"{concept_ref(key)} is already in {theme_ref(target)}.")
            label = None if target else str(to)
            return ProposalRow(
                Action.MOVE_TO_THEME, A_PERSON_DECIDED, key, label=label, theme_id=source, target_theme_id=target
            )

        return self._decide(Action.MOVE_TO_THEME, propose)


def _live(tx: Transaction, key: int) -> int:
    return theme_id(tx, Selection(theme=theme_ref(key)))


def _require_unused(tx: Transaction, label: str | None, *own: int) -> None:
    if label and (other := titled(tx, label)) and other not in own:
        raise InputError(f"{theme_ref(other)} already has that title. Choose another, or merge the two.")
