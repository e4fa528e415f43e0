"""Routes that change nothing."""

from functools import partial
from operator import attrgetter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse, Response

from rifflebox.console.callers import Admin, Guard, Reader
from rifflebox.console.parameters import AsOf, KnownAt, Listed, Paged, Selected
from rifflebox.schemas.access import Token
from rifflebox.schemas.answers import Answer
from rifflebox.schemas.audit import Audit, Definition
from rifflebox.schemas.beliefs import Belief, BeliefDetail, Relation, Stratum
from rifflebox.schemas.console import Excerpt, Milestone, Page, SegmentValue, Summary, TrendPoint
from rifflebox.schemas.digest import Comparison, Digest, Mark, Theme
from rifflebox.schemas.incidents import Incident, IncidentDetail
from rifflebox.schemas.limits import ITEMS_IN_A_PAGE
from rifflebox.schemas.records import (
    Commit,
    Concept,
    ConceptDetail,
    Diff,
    Event,
    EventDetail,
    Proposal,
    ProposalDetail,
    Reject,
    Verification,
)
from rifflebox.schemas.responses import Source, Training
from rifflebox.schemas.vocabulary import Decision, Reason, RelationType, Stance, Status

router = APIRouter(tags=["Reading"])
# With PlainTextResponse as its class, a route's errors would be described as text too.
_AS_TEXT: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
}
Evidence = Annotated[int, Query(ge=1, le=ITEMS_IN_A_PAGE, description="How much evidence to list.")]
_ID, _REF = attrgetter("id"), attrgetter("ref")


@router.get("/status")
def status(caller: Reader) -> Summary:
    """The scope's head, and what waits."""
    return caller.box.summary()


@router.get("/scopes")
def scopes(caller: Reader, window: Paged) -> Page[str]:
    """The scopes that this token reaches."""
    return window.of(caller.scopes)


@router.get("/digest")
def digest(caller: Reader, selection: Selected, times: AsOf) -> Digest:
    """The exceptions, the themes and what was set aside."""
    return caller.box.digest(selection=selection, **times)


@router.get("/messages")
def messages(caller: Reader, selection: Listed, window: Paged, times: AsOf) -> Page[Event]:
    """The messages behind a count, the latest to arrive first."""
    return window.of_messages(caller.box, selection, **times)


@router.get("/messages/count")
def count(caller: Reader, selection: Listed, times: AsOf) -> int:
    """How many the same selection lists."""
    return caller.box.count(selection=selection, **times)


@router.get("/segments")
def segments(caller: Reader, selection: Selected, window: Paged, times: AsOf) -> Page[SegmentValue]:
    """What a digest can be narrowed to: the 50 most common values of each segment."""
    return window.of(caller.box.segment_values(selection=selection, **times))


@router.get("/ask")
def ask(caller: Reader, q: str, times: AsOf, limit: int = 5) -> Answer:
    """The beliefs, concepts and single messages that answer a question."""
    return caller.box.ask(q, limit=limit, **times)


@router.get("/context", **_AS_TEXT)
def context(caller: Reader, q: str, times: AsOf, budget: int = 1_000) -> Response:
    """The answer as text for a language model, in about `budget` tokens."""
    return PlainTextResponse(caller.box.context(q, budget=budget, **times))


@router.get("/compare")
def compare(
    caller: Reader,
    times: AsOf,
    mark: str | None = None,
    concept: Annotated[list[str] | None, Query(description="An id or a phrase. May be repeated.")] = None,
    days: float = 14,
) -> Comparison:
    """Shares before and after a mark or a time."""
    return caller.box.compare(mark, concept or (), days=days, **times)


@router.get("/marks")
def marks(caller: Reader, window: Paged, known_at: KnownAt = None) -> Page[Mark]:
    """The recorded releases."""
    return window.of(caller.box.marks(known_at=known_at))


