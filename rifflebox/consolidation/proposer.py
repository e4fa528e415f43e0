"""What an agent asks for. It is checked as a person's decision is, and then only recorded, as an open proposal."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rifflebox.consolidation.revision import Revision
from rifflebox.consolidation.teaching.teacher import Teacher
from rifflebox.consolidation.themes.curator import ThemeCurator
from rifflebox.ledger import proposals
from rifflebox.ledger.rows import Change, ProposalRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import OPEN_PROPOSALS_OF_AN_AGENT
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.vocabulary import Action, Decision

_FATES = {
    Decision.OPEN: "is already open",
    Decision.REJECTED: "was rejected by a person",
    Decision.UNDONE: "was undone by a person",
}


@dataclass(frozen=True)
class Proposer(ThemeCurator, Teacher):
    _drafted: list[ProposalRow] = field(default_factory=list)

    def _own(self, tx: Transaction, proposal: ProposalRow) -> ProposalRow:
        """Every decision passes through here just before it is carried out."""
        self._drafted.append(own := super()._own(tx, proposal))
        return own

    def _commit(self, cause: str, draft: Callable[[Revision], Change]) -> Proposal:
        def left_open(revision: Revision) -> Change:
            draft(revision)  # for its checks: the change is thrown away
            asked = self._drafted.pop()
            self._require_new(revision.tx, asked)
            why, spans = f"Proposed by {self.person}.", asked.spans or len(asked.moves)
            return Change(proposals=[replace(asked, rationale=why, spans=spans, note=self.note)])

        return super()._commit("propose", left_open)

    def _require_new(self, tx: Transaction, asked: ProposalRow) -> None:
        earlier = proposals.in_states(tx, *_FATES)
        if same := next((each for each in earlier if _subject(each) == _subject(asked)), None):
            raise InputError(f"The same change {_FATES[same.state]}, as {proposal_ref(same.id)}. Leave it at that.")
        if (
            sum((each.author, each.state) == (self.person, Decision.OPEN) for each in earlier)
            >= OPEN_PROPOSALS_OF_AN_AGENT
        ):
            raise InputError(f"You have {OPEN_PROPOSALS_OF_AN_AGENT} open proposals. Wait until a person decides some.")


def _subject(each: ProposalRow) -> object:
    """A merge is the same whichever side survives, and whatever it is then called."""
    ends = (each.concept_id, each.target_id, each.theme_id, each.target_theme_id)
    if each.action in (Action.MERGE, Action.MERGE_THEMES):
        return each.action, set(ends)
    return each.action, ends, each.label, {move.key for move in each.moves}
