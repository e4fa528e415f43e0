"""The reads that only the server needs."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar, Unpack

from rifflebox.api.arguments import AsOfTimes, Time, checked_ref, checked_words, is_ref
from rifflebox.api.box import Rifflebox
from rifflebox.api.selections import concepts_to_list
from rifflebox.consolidation.review.responder import concept_changes
from rifflebox.insights import concepts as insights
from rifflebox.insights.explorer.changes import theme_map
from rifflebox.insights.explorer.overview import overview
from rifflebox.insights.explorer.sides import two_periods
from rifflebox.insights.incidents import incidents_in
from rifflebox.insights.themes import theme_titles
from rifflebox.ledger import assignments, commits, proposals
from rifflebox.ledger.queries import browse, reads
from rifflebox.ledger.queries.selection import Times, plausible_times
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.console import Excerpt, Milestone
from rifflebox.schemas.digest import Theme
from rifflebox.schemas.errors import NotFoundError
from rifflebox.schemas.explorer import Overview, ThemeMap
from rifflebox.schemas.limits import QUESTION_CHARACTERS
from rifflebox.schemas.records import Commit, Concept, Event, EventDetail, Proposal, Span
from rifflebox.schemas.responses import ConceptChange
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.vocabulary import Decision, Stance
from rifflebox.schemas.work import Assigned
from rifflebox.streams.model import settle_model

D = TypeVar("D")


class ConsoleReads(Rifflebox):
    def detail(
        self, kind: type[D], id: str, *, limit: int = 20, selection: Selection = EVERYTHING, **times: Unpack[AsOfTimes]
    ) -> D:
        """A sender's own id names a message even if it looks like another kind of id."""
        own = kind is EventDetail and is_ref(id) and id[0] != "e"
        found = self.show(f"id:{id}" if own else id, limit=limit, selection=selection, **times)
        if not isinstance(found, kind):
            raise NotFoundError(f"{id[:40]!r} is another kind of record.")
        return found

    def whole_campaign(self, id: str) -> list[Event]:
        if not (found := self.campaign(id)):
            raise NotFoundError(f"The scope `{self._scope}` has no campaign {id[:40]!r}.")
        return found

    def covered_by(self, campaign: str) -> int:
        """How many messages a decision on it would cover."""
        return len(self._decided_together(campaign))

    def find_concepts(
        self,
        words: str | None,
        *,
        everything: bool = False,
        selection: Selection = EVERYTHING,
        **times: Unpack[AsOfTimes],
    ) -> list[Concept]:
        found = concepts_to_list(self.concepts(selection=selection, **times), everything=everything)
        if not (found and words and words.strip()):
            return found
        words = checked_words("search", words, QUESTION_CHARACTERS)
        _, encoder = settle_model(self._open(), self._policy_in_force().model)
        with self._read(**times) as tx:
            return insights.matching(tx, found, words, encoder)

    def theme(self, id: str, *, selection: Selection = EVERYTHING, **times: Unpack[AsOfTimes]) -> Theme:
        """One that has nothing in the selection is given empty."""
        try:
            return self.detail(Theme, id, selection=selection, **times)
        except NotFoundError:
            whole = self.detail(Theme, id, known_at=times.get("known_at"))
            return Theme(id=whole.id, label=whole.label, messages=0, concepts=())

    def overview(self, selection: Selection, **times: Unpack[AsOfTimes]) -> Overview:
        with self._read(**times) as tx:
            return overview(tx, selection)

    def theme_map(self, selection: Selection, **times: Unpack[AsOfTimes]) -> ThemeMap:
        with self._read(**times) as tx:
            return theme_map(tx, selection, self._policy_for(tx).digest.significance)

    def has_two_periods(self, selection: Selection, **times: Unpack[AsOfTimes]) -> bool:
        with self._read(**times) as tx:
            return two_periods(tx, selection) is not None

    def labels(self, concepts: Sequence[str], *, known_at: Time = None) -> dict[str, str]:
        with self._read(known_at) as tx:
            return {concept_ref(key): it for key, it in reads.labels(tx, list(map(ref_number, concepts))).items()}

    def around(self, mark: str, days: float, *, known_at: Time = None) -> tuple[Selection, Selection]:
        """The days before a mark or a time, and those after it."""
        time, length = self._mark_to_compare(mark, days, known_at).time, timedelta(days=days)
        return Selection(since=time - length, until=time), Selection(since=time, until=time + length)

    def theme_titles(self, *, known_at: Time = None) -> dict[str, str]:
        with self._read(known_at) as tx:
            return theme_titles(tx)

    def titles_in(self, selection: Selection, *, known_at: Time = None) -> dict[str, str]:
        """By id, for the theme, the concepts and the incident that it names."""
        found = self.labels(selection.concepts, known_at=known_at) if selection.concepts else {}
        with self._read(known_at) as tx:
            risen = incidents_in(tx, number=ref_number(selection.incident)) if selection.incident else []
            return found | (theme_titles(tx) if selection.theme else {}) | {each.id: each.label for each in risen}

    def incidents_taken_up(self, concept: str, *, known_at: Time = None) -> dict[str, Assigned]:
        """Those that a person has set something on, and whose messages are mostly in this concept."""
        with self._read(known_at) as tx:
            leading = assignments.leading_concepts(tx, [ref for ref in assignments.in_force(tx) if ref[0] == "i"])
            own = sorted((ref for ref, each in leading.items() if each == concept), key=ref_number)
            return {ref: Assigned(**assignments.of_item(tx, ref).fields) for ref in own}

    def concept_titles(self, like: str | None = None) -> dict[str, str]:
        """Of every concept that can be given messages: in the order of the alphabet, or the most `like` one first."""
        with self._read() as tx:
            return insights.titles(tx, self._concept_number(tx, like) if like else None)

    def neighbours(self, concept: str) -> dict[str, str]:
        """The other concepts' titles by id, the most alike first."""
        return {id: title for id, title in self.concept_titles(concept).items() if id != concept}

    def is_named_by_a_person(self, concept: str) -> bool:
        with self._read() as tx:
            return reads.is_named_by_a_person(tx, self._concept_number(tx, concept))

    def effect_of(self, proposal: Proposal) -> tuple[ConceptChange, ...]:
        """What its commit changed. For one that has not been applied, its concepts as they stand."""
        keys = [ref_number(ref) for ref in (proposal.concept, proposal.target) if ref]
        with self._read() as tx:
            if proposal.state in (Decision.APPLIED, Decision.UNDONE):
                return concept_changes(tx.as_of(number := ref_number(proposal.commit)), number - 1, keys)
            return concept_changes(tx, commits.head(tx).number, keys)

    def excerpts(
        self,
        concept: str,
        limit: int,
        before: int | None = None,
        stance: Stance | None = None,
        *,
        selection: Selection = EVERYTHING,
        **times: Unpack[AsOfTimes],
    ) -> list[Excerpt]:
        with self._read(**times) as tx:
            return browse.excerpts(tx, self._concept_number(tx, concept), selection, stance, limit, before)

    def sides(
        self, concept: str, count: int, *, selection: Selection = EVERYTHING, **times: Unpack[AsOfTimes]
    ) -> dict[Stance, list[Excerpt]]:
        with self._read(**times) as tx:
            number = self._concept_number(tx, concept)
            return {side: browse.examples(tx, number, selection, side, count) for side in (Stance.FOR, Stance.AGAINST)}

    def moves_of(self, proposal: str) -> list[browse.Passage]:
        with self._read() as tx:
            return browse.passages(tx, checked_ref("p", proposal))

    def plausible_times(self) -> Times | None:
        with self._read() as tx:
            return plausible_times(tx)

    def in_context(self, spans: Sequence[Span]) -> list[Excerpt]:
        with self._read() as tx:
            return browse.in_context(tx, spans)

    def milestones(self, concept: str, *, known_at: Time = None) -> list[Milestone]:
        with self._read(known_at) as tx:
            return browse.milestones(tx, self._concept_number(tx, concept))

    def residual_counts(self, selection: Selection) -> dict[str, int]:
        with self._read() as tx:
            return browse.residual_counts(tx, selection)

    def log_before(self, limit: int, before: int | None, *, people: bool, known_at: Time = None) -> list[Commit]:
        with self._read(known_at) as tx:
            return reads.log(tx, limit, not_by=proposals.OWN_STEPS if people else (), before=before)