@router.get("/watches")
def watches(caller: Reader, window: Paged, known_at: KnownAt = None) -> Page[str]:
    """The watched phrases."""
    return window.of(caller.box.watches(known_at=known_at))


@router.get("/incidents")
def incidents(caller: Reader, selection: Selected, window: Paged, times: AsOf) -> Page[Incident]:
    """The rises that were found, the latest first."""
    return window.of(caller.box.incidents(selection=selection, **times))


@router.get("/incidents/{id}")
def incident(caller: Reader, selection: Selected, id: str, times: AsOf, limit: Evidence = 20) -> IncidentDetail:
    """An incident, with its latest messages and its history."""
    return caller.box.detail(IncidentDetail, id, limit=limit, selection=selection, **times)


@router.get("/themes")
def themes(caller: Reader, selection: Selected, window: Paged, times: AsOf) -> Page[Theme]:
    """What is talked about, each with its concepts, the largest first."""
    return window.of(caller.box.themes(selection=selection, **times))


@router.get("/themes/{id}")
def theme(caller: Reader, selection: Selected, id: str, times: AsOf) -> Theme:
    """A theme and its concepts. A merged id gives its survivor."""
    return caller.box.theme(id, selection=selection, **times)


@router.get("/concepts")
def concepts(
    caller: Reader, selection: Selected, window: Paged, times: AsOf, q: str | None = None, all: bool = False
) -> Page[Concept]:
    """The most messages first, or those that match `q`. `all` adds boilerplate and those that have ended."""
    return window.of(caller.box.find_concepts(q, everything=all, selection=selection, **times))


@router.get("/concepts/{id}")
def concept(caller: Reader, selection: Selected, id: str, times: AsOf, limit: Evidence = 20) -> ConceptDetail:
    """A concept and both its sides. A merged id gives its survivor."""
    return caller.box.detail(ConceptDetail, id, limit=limit, selection=selection, **times)


@router.get("/concepts/{id}/evidence")
def evidence(
    caller: Reader, selection: Selected, id: str, window: Paged, times: AsOf, stance: Stance | None = None
) -> Page[Excerpt]:
    """A concept's spans among the words around them, the latest first."""
    return window.fetched(
        partial(caller.box.excerpts, id, stance=stance, selection=selection, **times), attrgetter("span.ref")
    )


@router.get("/concepts/{id}/trend")
def trend(caller: Reader, selection: Selected, id: str, times: AsOf) -> list[TrendPoint]:
    """A concept's messages and all messages, in the slices of time that the selection's digest has."""
    return caller.box.trend(id, selection=selection, **times)


@router.get("/concepts/{id}/history")
def history(caller: Reader, id: str, window: Paged, known_at: KnownAt = None) -> Page[Milestone]:
    """How a concept's name, state and pin have changed, the latest first."""
    return window.of_latest(caller.box.milestones(id, known_at=known_at), attrgetter("commit.id"))


@router.get("/concepts/{id}/definition")
def definition(caller: Reader, id: str) -> Definition:
    """A concept's clearest matches and its borderline cases, to mark with `/concepts/teach`."""
    return caller.box.definition(id)


@router.get("/concepts/{id}/audit")
def audit_sample(caller: Reader, id: str, size: int = 20) -> Audit:
    """A random sample of a concept's messages and near misses, with the answers so far and their estimate."""
    return caller.box.audit(id, size=size)


@router.get("/events/{id:path}")
def event(caller: Reader, id: str, times: AsOf) -> EventDetail:
    """A message, by its ref (e12) or the sender's own id, and where each of its spans went."""
    return caller.box.detail(EventDetail, id, **times)


@router.get("/residuals")
def residuals(
    caller: Reader, selection: Selected, window: Paged, times: AsOf, reason: Reason | None = None
) -> Page[Event]:
    """The messages that support no concept, the latest first."""
    return window.of_messages(caller.box, selection.but(status=Status.RESIDUAL, reason=reason), **times)


