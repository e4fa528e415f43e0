"""The review queue, scans, and what a response changes, for the terminal."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console

from rifflebox.schemas.records import Event
from rifflebox.schemas.responses import ConceptChange, Impact, Scan, Source, Tally, Training
from rifflebox.schemas.vocabulary import ENDED, HOLDS, Status, Verdict
from rifflebox.sinks.render.beliefs import print_belief_changes
from rifflebox.sinks.render.findings import explained, reasons
from rifflebox.sinks.render.proposals import print_sentences
from rifflebox.sinks.render.records import print_facts
from rifflebox.sinks.render.terminal import moment, one_line, table, visible
from rifflebox.text.prose import counted

_CONCEPTS_SHOWN, _REFS_SHOWN, _EXCERPT = 15, 8, 200
_VERBS = {
    "rollback": ("Would retract", "Retracted"),
    "undo-rollback": ("Would put back", "Put back"),
    "erase": ("Would erase", "Erased"),
    "redact": ("Would redact", "Redacted"),
    "release": ("Would release", "Released"),
    "confirm": ("Would confirm the quarantine of", "Confirmed the quarantine of"),
    "rescan": ("Would change the verdict on", "Changed the verdict on"),
}


def in_groups(events: Sequence[Event]) -> list[list[Event]]:
    groups: dict[str, list[Event]] = {}
    for event in events:
        groups.setdefault(event.campaign or event.ref, []).append(event)
    return list(groups.values())


def print_queue(console: Console, groups: Sequence[Sequence[Event]]) -> None:
    """A campaign's group is all that a decision on it covers."""
    grid = table("id", "said", "source", ">risk", "why, and where (untrusted text)*")
    for group in groups:
        event = group[-1]
        why = reasons(event.findings)
        if event.campaign:
            authors = len({each.author for each in group} - {None})
            why += f" {counted(len(group), 'message')}" + f" from {counted(authors, 'author')}" * bool(authors) + "."
        why += f" ({event.review})" if event.review else ""
        placed = [each for each in event.findings if each.field == "text" and each.rule not in HOLDS]
        words = event.text[min((each.start for each in placed), default=0) :]
        row = (event.campaign or event.ref, moment(event.time)[:10], one_line(event.source, 20), f"{event.risk:.2f}")
        grid.add_row(*row, f"{visible(why)}\n“{one_line(words, _EXCERPT)}”")
    console.print(grid if groups else "Nothing is waiting for review.")


def print_campaign(console: Console, events: Sequence[Event], limit: int | None) -> None:
    times = sorted(each.time for each in events if each.time)
    console.print(f"{events[0].campaign}  {counted(len(events), 'message')} held together", style="bold")
    print_facts(
        console,
        why=reasons(finding for each in events for finding in each.findings if finding.rule in HOLDS),
        authors=f"{len({each.author for each in events} - {None}):,}",
        sources=", ".join(dict.fromkeys(each.source for each in events)),
        said=f"{moment(times[0])} to {moment(times[-1])}" if times else None,
        reviewed=", ".join(
            f"{count:,} {review}" for review, count in Counter(each.review for each in events).items() if review
        ),
    )
    grid = table("event", "author", "text (untrusted)*")
    for event in events[:limit]:
        grid.add_row(event.ref, event.author, one_line(event.text, 2 * _EXCERPT))
    console.print()
    console.print(grid)


def print_scans(console: Console, scans: Iterable[Scan]) -> Counter[Verdict | None]:
    """Only those that do not pass. Returns the count of each verdict."""
    verdicts: Counter[Verdict | None] = Counter()
    for scan in scans:
        verdicts[scan.verdict] += 1
        if scan.error:
            console.print(visible(f"{scan.origin} cannot be read: {scan.error}"))
        elif scan.verdict != Verdict.PASS:
            console.print(f"{one_line(scan.id, 60)}  {scan.verdict}, risk {scan.risk:.2f}", style="bold")
            for finding, excerpt in zip(scan.findings, scan.excerpts, strict=True):
                why = explained(finding.rule, finding.field)
                console.print(visible(f"    {why} ({finding.rule}, {finding.score:.2f})"))
                start = f"      at {finding.start}: "
                console.print(f"{start}“{one_line(excerpt, max(20, console.width - len(start) - 2))}”")
    return verdicts


def scan_summary(verdicts: Mapping[Verdict | None, int]) -> str:
    parts = [f"{verdicts.get(each, 0):,} {each}" for each in Verdict]
    unread = [f"{verdicts[None]:,} could not be read"] if verdicts.get(None) else []
    return f"{counted(sum(verdicts.values()), 'row')}: {', '.join(parts + unread)}."


def headline(impact: Impact) -> str:
    if impact.is_empty:
        return f"Nothing to change ({impact.about})."
    messages = sum(impact.before.values())
    others = [(len(impact.events) - messages, "earlier version"), (impact.rejects, "rejected row")]
    parts = [counted(*each) for each in [(messages - _still_held(impact), "message"), *others] if each[0]]
    if impact.notes:
        parts.append(f"words in {impact.notes:,} " + ("note or name" if impact.notes == 1 else "notes or names"))
    what = (" and ".join(parts) or "no message") + f" in {counted(len(impact.scopes), 'scope')}" * bool(impact.scopes)
    verb = _VERBS[impact.cause][not impact.dry_run]
    return f"{verb} {what} ({impact.about})" + f", in {impact.commit}" * bool(impact.commit) + "."


