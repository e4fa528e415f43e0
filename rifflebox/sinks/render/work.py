"""Owners, statuses, fixes and the inbox, in words and for the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console

from rifflebox.schemas.records import Event
from rifflebox.schemas.work import Activity, Fix, FixOutcome, Inbox, InboxItem, Reports, Work
from rifflebox.sinks.render.outline import status_of
from rifflebox.sinks.render.records import print_facts
from rifflebox.sinks.render.terminal import moment, one_line, table, visible
from rifflebox.sinks.render.written import marked, print_note
from rifflebox.text.prose import counted, day, percent

TRACKERS = {"github": "GitHub", "jira": "Jira", "linear": "Linear"}
EMPTY = "Nothing is waiting."
_OUTCOMES = {
    FixOutcome.UNCLEAR: "Reports have not clearly fallen yet.",
    FixOutcome.FELL: "Reports have fallen beyond chance.",
    FixOutcome.CAME_BACK: "Reports fell, and then came back.",
    FixOutcome.NEVER_FELL: "Reports have gone on: the fix does not seem to have worked.",
}


def summary(work: Work) -> str:
    return f"{work.id} is {status_of(work)}, and " + (f"{work.owner} owns it." if work.owner else "has no owner.")


def verdict(fix: Fix) -> str:
    if not fix.after.messages:
        return f"No message has come {f'on version {fix.version} or later' if fix.version else 'since the fix'} yet."
    late = f" {counted(fix.stragglers, 'voice')} since on an earlier version, or on none, did not count."
    return _OUTCOMES[fix.outcome] + late * bool(fix.stragglers)


def sides(fix: Fix) -> Iterator[tuple[str, Reports]]:
    yield "Before" + (f", from {day(fix.before.since)}" if fix.before.since else ""), fix.before
    yield f"On {fix.version} or later" if fix.version else f"Since {day(fix.at)}", fix.after
    if fix.back and fix.back.since and fix.outcome == FixOutcome.CAME_BACK:
        yield f"Back, from {day(fix.back.since)}", fix.back


def figures(reports: Reports) -> str:
    return f"{counted(reports.voices, 'voice')} reported it, among {counted(reports.messages, 'message')}"


def compared(fix: Fix) -> list[str]:
    return [verdict(fix), *(f"{name}: {percent(each.share)}, {figures(each)}" for name, each in sides(fix))]


def told(step: Activity, ref: str) -> str:
    on = f" on {step.item}" * (step.item != ref)
    return f"{step.change or 'Note'}{on} by {step.by}" + (f": {step.note}" if step.note else "")


def sections(inbox: Inbox) -> Iterator[tuple[str, str, Sequence[InboxItem]]]:
    """Those that hold anything, each with its key and its heading."""
    more = f", and {inbox.more_new:,} smaller ones that move up as you decide" * bool(inbox.more_new)
    headings = {
        "regressed": "Regressed",
        "new": "New" + (f": {len(inbox.new)}{more}" if more else ""),
        "mine": f"Assigned to {inbox.owner}",
        "unowned": "Largest without an owner",
        "fixed": "Fixed lately",
    }
    return ((key, heading, getattr(inbox, key)) for key, heading in headings.items() if getattr(inbox, key))


def print_work(console: Console, work: Work) -> None:
    console.print()
    print_facts(
        console,
        status=status_of(work),
        owner=work.owner,
        ticket=work.ticket,
        fix="\n".join(compared(work.fix)) if work.fix else None,
        activity="\n".join(f"{day(each.time)}  {told(each, work.id)}" for each in work.activity),
    )


def print_inbox(console: Console, inbox: Inbox) -> None:
    found = list(sections(inbox))
    for _, heading, items in found:
        console.print(visible(heading), style="bold")
        grid = table("id", "status", "owner", ">messages", "title*")
        for each in items:
            owner = one_line(each.owner or "", 24)
            grid.add_row(each.id, status_of(each), owner, f"{each.messages:,}", visible(marked(each)))
        console.print(grid, "")
    if not found:
        console.print(EMPTY)
    print_note(console, [each for *_, items in found for each in items])


def print_senders(console: Console, events: Sequence[Event]) -> None:
    grid = table("source", "id", "said", "text*")
    for each in events:
        text = one_line(each.text, 60) if each.verdict == "pass" else f"({each.verdict})"
        grid.add_row(visible(each.source), visible(each.id), moment(each.time)[:10], text)
    console.print(grid if events else "No messages.")