@router.get("/proposals")
def proposals(
    caller: Reader, window: Paged, state: Decision | Literal["all"] = Decision.OPEN, known_at: KnownAt = None
) -> Page[Proposal]:
    """Changes to concepts, themes and beliefs, the latest first."""
    return window.of_latest(caller.box.proposals(None if state == "all" else state, known_at=known_at), _ID)


@router.get("/proposals/{id}")
def proposal(caller: Reader, id: str, times: AsOf, limit: Evidence = 20) -> ProposalDetail:
    """A proposal, and the spans that it moves."""
    return caller.box.detail(ProposalDetail, id, limit=limit, **times)


@router.get("/beliefs")
def beliefs(caller: Reader, window: Paged, times: AsOf, all: bool = False) -> Page[Belief]:
    """Those in force, or `all`."""
    return window.of(caller.box.beliefs(everything=all, **times))


@router.get("/beliefs/{id}")
def belief(caller: Reader, id: str, times: AsOf, limit: Evidence = 20) -> BeliefDetail:
    """A belief, with its basis, history and drift."""
    return caller.box.detail(BeliefDetail, id, limit=limit, **times)


@router.get("/relations")
def relations(
    caller: Reader, window: Paged, times: AsOf, about: str | None = None, type: RelationType | None = None
) -> Page[Relation]:
    """What supersedes, contradicts or causes what."""
    return window.of(caller.box.relations(about, type=type, **times))


@router.get("/commits")
def commits(caller: Reader, window: Paged, people: bool = False, known_at: KnownAt = None) -> Page[Commit]:
    """The log, the latest first. With `people`, the audit log."""
    return window.fetched(partial(caller.box.log_before, people=people, known_at=known_at), _ID)


@router.get("/commits/{id}")
def commit(caller: Reader, id: str) -> Diff:
    """A commit's diff."""
    return caller.box.detail(Diff, id)


@router.get("/sources")
def sources(caller: Reader, window: Paged, times: AsOf) -> Page[Source]:
    """The sources, with what each has sent."""
    return window.of(caller.box.sources(**times))


@router.get("/strata")
def strata(caller: Reader, window: Paged, known_at: KnownAt = None) -> Page[Stratum]:
    """What each version of the model, the detectors and the policy wrote."""
    return window.of(caller.box.strata(known_at=known_at))


@router.get("/quarantine")
def quarantine(
    caller: Guard, window: Paged, times: AsOf, all: bool = False, source: str | None = None, rule: str | None = None
) -> Page[Event]:
    """What waits for review, the latest first. `all` adds what has been confirmed."""
    return window.of_latest(caller.box.quarantined(decided=all, source=source, rule=rule, **times), _REF)


@router.get("/campaigns/{id}")
def campaign(caller: Guard, id: str, window: Paged) -> Page[Event]:
    """The messages that were held together."""
    return window.of(caller.box.whole_campaign(id))


@router.get("/rejects")
def rejects(caller: Guard, window: Paged) -> Page[Reject]:
    """Input that could not be read, and so was never screened."""
    return window.of(list(caller.box.rejects()))


@router.get("/classifiers")
def classifiers(caller: Guard, window: Paged) -> Page[Training]:
    """The weights that have been trained, with their test results."""
    return window.of(caller.box.classifiers())


@router.get("/policy", **_AS_TEXT)
def policy(caller: Guard, all: bool = False, known_at: KnownAt = None) -> Response:
    """The policy as TOML. `all` adds its defaults."""
    return PlainTextResponse(caller.box.policy(known_at=known_at).to_toml(defaults=all))


@router.get("/verify")
def verify(caller: Guard) -> Verification:
    """Check the hash chain, the counts and the index."""
    return caller.box.verify()


@router.get("/tokens")
def tokens(caller: Admin, window: Paged) -> Page[Token]:
    """The tokens within your scopes, the latest first."""
    return window.of_latest(caller.box.tokens(), _ID)