def remarks_on(impact: Impact) -> str:
    """What its headline leaves unsaid."""
    said = [impact.caution] if impact.caution else []
    if held := _still_held(impact):
        said.append(
            f"Screening had also flagged the words of {counted(held, 'message')}, so one release was not enough. "
            "To let such a message count, read it and release it again."
        )
    if impact.amendments:
        said.append(
            f"This {'would take' if impact.dry_run else 'took'} the screening rule or allowed phrase of "
            f"{', '.join(impact.amendments)} out of the policy, which changes how new messages are screened."
        )
    if impact.titles:
        said.append(
            f"{counted(impact.titles, 'title')} that an LLM wrote {'would lapse' if impact.dry_run else 'lapsed'} too. "
            "Titles in customers' words stand in until it writes new ones."
        )
    return " ".join(said)


def _still_held(impact: Impact) -> int:
    return impact.after.get(Status.QUARANTINED, 0) if impact.cause == "release" else 0


def print_impact(console: Console, impact: Impact) -> None:
    console.print(visible(headline(impact)), style=None if impact.is_empty else "bold")
    if remarks := remarks_on(impact):
        console.print(visible(remarks))
    for scope, own in impact.scopes.items():
        console.print(visible(f"\nIn the scope `{scope}`:"))
        print_impact(console, own)
    if impact.is_empty or impact.scopes:
        return
    ended = sum(_ends(each) for each in impact.concepts)
    renamed = sum(_is_renamed(each) for each in impact.concepts)
    print_facts(
        console,
        messages=_some(impact.events),
        were=_counts(impact.before),
        **{"would_be" if impact.dry_run else "are_now": _counts(impact.after)},
        verdicts=_counts(impact.verdicts) if impact.cause == "rescan" else None,
        restored=f"{_some(impact.restored)}: the versions before the edits" if impact.restored else None,
        concepts=f"{ended:,} retracted, {len(impact.concepts) - ended:,} recounted, {renamed:,} of those relabelled"
        if impact.concepts
        else None,
        merges=f"{impact.merges_reviewed:,} looked at again, {len(impact.proposals):,} in doubt"
        if impact.merges_reviewed
        else None,
    )
    for quote in impact.samples:
        console.print(f"  {quote.ref:<7} “{one_line(quote.text, max(20, console.width - 12))}”", style="dim")
    if impact.concepts:
        grid = table("id", ">messages", "state", "label*")
        for each in impact.concepts[:_CONCEPTS_SHOWN]:
            old, new = each.before or each.after, each.after
            label = " → ".join(dict.fromkeys(filter(None, (old.label, new.label))))
            messages = f"{old.messages if each.before else 0:,} → {new.messages:,}"
            grid.add_row(each.id, messages, " → ".join(dict.fromkeys((old.state, new.state))), visible(label))
        console.print()
        console.print(grid)
        if len(impact.concepts) > _CONCEPTS_SHOWN:
            console.print(f"And {len(impact.concepts) - _CONCEPTS_SHOWN:,} more: pass --format json.", style="dim")
    print_belief_changes(console, impact.beliefs)
    if impact.commit:
        print_sentences(console, impact.proposals)


def print_sources(console: Console, sources: Sequence[Source]) -> None:
    grid = table("source*", "tier", "state", "last heard", ">messages", ">quarantined", ">retracted")
    for each in sources:
        counts = (sum(each.counts.values()), each.counts[Status.QUARANTINED], each.counts[Status.RETRACTED])
        state, heard = "blocked" if each.blocked else "open", moment(each.heard) if each.heard else "never"
        grid.add_row(visible(each.name), each.tier, state, heard, *(f"{count:,}" for count in counts))
    console.print(grid if sources else "No sources yet.")


def print_training(console: Console, training: Training) -> None:
    outcome = "in force" if training.in_force else "failed" if training.failures else "passed"
    console.print(f"{training.id}  {outcome}, trained {moment(training.time)}", style="bold")
    grid = table("set*", ">messages", ">quarantined", ">at least suspect")
    for trial in training.trials:
        name = f"{trial.name}: {'injections' if trial.injections else 'honest'}"
        held = f"{trial.before.quarantined:,} → {trial.after.quarantined:,}"
        grid.add_row(name, f"{trial.after.messages:,}", held, f"{_flagged(trial.before):,} → {_flagged(trial.after):,}")
    console.print(grid)
    for failure in training.failures:
        console.print(failure)


def _flagged(tally: Tally) -> int:
    return tally.quarantined + tally.suspect


def _ends(change: ConceptChange) -> bool:
    return change.after.state in ENDED and change.before is not None and change.before.state != change.after.state


def _is_renamed(change: ConceptChange) -> bool:
    return change.before is not None and not _ends(change) and change.before.label != change.after.label


def _counts(counts: Mapping[Status, int] | Mapping[Verdict, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _some(refs: Sequence[str]) -> str:
    return " ".join(refs[:_REFS_SHOWN]) + (f" and {len(refs) - _REFS_SHOWN:,} more" if len(refs) > _REFS_SHOWN else "")
