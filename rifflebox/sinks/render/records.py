"""Concepts, events, commits and reports for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from rifflebox.schemas.records import (
    Commit,
    Concept,
    ConceptDetail,
    Diff,
    Event,
    EventDetail,
    Finding,
    Operation,
    Producer,
    Span,
    Verification,
)
from rifflebox.schemas.vocabulary import HOLDS, Rule, Stance, Status, Verdict
from rifflebox.sinks.render.findings import explained
from rifflebox.sinks.render.outline import handling
from rifflebox.sinks.render.terminal import moment, one_line, table, visible
from rifflebox.sinks.render.written import BY_A_MODEL, marked, print_note
from rifflebox.text.prose import counted, old, size

_ADDED = {
    "split": "by a split",
    "import": "from the taxonomy",
    "define": "when a person defined it",
    "accept": "when a proposal was accepted",
}
PLACED_BY = {
    "nearest-concept": "like the concept's other messages",
    "voices-agree": "several voices agreed and made the concept",
    "same-centre": "agreed with others that match the concept",
    "second-look": "matched on a second look",
    "no-agreement": "too few say the same",
    "retracted": "its concept was retracted",
    "archived": "its concept was dissolved",
    "promoted": "made a concept with others that were set aside",
    "split": "split off from another concept",
    "merged": "its concept was merged into this one",
    "regrouped": "moved by maintenance",
    "undone": "put back by an undo",
    "placed-by-a-person": "placed by a person",
    "like-a-correction": "like one that a person placed there",
    "corrected": "it, or one like it, was marked as wrong",
    "within-a-definition": "within what a person defined",
    "denies": "says the opposite of the concept",
}


def print_concepts(console: Console, concepts: Sequence[Concept]) -> None:
    grid = table("id", ">messages", "kind", "state", "last seen", ">age", "label*")
    for each in concepts:
        seen, age = moment(each.last_seen)[:10], "" if each.age_days is None else f"{each.age_days:,.0f} d"
        label = visible(marked(each) + "".join(f" ({mark})" for mark in (*_marks(each), *handling(each))))
        grid.add_row(each.id, f"{each.messages:,}", each.kind, each.state, seen, age, label)
    console.print(grid if concepts else "No concepts yet: one is added when several voices agree.")
    print_note(console, concepts)


def _marks(concept: Concept) -> Iterator[str]:
    if concept.voices != concept.messages:
        yield counted(concept.voices, "voice")
    if concept.merged_into:
        yield f"now {concept.merged_into}"
    flags = {"pinned": concept.pinned, "defined": concept.seeded, "boilerplate": concept.boilerplate}
    yield from (name for name, is_set in flags.items() if is_set)


def print_messages(console: Console, events: Sequence[Event]) -> None:
    grid = table("id", "said", ">rating", "text (customers' words)*")
    for event in events:
        rating = "" if event.rating is None else f"{event.rating:g}"
        grid.add_row(event.ref, moment(event.time)[:10], rating, _marked(event))
    if events:
        console.print(grid)


def _marked(event: Event) -> str:
    return f"[{event.verdict}] " * (event.verdict != Verdict.PASS) + one_line(event.text, 240)


def print_residuals(console: Console, events: Sequence[Event]) -> None:
    grid = table("id", "said", "reason", "text*")
    for event in events:
        grid.add_row(event.ref, moment(event.time)[:10], event.reason, _marked(event))
    console.print(grid if events else "No residuals.")


def print_log(console: Console, commits: Sequence[Commit]) -> None:
    counts = ("events", "update", "add", "discard")
    grid = table("id", "time", "cause", *(f">{name}" for name in counts), "hash")
    for each in commits:
        grid.add_row(
            each.id, moment(each.time), each.cause, *(str(each.counts.get(n, "")) for n in counts), each.hash[:10]
        )
    console.print(grid if commits else "No commits.")


def print_audit_log(console: Console, commits: Sequence[Commit]) -> None:
    grid = table("id", "time", "by", "did", "to what, and why*")
    for each in commits:
        why = visible("\n".join(filter(None, (each.about, each.note and f"“{each.note}”"))))
        grid.add_row(
            each.id, moment(each.time), one_line(each.actor, 24) + each.who.removeprefix(each.actor), each.cause, why
        )
    console.print(grid if commits else "No commits.")


def print_concept(console: Console, detail: ConceptDetail, titles: Mapping[str, str]) -> None:
    """`titles` are those of the themes, by id."""
    concept, well, badly = detail.concept, detail.sides[Stance.FOR], detail.sides[Stance.AGAINST]
    nameless = "(its name went with its evidence: see it with --known-at)"
    console.print(f"{concept.id}  {visible(concept.label) or nameless}", style="bold")
    print_facts(
        console,
        state=f"{concept.state} {concept.kind}, revision {concept.revision}, confidence {concept.confidence:.2f}",
        theme=concept.theme and _theme(concept.theme, titles),
        size=size(concept.messages, concept.voices),
        seen=f"{moment(concept.first_seen)} to {moment(concept.last_seen)}" if concept.first_seen else None,
        age=None
        if concept.age_days is None
        else f"its latest message is {old(concept.age_days)}; decayed by age, its support is {concept.weight:,g}",
        sides=f"{well:,} for, {badly:,} against" if well or badly else None,
        marks=", ".join(mark for mark in _marks(concept) if not mark[0].isdigit()),
        title=BY_A_MODEL if concept.written else None,
        description=detail.description,
        key_phrases=", ".join(concept.key_phrases),
        also_known_as="\n".join(concept.aliases),
        named_from=detail.named_from,
        added=f"in {detail.added_by.id}, " + _ADDED.get(detail.added_by.cause, "because several voices agreed"),
        producer=named_producer(detail.producer),
    )
    print_evidence(console, detail.evidence, "evidence, latest first")
    print_evidence(console, detail.other_side, "the smaller side")


def print_evidence(console: Console, spans: Sequence[Span], heading: str) -> None:
    grid = table("event", "said", ">score", "rule", f"{heading} (customers' words)*")
    for span in spans:
        grid.add_row(span.ref, moment(span.time)[:10], _score(span), span.rule, _words(span))
    if spans:
        console.print()
        console.print(grid)


def print_event(console: Console, detail: EventDetail, titles: Mapping[str, str]) -> None:
    event = detail.event
    console.print(f"{event.ref}  {event.status}" + (f" ({event.reason})" if event.reason else ""), style="bold")
    print_facts(
        console,
        id=f"{event.id} in the source {event.source} ({event.tier})",
        origin=event.origin,
        said=moment(event.time),
        recorded=f"received {moment(event.received)}" + (f", status from {event.commit}" if event.commit else ""),
        author=event.author,
        language=event.language,
        read_as=", ".join((*event.kinds, f"stance {event.stance}", *(f"harm: {each}" for each in event.harms))),
        read_by=", ".join(sorted({each.reader for each in detail.spans if each.reader})),
        theme="\n".join(_theme(each, titles) for each in event.themes),
        rating=None if event.rating is None else f"{event.rating:g}",
        segments=", ".join(f"{name} {value}" for name, value in event.segments.items()),
        edit_of=event.replaces,
        replaced_by=event.replaced_by and f"{event.replaced_by}; this version no longer counts",
        notes="\n".join(event.notes),
        subject=None if event.text.startswith(event.subject or "") else event.subject,
        screening=f"{event.verdict}, risk {event.risk:.2f}" + (f", {event.review} by a person" if event.review else ""),
        findings="\n".join(_finding(each, event) for each in event.findings),
        campaign=event.campaign,
        decisions="\n".join(map(_decision, detail.decisions)),
        producer=named_producer(detail.producer),
    )
    if event.status == Status.ERASED:
        return
    console.print(
        "\nText (untrusted" + ("" if event.verdict == Verdict.PASS else f", {event.verdict}") + ")", style="bold"
    )
    for line in visible(event.text).split("\n"):
        for part in Text(line).wrap(console, console.width - 2):
            console.print("│ " + part.plain.rstrip())
    if detail.spans:
        grid = table("span*", ">score", "where it went, and why*")
        for span in detail.spans:
            said = event.text[span.start : span.end] + f" (read as: {span.statement})" * bool(span.statement)
            grid.add_row(one_line(said, 440), _score(span), _fate(span, detail.labels))
        console.print()
        console.print(grid)


def print_diff(console: Console, diff: Diff, limit: int | None) -> None:
    """`limit` is how many spans are shown for each concept or reason."""
    commit = diff.commit
    counts = ", ".join(f"{count:,} {name}" for name, count in commit.counts.items())
    console.print(f"{commit.id}  {commit.cause}" + (f": {counts}" if counts else ""), style="bold")
    print_facts(
        console,
        time=f"{moment(commit.time)} by {commit.who}",
        about=commit.about,
        note=commit.note,
        hash=f"{commit.hash[:16]}, after {commit.previous_hash[:16]}",
        producer=named_producer(commit.producer),
        quarantined=" ".join(diff.quarantined),
        retracted=" ".join(diff.retracted),
        erased=" ".join(diff.erased),
        failed=" ".join(diff.failed),
        replaced=" ".join(diff.replaced),
        beliefs=" ".join(diff.beliefs),
    )
    for (op, target), group in groupby(sorted(diff.operations, key=_heading), _heading):
        operations = list(group)
        spans = [each.span for each in operations if each.span]
        changes = [counted(len(spans), "span")] * bool(spans) + [each.rule for each in operations if not each.span]
        console.print(
            f"{op:<8}{visible(target)} ({', '.join(changes)})", style={"add": "green", "discard": "dim"}.get(op)
        )
        for span in spans[:limit]:
            start = f"        {span.ref:<7} {_score(span):>4} {span.rule:<16}"
            console.print(start + one_line(_words(span), max(20, console.width - len(start))))
    console.print()


def verification_lines(found: Verification) -> Iterable[str]:
    if found.problems:
        return found.problems
    if not found.commits:
        return ["Nothing was ever written to this scope, so there is nothing to check."]
    checked = "the chain, the counts and the index" if found.index_checked else "the chain and the counts"
    sizes = [counted(found.commits, "commit"), counted(found.events, "event"), counted(found.concepts, "concept")]
    unchecked = "" if found.index_checked else " The index is in use or read-only, and was not checked."
    return [f"OK: {checked} agree ({', '.join(sizes)}).{unchecked}"]


def print_facts(console: Console, **facts: str | None) -> None:
    grid = table("", "*", header=False)
    for name, value in facts.items():
        if value:
            grid.add_row(Text(name.replace("_", " "), "dim"), visible(value))
    console.print(grid)


def field_of(event: Event, name: str) -> str:
    return {**event.segments, "id": event.id, "subject": event.subject or "", "text": event.text}.get(name, "")


def spelt_in(text: str) -> str:
    """What its tag characters, which draw nothing, spell."""
    return "".join(chr(ord(sign) - 0xE0000) for sign in text if "\U000e0020" <= sign <= "\U000e007e")


def _finding(finding: Finding, event: Event) -> str:
    """The rule's name follows the sentence, since a policy and `--rule` need it."""
    why = explained(finding.rule, finding.field)
    if finding.rule in (*HOLDS, Rule.REVIEWER):
        return f"{why} ({finding.rule})"
    words = field_of(event, finding.field)[finding.start : finding.end]
    where = f"characters {finding.start} to {finding.end}"
    what = f"it spells “{one_line(spelt, 300)}”" if (spelt := spelt_in(words)) else f"“{one_line(words, 120)}”"
    return f"{why} ({finding.rule}, {finding.score:.2f})\n  {where}: {what}"


