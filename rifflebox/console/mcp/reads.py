"""The tools that read. Each figure comes from the call that the commands and the console make."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from operator import attrgetter
from typing import Annotated, Literal, TypeVar

from rifflebox.api.agent import Agent
from rifflebox.api.arguments import is_a_time, is_ref
from rifflebox.console.mcp import lines
from rifflebox.console.mcp.lines import joined
from rifflebox.console.mcp.tools import Lines, Several, in_terms_of_tools, tool_of
from rifflebox.console.parameters import Window
from rifflebox.schemas.beliefs import BeliefDetail
from rifflebox.schemas.console import Page, SegmentValue
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.incidents import IncidentDetail
from rifflebox.schemas.limits import BUDGET_TOKENS
from rifflebox.schemas.records import ConceptDetail, EventDetail, ProposalDetail
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.vocabulary import Stance, Status
from rifflebox.sinks.render import work
from rifflebox.sinks.render.context import fenced, findings_for, fitted, to_context
from rifflebox.text.prose import counted, date, listed

T = TypeVar("T")

# The fields of a selection. Each description is in every tool that takes it, so they are short.
_RANGE = {"since": "ISO 8601.", "until": "Not included.", "last": "36h, 7d or 2w, up to the latest message."}
_WHO = {"segment": "Such as version=5.2.", "source": None, "rating": None}
_ABOUT = {"theme": "Such as t3.", "incident": "Such as i1.", "words": "An exact phrase, or: a OR b."}
_SAYING = {
    "concept": "In any of these. Ids from `concepts`, such as c12.",
    "saying": "Of a concept: for, against, otherwise (its minority) or correction (says it is fixed). "
    "Of a theme: other (in no concept). Of anything: leaving or lost-data.",
    "reason": "Why in no concept, such as unmatched.",
}
Population = Annotated[Selection, _RANGE | _WHO]
Selected = Annotated[Selection, _RANGE | _WHO | _ABOUT | _SAYING]
_Kinds = Literal["new", "spike", "drop", "segment", "dissent", "outlier", "drift"]
_OF_A_KIND = 3
_THEMES_IN_A_DIGEST, _CONCEPTS_IN_A_DIGEST, _CONCEPTS_OF_A_THEME, _ALIKE, _VALUES_NAMED = 8, 2, 3, 3, 12
_A_WHOLE_MESSAGE, _MOST_TOKENS = 8_000, 10_000


def digest(
    agent: Agent,
    selection: Population,
    window: Annotated[Window, 10],
    kind: Annotated[_Kinds | None, "List all the exceptions of this kind, and nothing else."] = None,
) -> Lines:
    """What is going on: alerts, rises, disputes and odd one-off messages first, then the largest themes."""
    if window.cursor and not kind:
        raise InputError("`cursor` pages the exceptions of one `kind`. Give that too.")
    found = agent.digest(selection=selection)
    if kind:
        yield from _paged(
            [each for each in found.exceptions if each.kind == kind], "exception", window, lines.exception
        )
        return
    if not found.messages:
        yield from _nothing(agent, selection)
        return
    dates = f"{date(found.first)} to {date(found.last)}" if found.first else None
    yield joined(dates, counted(found.messages, "message"), lines.rated(found.rating))
    if found.recent and found.baseline:
        lately = "" if found.recent.messages == found.messages else f"Lately: {lines.period(found.recent)}. "
        yield f"{lately}Baseline: {lines.period(found.baseline)}."
    yield f"EXCEPTIONS {len(found.exceptions)}" + f", besides {len(found.quiet)} acknowledged" * bool(found.quiet)
    # Each kind has its own room, so that old rises cannot crowd out the one message that matters.
    left, seen = Counter[str](), Counter[str]()
    for each in found.exceptions:
        seen[each.kind] += 1
        if seen[each.kind] <= min(window.limit, window.limit if each.alert else _OF_A_KIND):
            yield from lines.exception(each)
        else:
            left[each.kind] += 1
    yield from [f"More, by `kind`: {joined(*(f'{n} {name}' for name, n in left.items()))}."] if left else []
    yield f"THEMES {len(found.themes)}, the largest:"
    yield from (
        line for each in found.themes[:_THEMES_IN_A_DIGEST] for line in lines.theme(each, _CONCEPTS_IN_A_DIGEST)
    )
    for watch in found.watches:
        facts = joined(counted(watch.messages, "message"), lines.shift(watch.recent, watch.was))
        yield f"WATCHED {facts}: {fenced(watch.phrase)}"
    yield from (f"MARK {lines.when(each.time)}: {fenced(each.name)}" for each in found.marks)
    statuses = {Status.ATTACHED: "in a concept", Status.RESIDUAL: "in none", Status.QUARANTINED: "held"}
    yield "CAME IN " + joined(*(f"{n:,} {statuses.get(it, it)}" for it, n in found.counts.items() if n))
    yield from (f"NOTE {in_terms_of_tools(each)}" for each in found.notes)


def incidents(agent: Agent, selection: Population, window: Annotated[Window, 10]) -> Lines:
    """Sudden rises in what people report, the latest first."""
    yield from _paged(agent.incidents(selection=selection), "incident", window, lines.incident)


def inbox(agent: Agent, owner: Annotated[str | None, "Also list this person's or team's work."] = None) -> Lines:
    """What waits for the team: fixes that regressed, and new findings."""
    if not (found := list(work.sections(agent.inbox(owner)))):
        yield work.EMPTY
    for key, _, items in found:
        yield from ("ASSIGNED" if key == "mine" else key.upper(), *map(lines.inbox_item, items))


def themes(agent: Agent, selection: Population, window: Annotated[Window, 10]) -> Lines:
    """What is talked about, the largest first, each with its main concepts."""
    if not (found := agent.themes(selection=selection)):
        yield from _nothing(agent, selection, "theme")
        return
    yield from _paged(
        found,
        "theme",
        window,
        lambda it: (*lines.theme(it, _CONCEPTS_OF_A_THEME), *lines.rest_of(it, _CONCEPTS_OF_A_THEME)),
    )


def concepts(
    agent: Agent,
    selection: Annotated[Selection, _RANGE | _WHO | _ABOUT],
    window: Annotated[Window, 15],
    query: Annotated[str | None, "Finds concepts by name and meaning."] = None,
    kind: Annotated[Literal["problem", "request", "praise", "question"] | None, None] = None,
) -> Lines:
    """The points that customers make, counted within the selection: the largest first, or the best for `query`."""
    found = [each for each in agent.find_concepts(query, selection=selection) if kind in (None, each.kind)]
    if selection.theme:  # its messages also make points of other themes
        own = agent.theme(selection.theme).id
        found = [each for each in found if each.theme == own]
    if not found:
        yield from _nothing(agent, selection, "concept")
        yield from ["For what only a few say, try `ask`, or `messages` with `words`."] * bool(query)
        return
    yield from _paged(found, "concept", window, lambda each: [lines.concept(each)])


def count(
    agent: Agent,
    selection: Selected,
    window: Annotated[Window, 15],
    by: Annotated[str | None, "Break it down by source, rating or a segment such as version."] = None,
) -> Lines:
    """How many messages meet all the conditions, and their share of those in the same range and segments."""
    if not (found := agent.count(selection=selection)):
        yield from _nothing(agent, selection)
        return
    whole = selection.population
    yield _size(agent, selection, found)
    if by is None:
        return
    values = agent.segment_values(selection=selection)
    if not (own := [each for each in values if each.name == by]):
        raise InputError(f"These messages have no such segment. Give `by` one of: {_names(values)}")
    page = window.of(own)
    yield from ["By value, as a share of all messages with that value:"] * (whole != selection)
    for each in page.items:
        total = agent.count(selection=whole.with_value(by, each.value)) if whole != selection else 0
        size = lines.share(each.messages, total) if total else f"{each.messages:,}"
        yield f"{fenced(each.value)}: {size}"
    yield from lines.more(page)
    if by not in selection.named_values and not page.next and (rest := found - sum(it.messages for it in own)):
        yield f"{rest:,} with no value, or a rare one"


def messages(
    agent: Agent,
    selection: Selected,
    window: Annotated[Window, 10],
    item: Annotated[str | None, "Only those behind this exception of the same selection's digest."] = None,
) -> Lines:
    """The messages behind a count, the latest to arrive first."""
    if item:
        _, refs = agent.item_messages(item, selection=selection)
        some = window.of_latest(refs, str)
        total, page = len(refs), Page(items=tuple(agent.events_among(some.items)), next=some.next)
    else:
        total, page = agent.count(selection=selection), window.of_messages(agent, selection)
    yield from [counted(total, "message")] if total else _nothing(agent, selection)
    yield from (*(lines.message(each, words=selection.words) for each in page.items), *lines.more(page))


def trend(agent: Agent, selection: Selected) -> Lines:
    """The selected messages over time, as a share of all in the same range and segments."""
    if not (found := agent.count(selection=selection)):
        yield from _nothing(agent, selection)
        return
    yield _size(agent, selection, found)
    points, is_a_part = agent.trend_of(selection), selection != selection.population
    for each in points:
        yield f"from {lines.when(each.start)}: " + (
            lines.share(each.messages, each.total) if is_a_part else f"{each.total:,}"
        )
    if not points:
        yield "Too few dated messages for a trend. Widen the selection."
    elif undated := found - sum(each.messages for each in points):
        yield f"{undated:,} with no usable time"


def compare(
    agent: Agent,
    selection: Annotated[Selection, _WHO],
    window: Annotated[Window, 8],
    mark: Annotated[str | None, "A date, or a recorded release. By default, the latest release."] = None,
    about: Annotated[Several[str], "Concepts (c12) or phrases. By default, every problem."] = (),  # type: ignore[assignment]
    days: Annotated[float, "On each side."] = 14,
) -> Lines:
    """Did a release or a fix change things? Shares before and after it, tested against chance."""
    if wrong := [each for each in about if is_ref(each) and each[0] != "c"]:
        raise InputError(
            f"`about` takes concepts and phrases. For those of {wrong[0]}, call `concepts`; or use `trend`."
        )
    marks = [each.name for each in agent.marks()]
    if not (mark in marks or is_a_time(mark) if mark else marks):
        known = f", or one of: {fenced(', '.join(marks))}" if marks else ". No release is recorded."
        raise InputError(f"Give `mark` a date such as 2026-03-25{known}")
    found = agent.compare(mark or None, about, days=days, selection=selection)
    yield (
        f"Around {lines.when(found.mark.time)}{f' {fenced(found.mark.name)}' * (found.mark.name in marks)}: "
        f"{counted(found.before, 'message')} before, from {date(found.first)}, "
        f"and {found.after:,} after, to {date(found.last)}."
    )
    yield from _paged(found.concepts, "matter", window, lines.compared)
    yield from (f"NOTE {each}" for each in found.notes)


def evidence(
    agent: Agent,
    id: Annotated[str, "A concept, theme, incident, message, belief or proposal: c12, t3, i1, e34, b2 or p5."],
    selection: Population,
    window: Annotated[Window, 8],
    stance: Annotated[Literal["for", "against", "neutral"] | None, "Only this side of a concept."] = None,
) -> Lines:
    """One record, with what it rests on. For a message, its whole text."""
    if not is_ref(id, "ctiebp"):
        raise InputError("Give an id such as c12, t3, i1, e34, b2 or p5. To search, use `concepts` or `ask`.")
    if (stance and id[0] != "c") or (selection != EVERYTHING and id[0] not in "cti"):
        raise InputError("`stance` narrows only a concept, and a selection only a concept, a theme or an incident.")
    if id[0] == "t":
        theme = agent.theme(id, selection=selection)
        page = window.of(theme.concepts)
        yield from lines.theme(theme.model_copy(update={"concepts": page.items}), window.limit)
        yield from lines.more(page) if page.next else lines.rest_of(theme, len(theme.concepts))
        return
    match found := agent.show(id, limit=window.limit, selection=selection):
        case ConceptDetail():
            yield from _concept(agent, found, selection, window, stance and Stance(stance))
        case IncidentDetail():
            yield from (*lines.incident(found.incident), *lines.work(None if window.cursor else found.work))
            yield from map(lines.workaround, () if window.cursor else found.workarounds)
            latest = window.of_messages(agent, selection.but(incident=id))
            yield from (*map(lines.message, latest.items), *lines.more(latest))
        case EventDetail():
            yield from _message(found)
        case BeliefDetail():
            yield lines.belief(found.belief, _A_WHOLE_MESSAGE)
            yield from (f"  rests on {lines.quote(each)}" for each in found.evidence)
            yield from (f"  beside it, {lines.belief(each)}" for each in found.history[: window.limit])
            yield from (f"  drift, not accepted, {it.tier}, {lines.quote(it.quote)}" for it in found.drift)
        case ProposalDetail():
            yield lines.proposal(found.proposal)
            yield from map(lines.excerpt, agent.in_context(found.evidence))


def beliefs(
    agent: Agent,
    window: Annotated[Window, 20],
    valid_at: Annotated[str | None, "What held at this time. By default, now."] = None,
    all: Annotated[bool, "Also those that are not in force."] = False,
) -> Lines:
    """What the organisation accepts as true, such as its policies. No amount of feedback makes a belief."""
    found = agent.beliefs(everything=all, valid_at=valid_at)
    yield from _paged(found, "belief", window, lambda each: [lines.belief(each)])


def ask(
    agent: Agent,
    question: Annotated[str, "In plain words. It may name a period or a version."],
    budget: Annotated[int, "Tokens for the answer."] = 1_000,
) -> Lines:
    """The beliefs, concepts and single messages that answer a question, with quotes. Before you use its count,
    check that the concept which it counts is what you meant.
    """
    if not BUDGET_TOKENS[0] <= budget <= _MOST_TOKENS:
        raise InputError(f"Give a budget of {BUDGET_TOKENS[0]} to {_MOST_TOKENS:,} tokens.")
    answer = agent.ask(question, limit=findings_for(budget))
    if of := answer.counted:
        listing = of.model_copy(update={"command": f"`messages` {lines.arguments(of.selection)}"})
        answer = answer.model_copy(update={"counted": listing})
    text = to_context(fitted(answer, budget), is_cut=not answer.is_empty)
    yield text.rstrip() or "Nothing relevant was found. Try other words, or see what there is with `themes`."


def proposals(
    agent: Agent,
    window: Annotated[Window, 10],
    state: Annotated[Literal["open", "applied", "rejected", "undone", "outdated", "all"], None] = "open",
    mine: Annotated[bool, "Only your own."] = False,
) -> Lines:
    """Proposed changes to concepts and themes, and what became of them, the latest first."""
    found = [it for it in agent.proposals(None if state == "all" else state) if not mine or it.author == agent.name]
    page = window.of_latest(found, attrgetter("id"))
    yield from (counted(len(found), "proposal"), *map(lines.proposal, page.items), *lines.more(page))


def _paged(found: Sequence[T], noun: str, window: Window, said: Callable[[T], Lines]) -> Lines:
    page = window.of(found)
    yield counted(len(found), noun)
    yield from (line for each in page.items for line in said(each))
    yield from lines.more(page)


def _size(agent: Agent, selection: Selection, found: int) -> str:
    whole, within = selection.population, agent.resolved(selection)
    size = (
        counted(found, "message") if whole == selection else lines.share(found, agent.count(selection=whole), "message")
    )
    return size + f" since {lines.when(within.since)}" * bool(selection.last)


def _nothing(agent: Agent, selection: Selection, noun: str = "message") -> Lines:
    """With what the scope does have, since a wrong date or spelling would otherwise read as a true zero."""
    yield counted(0, noun)
    if selection.has_range and (times := agent.plausible_times()):
        yield f"The scope's messages run from {date(times.first)} to {date(times.last)}."
    values = agent.segment_values() if selection.named_values else []
    for name, value in selection.named_values.items():
        own = [each.value for each in values if each.name == name]
        if not own:
            yield f"No message has that segment. There are: {_names(values)}"
        elif value.lower() not in map(str.lower, own):
            yield f"The usual values of {fenced(f'{name}: {listed(own, _VALUES_NAMED)}')}"


def _names(values: Sequence[SegmentValue]) -> str:
    return fenced(", ".join(dict.fromkeys(each.name for each in values)))


def _concept(agent: Agent, found: ConceptDetail, selection: Selection, window: Window, stance: Stance | None) -> Lines:
    it = found.concept
    yield lines.concept(it)
    if not window.cursor:
        yield from [f"  {fenced(found.description)}"] if found.description else []
        yield from (*lines.work(found.work), *map(lines.workaround, found.workarounds))
        sides = (f"{count:,} {side}" for side, count in found.sides.items() if count)
        yield f"  {joined(it.first_seen and f'first {date(it.first_seen)}', *sides)}"
        yield from (f"  near {ref}: {fenced(label)}" for ref, label in islice(agent.neighbours(it.id).items(), _ALIKE))
    page = window.fetched(
        lambda limit, before: agent.excerpts(it.id, limit, before, stance, selection=selection), attrgetter("span.ref")
    )
    yield from (*map(lines.excerpt, page.items), *lines.more(page))


def _message(found: EventDetail) -> Lines:
    it = found.event
    yield lines.message(it, _A_WHOLE_MESSAGE)
    if lines.why_withheld(it):
        return
    fields = {"source": it.source, "id": it.id, "subject": it.subject} | it.segments
    yield f"  {joined(it.tier, it.stance, *it.kinds, *it.harms)}, " + fenced(
        joined(*(f"{name}={value}" for name, value in fields.items() if value))
    )
    yield from (f"  in {each}: {fenced(found.labels[each])}" for each in it.concepts if each in found.labels)


_READS = (
    digest,
    ask,
    inbox,
    incidents,
    themes,
    concepts,
    count,
    messages,
    trend,
    compare,
    evidence,
    beliefs,
    proposals,
)
TOOLS = {each.__name__: tool_of(each) for each in _READS}
