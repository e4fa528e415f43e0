"""Records as lines for a language model. All that a person or a model wrote is fenced, titles and segments too."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from rifflebox.schemas.beliefs import Belief
from rifflebox.schemas.console import Excerpt, Page
from rifflebox.schemas.digest import Compared, DigestException, DigestTheme, Period, Theme
from rifflebox.schemas.incidents import Incident
from rifflebox.schemas.know_how import KnowHow
from rifflebox.schemas.records import Concept, Event, Proposal, Quote
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import State, Status, Verdict, WorkStatus
from rifflebox.schemas.work import InboxItem, Work
from rifflebox.sinks.render import work as wording
from rifflebox.sinks.render.context import fenced
from rifflebox.sinks.render.outline import status_of
from rifflebox.sinks.render.proposals import sentence
from rifflebox.sinks.render.written import marked
from rifflebox.text.clean import readable
from rifflebox.text.prose import counted, date, listed, percent, size, titled
from rifflebox.text.words import find_phrase

# Characters of a message in a list, and of what stands around a span.
IN_A_LIST, _AROUND = 300, 80
_CONCEPTS_OF_AN_ITEM, _LATEST_ACTIVITY = 3, 5


def when(time: datetime | None) -> str:
    """As `since` and `until` take it."""
    return f"{time:%Y-%m-%dT%H:%M}Z".removesuffix("T00:00Z") if time else "undated"


def joined(*parts: object) -> str:
    return ", ".join(str(each) for each in parts if each)


def share(part: int, whole: int, noun: str = "") -> str:
    return f"{part:,} of {counted(whole, noun) if noun else f'{whole:,}'}" + (
        f" ({percent(part / whole)})" if whole else ""
    )


def more(page: Page[Any]) -> Iterator[str]:
    if page.next:
        yield f"More: repeat the call with cursor={page.next}."


def arguments(selection: Selection) -> str:
    """As the tools take it."""
    found = {name: [it.removesuffix("T00:00:00Z") for it in some] for name, some in selection.by_option().items()}
    return json.dumps({name: each if each[1:] else each[0] for name, each in found.items()}, ensure_ascii=False)


def quote(it: Quote, width: int = IN_A_LIST) -> str:
    return f"{it.ref} {date(it.time)}: {fenced(it.text, width)}"


def why_withheld(it: Event) -> str | None:
    if it.verdict != Verdict.PASS:
        return "suspect" if it.verdict == Verdict.SUSPECT else "held"
    if it.replaced_by:
        return f"replaced by {it.replaced_by}"
    return None if it.status in (Status.ATTACHED, Status.RESIDUAL) else it.status


def message(it: Event, width: int = IN_A_LIST, words: str | None = None) -> str:
    """A long one is shown from just before the `words` that it was found by."""
    facts = joined(f"{it.ref} {date(it.time)}", rated(it.rating), " ".join(it.concepts) or it.reason)
    if why := why_withheld(it):
        return f"{facts}: text withheld ({why})"
    text = readable(it.text)
    if words and len(text) > width and (found := find_phrase(text, words)) and found[1] > width - _AROUND:
        text = _ending(text[: found[0]]) + text[found[0] :]
    return f"{facts}: {fenced(text, width)}"


def excerpt(it: Excerpt) -> str:
    facts = joined(f"{it.span.ref} {date(it.span.time)}", rated(it.rating), it.span.stance)
    if it.span.text is None:
        return f"{facts}: text withheld (suspect)"
    after = it.after[:_AROUND].rpartition(" ")[0] + "…" if len(it.after) > _AROUND else it.after
    return f"{facts}: {fenced(_ending(it.before) + it.span.text + after, IN_A_LIST + 2 * _AROUND)}"


def _ending(text: str) -> str:
    return "…" + text[-_AROUND:].partition(" ")[2] if len(text) > _AROUND else text


def handling(it: Concept | Incident | DigestException | InboxItem) -> str:
    """Empty until a person has taken it up."""
    status = (it.regressed or it.status != WorkStatus.NEW) and f"status {status_of(it)}"
    return joined(status, it.owner and f"owner {fenced(it.owner)}")


def workaround(it: KnowHow) -> str:
    step, voices = fenced(it.label) if it.label else "withheld", f"helped {it.worked:,} and not {it.failed:,}"
    return f"  unverified workaround, {voices} ({listed(it.refs, 3)}): {step}"


def work(it: Work | None) -> Iterator[str]:
    if it:
        yield from [f"  ticket {fenced(it.ticket)}"] if it.ticket else []
        yield from (f"  fix {fenced(each)}" for each in (wording.compared(it.fix) if it.fix else ()))
        for each in it.activity[:_LATEST_ACTIVITY]:
            yield f"  {date(each.time)} {fenced(wording.told(each, it.id), IN_A_LIST)}"


def inbox_item(it: InboxItem) -> str:
    return f"{joined(it.id, counted(it.messages, 'message'), handling(it))}: {fenced(marked(it))}"


def concept(it: Concept) -> str:
    facts = joined(
        f"{it.id} {it.kind}",
        it.state != State.CONFIRMED and it.state,  # which would read as "true", and means only "many say it"
        size(it.messages, it.voices),
        it.theme and f"in {it.theme}",
        it.pinned and "pinned",
        it.last_seen and f"last {date(it.last_seen)}",
        handling(it),
    )
    return f"{facts}: {fenced(marked(it))}"


def theme(it: Theme, most: int) -> Iterator[str]:
    figures = (rated(it.rating), shift(it.recent, it.was)) if isinstance(it, DigestTheme) else ()
    facts = joined(f"{it.id or 'no theme'} {counted(it.messages, 'message')}", *figures)
    yield f"{facts}: {fenced(marked(it))}"
    for each in it.concepts[:most]:
        yield f"  {each.id} {each.kind}, {each.messages:,}: {fenced(marked(each))}"


def rest_of(it: Theme, shown: int) -> Iterator[str]:
    left = max(len(it.concepts) - shown, 0)
    if rest := joined(left and counted(left, "more concept"), it.other and f"{it.other:,} in no concept"):
        yield f"  and {rest}"


def shift(recent: float | None, was: float | None) -> str:
    return "" if recent is None or was is None else f"lately {percent(recent)} (was {percent(was)})"


def period(it: Period) -> str:
    return joined(f"{date(it.first)} to {date(it.last)}", counted(it.messages, "message"), rated(it.rating))


def incident(it: Incident) -> Iterator[str]:
    facts = joined(
        f"{it.id} {it.course}",
        it.alerted and "alerted",
        f"from {when(it.onset)}" + f" to {when(it.ended)}" * bool(it.ended),
        size(it.messages, it.voices),
        " ".join(it.concepts[:_CONCEPTS_OF_AN_ITEM]),
        handling(it),
    )
    yield f"{facts}: {fenced(marked(it))}"
    yield f"  {fenced(it.why)}"  # it may name a segment's value


def exception(it: DigestException) -> Iterator[str]:
    if it.kind == "outlier" and it.quotes:
        yield f"outlier, unverified, {quote(it.quotes[0])}"
        return
    concepts = [each for each in it.concepts[:_CONCEPTS_OF_AN_ITEM] if each != it.ref]
    facts = joined(
        f"{'ALERT ' * it.alert}{it.kind} {it.ref}",
        counted(len(it.events), "message"),
        " ".join(concepts),
        it.harm and it.harm.leaving and f"{it.harm.leaving:,} leaving",
        it.harm and it.harm.lost_data and f"{it.harm.lost_data:,} lost data",
        handling(it),
    )
    yield f"{facts}: {fenced(marked(it))}"
    yield f"  {fenced(it.why)}"
    if it.quotes and (it.alert or not it.ended):
        yield f"  {quote(it.quotes[0])}"


def compared(it: Compared) -> Iterator[str]:
    facts = joined(
        f"{it.id or 'words'} {it.outcome}",
        f"{percent(it.share_before)} to {percent(it.share_after)}",
        f"voices {it.before:,} to {it.after:,}",
        it.onset and f"before counts from its rise at {when(it.onset)}",
    )
    yield f"{facts}: {fenced(it.label)}"
    if it.still_affected:
        where = "; ".join(f"{each.segment}: {each.voices:,} of {each.messages:,}" for each in it.still_affected)
        yield f"  after, on {fenced(where)}"


def belief(it: Belief, width: int = IN_A_LIST) -> str:
    facts = joined(
        f"{it.id} {it.state}",
        it.lapse,
        f"from {date(it.valid_from)}" + f" to {date(it.valid_until)}" * bool(it.valid_until),
        it.authority,
        it.superseded_by and f"replaced by {it.superseded_by}",
        it.conflicts_with and f"conflicts with {' '.join(it.conflicts_with)}",
    )
    return f"{facts}: {fenced(titled(it.subject, it.statement), width) if it.statement else 'text withheld'}"


def proposal(it: Proposal) -> str:
    said = joined(f"by {it.author}", it.decided_by and f"decided by {it.decided_by}")
    why = it.note or it.rationale
    return f"{it.id} {it.state}: {fenced(f'{sentence(it)} ({said}). {why}', 2 * IN_A_LIST)}"


def rated(rating: float | None) -> str:
    return "" if rating is None else f"rated {rating:g}"
