"""Looking at what a scope holds."""

from collections.abc import Iterable, Iterator

from rifflebox.api.arguments import Time, checked_choice, checked_ref, is_ref
from rifflebox.api.scope import Scope
from rifflebox.consolidation.beliefs.records import belief_detail
from rifflebox.consolidation.review.erasure import rejects_by
from rifflebox.detectors.provenance import Keyring
from rifflebox.insights.concepts import concepts_in, segment_values, trend
from rifflebox.insights.incidents import incident_detail
from rifflebox.insights.know_how.workarounds import workarounds
from rifflebox.insights.themes import all_themes
from rifflebox.insights.work.detail import work_on
from rifflebox.insights.work.fixes import selection_of
from rifflebox.ledger import proposals, rejects, themes, versions
from rifflebox.ledger.queries import browse, details, evidence, reads
from rifflebox.ledger.queries.selection import count
from rifflebox.ledger.queries.strata import strata
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, ref_number
from rifflebox.schemas.beliefs import BeliefDetail, Stratum
from rifflebox.schemas.console import SegmentValue, TrendPoint
from rifflebox.schemas.digest import Theme
from rifflebox.schemas.errors import InputError, NotFoundError
from rifflebox.schemas.incidents import IncidentDetail
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Commit, Concept, ConceptDetail, Diff, Event, EventDetail, ProposalDetail, Reject
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.vocabulary import Reason, Status

Detail = BeliefDetail | ConceptDetail | EventDetail | IncidentDetail | Diff | ProposalDetail | Theme
_WORKAROUNDS = 10