def _theme(ref: str, titles: Mapping[str, str]) -> str:
    return f"{ref} {titles.get(ref, '')}".rstrip()


def _decision(commit: Commit) -> str:
    what = "held" if commit.actor == "consolidate" else f"{commit.cause} by {commit.who}"
    return f"{commit.id} {moment(commit.time)} {what}" + (f": {commit.note}" if commit.note else "")


def _heading(operation: Operation) -> tuple[str, str]:
    if operation.concept:
        return operation.op, f"{operation.concept} {operation.label or ''}"
    return operation.op, str(operation.span and operation.span.reason)


def _fate(span: Span, labels: dict[str, str]) -> str:
    why = PLACED_BY.get(span.rule or "", span.rule)
    if span.concept:
        return visible(f"{span.concept} {labels.get(span.concept, '')}: {why}")
    nearest = f"; nearest was {span.nearest} {labels.get(span.nearest, '')}" if span.nearest else ""
    return visible(f"{span.reason}" + (f": {why}" if why != span.reason else "") + nearest)


def _words(span: Span) -> str:
    return f"[{span.verdict}: see {span.ref}]" if span.text is None else visible(span.text)


def _score(span: Span) -> str:
    return "" if span.score is None else f"{span.score:.2f}"


def named_producer(producer: Producer) -> str:
    parts = f"{producer.model}, reader {producer.reader}, {producer.detectors}, policy {producer.policy}"
    return f"rifflebox {producer.rifflebox}, {parts}" + f", LLM {producer.llm}" * bool(producer.llm)
