"""Incidents for the terminal."""

from collections.abc import Sequence

from rich.console import Console

from rifflebox.schemas.incidents import Course, Incident, IncidentDetail, IncidentStep
from rifflebox.sinks.render.outline import status_of
from rifflebox.sinks.render.records import print_facts, print_messages
from rifflebox.sinks.render.terminal import moment, table, visible
from rifflebox.sinks.render.written import BY_A_MODEL, marked, print_note
from rifflebox.text.prose import capitalised, size

NONE = "No incidents: nothing has risen beyond chance."
COURSES = {
    Course.ONGOING: "It is still going on.",
    Course.ENDED: "It is over: its share came at least halfway back.",
    Course.SETTLED: "It did not come back down: its level became the usual one, or a steeper rise took over.",
    Course.WITHDRAWN: "It is withdrawn: its messages were taken back, show no rise, or are in another incident.",
}


def what_changed(step: IncidentStep, before: IncidentStep | None) -> str:
    if not before:
        return f"Found as “{step.label}”" + ", an alert" * step.is_alert + f", {step.course}"
    changes = {
        f"renamed “{step.label}”": step.label != before.label,
        "became an alert": step.is_alert and not before.is_alert,
        step.course.value: step.course != before.course,
    }
    return capitalised(", ".join(words for words, is_true in changes.items() if is_true) or "counted again")


def print_incidents(console: Console, incidents: Sequence[Incident]) -> None:
    grid = table("id", "began", "ended", "course", "alert", "status", ">messages", "title*")
    for each in incidents:
        began, ended = (moment(time)[:10] if time else "" for time in (each.onset, each.ended))
        alert = "yes" if each.alerted else ""
        grid.add_row(
            each.id, began, ended, each.course, alert, status_of(each), f"{each.messages:,}", visible(marked(each))
        )
    console.print(grid if incidents else NONE)
    print_note(console, incidents)


def print_incident(console: Console, detail: IncidentDetail) -> None:
    incident, steps = detail.incident, detail.history
    console.print(f"{incident.id}  {visible(incident.label)}", style="bold")
    print_facts(
        console,
        title=BY_A_MODEL if incident.written else None,
        description=incident.description,
        why=incident.why,
        course=COURSES[incident.course],
        size=size(incident.messages, incident.voices),
        found=f"at the message of {moment(incident.found)}",
        alert=f"from {moment(incident.alerted)}" if incident.alerted else None,
        key_words=", ".join(incident.key_words),
        concepts=", ".join(incident.concepts),
        history="\n".join(
            f"{step.commit.id}  {what_changed(step, before)}"
            for step, before in zip(steps, (*steps[1:], None), strict=True)
        ),
    )
    console.print()
    print_messages(console, detail.latest)
    if len(detail.latest) < incident.messages:
        console.print(f"For all {incident.messages:,}: `rifflebox messages --incident {incident.id} --limit 0`.")