class Records(Scope):
    def concepts(
        self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> list[Concept]:
        """The concepts in all states, the best supported first. With a `selection`, those in it, counted within it.

        Here and on every read, `valid_at` leaves out what was said later, and `known_at`, a commit (k12) or a time,
        what was recorded later.
        """
        with self._read(known_at, valid_at) as tx:
            return concepts_in(tx, self._policy_for(tx), selection)

    def themes(self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None) -> list[Theme]:
        """The themes, each with its concepts, the largest first."""
        with self._read(known_at, valid_at) as tx:
            return all_themes(tx, selection)

    def events(
        self,
        *,
        author: str | None = None,
        selection: Selection = EVERYTHING,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Iterator[Event]:
        """Each event's current version, in order of arrival; of an author, every version. It has quarantined text."""
        if author is not None and selection != EVERYTHING:
            raise InputError("All that is held about an author cannot be narrowed. Give the author or a selection.")
        with self._read(known_at, valid_at) as tx:
            if author is None:
                yield from browse.arrivals(tx, selection)
            else:
                own = versions.matching(tx, versions.Criteria(authors=self._pseudonyms(author)))
                yield from filter(None, (details.last_stood(tx, number)[0] for number in own))

    def messages(
        self,
        *,
        selection: Selection = EVERYTHING,
        limit: int | None = None,
        before: int | None = None,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Iterator[Event]:
        """The selection's messages, the latest to arrive first. `before` is the number in a ref: 12 for e12."""
        with self._read(known_at, valid_at) as tx:
            yield from browse.messages(tx, selection, limit, before)

    def count(self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None) -> int:
        """How many `messages` gives."""
        with self._read(known_at, valid_at) as tx:
            return count(tx, selection)

    def trend(
        self, concept: str, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> list[TrendPoint]:
        """A concept's messages and all messages, in the slices of time that the selection's digest has."""
        with self._read(known_at, valid_at) as tx:
            return trend(tx, selection, selection.but(concepts=(concept_ref(self._concept_number(tx, concept)),)))

    def segment_values(
        self, *, selection: Selection = EVERYTHING, valid_at: Time = None, known_at: Time = None
    ) -> list[SegmentValue]:
        """What a selection can be narrowed to: the 50 most common values of each segment, sources and ratings."""
        with self._read(known_at, valid_at) as tx:
            return segment_values(tx, selection)

    def events_among(self, refs: Iterable[str], *, valid_at: Time = None, known_at: Time = None) -> list[Event]:
        """The messages with these refs, the latest first."""
        with self._read(known_at, valid_at) as tx:
            return list(reads.events_among(tx, (checked_ref("e", ref) for ref in refs)))[::-1]

    def residuals(
        self,
        reason: Reason | str | None = None,
        *,
        selection: Selection = EVERYTHING,
        limit: int | None = None,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Iterator[Event]:
        """The messages that support no concept, latest first."""
        wanted = None if reason is None else checked_choice("reason", Reason, reason)
        with self._read(known_at, valid_at) as tx:
            yield from browse.messages(tx, selection.but(status=Status.RESIDUAL, reason=wanted), limit, None)

    def rejects(self, *, author: str | None = None) -> Iterator[Reject]:
        """The rows that could not be read, each with its place and its cause."""
        with self._read() as tx:
            if author is None:
                yield from rejects.outstanding(tx)
            elif self._pseudonyms(author):
                yield from rejects_by(tx, author.strip(), Keyring(self._open().key, self._scope))

    def log(self, *, limit: int | None = None, people: bool = False, known_at: Time = None) -> list[Commit]:
        """The commits, the latest first. With `people`, only what people did: the audit log."""
        with self._read(known_at) as tx:
            return reads.log(tx, limit, not_by=proposals.OWN_STEPS if people else ())

    def show(
        self,
        id: str,
        *,
        limit: int | None = 20,
        selection: Selection = EVERYTHING,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> Detail:
        """A belief (b3), concept (c12), event (e345, or its sender's id), incident (i4), commit (k6) or proposal (p7),
        or a theme (t2).

        A merged concept or theme forwards to its survivor. Write "id:c12" for a sender's id that looks like one of
        ours. A `selection` narrows a concept, a theme or an incident.
        """
        with self._read(known_at, valid_at) as tx:
            found = _by_ref(tx, id, limit, self._policy_for(tx), selection)
            if not found and (number := self._event_number(tx, id)):
                found = details.event_detail(tx, number)
            if isinstance(found, ConceptDetail | IncidentDetail):
                ref = found.concept.id if isinstance(found, ConceptDetail) else found.incident.id
                work = work_on(tx, self._policy_for(tx), ref)
                tried = workarounds(tx, selection_of(ref, selection).for_figures)
                return found.model_copy(update={"work": work, "workarounds": tuple(tried[:_WORKAROUNDS])})
            if found:
                return found
        raise NotFoundError(
            f"The scope `{self._scope}` has no {id!r}{' at that time' if valid_at or known_at else ''}. "
            "Give a belief (b2), a concept (c12), an event (e34), an incident (i1), a commit (k5), a proposal (p6) "
            "or a theme (t3)."
        )

    def strata(self, *, known_at: Time = None) -> list[Stratum]:
        """What each version of the model, the detectors and the policy wrote, the latest first."""
        with self._read(known_at) as tx:
            return strata(tx)


def _by_ref(tx: Transaction, ref: str, limit: int | None, policy: Policy, selection: Selection) -> Detail | None:
    if not is_ref(ref):
        return None
    letter, number = ref[0], ref_number(ref)
    if letter == "b":
        return belief_detail(tx, number, limit)
    if letter == "t":
        return next(iter(all_themes(tx, selection.but(theme=ref))), None) if number in themes.rows(tx) else None
    if letter == "i":
        return incident_detail(tx, number, limit, selection)
    if letter == "c":
        number = evidence.survivors(tx, [number])[number] or number
        found = concepts_in(tx, policy, selection, [number]) if evidence.any_concepts(tx, [number]) else []
        return details.concept_detail(tx, found[0], limit, selection) if found else None
    return proposals.detail(tx, number, limit) if letter == "p" else details.diff(tx, number) if letter == "k" else None
