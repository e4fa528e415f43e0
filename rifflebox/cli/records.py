"""Commands that read a store."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer
from rich.console import Console

from rifflebox.api import exports
from rifflebox.api.exports import Exportable, ExportFormat
from rifflebox.api.selections import concepts_to_list
from rifflebox.cli.commands import command
from rifflebox.cli.options import AsOf, Box, Format, KnownAt, Limit, Listed, Output, Selected
from rifflebox.cli.output import rows_to_fetch, write_detail, write_list
from rifflebox.schemas import (
    BeliefState,
    ConceptDetail,
    Decision,
    Event,
    EventDetail,
    InputError,
    Reason,
    RelationType,
    Theme,
)
from rifflebox.sinks.exports import write_lines
from rifflebox.sinks.render import proposals, records, review
from rifflebox.sinks.render.beliefs import print_beliefs, print_relations, print_strata
from rifflebox.sinks.render.incidents import print_incidents
from rifflebox.sinks.render.terminal import make_console, visible
from rifflebox.sinks.render.themes import print_themes
from rifflebox.text.prose import counted

Item = Annotated[str | None, typer.Option(metavar="ID", help="The messages of this item of the digest.")]
ItemKind = Annotated[str | None, typer.Option(help="Which item, if several have that id, such as dissent.")]


@command("concepts list")
def concepts(
    box: Box,
    times: AsOf,
    selection: Selected,
    everything: Annotated[
        bool, typer.Option("--all", help="Also boilerplate, and those that were merged, archived or retracted.")
    ] = False,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List the concepts, the most messages first."""
    found = concepts_to_list(box.concepts(selection=selection, **times), everything=everything)
    write_list(found, output, records.print_concepts, limit)


@command("incidents list")
def incidents(box: Box, times: AsOf, selection: Selected, limit: Limit = None, output: Output = Format.TEXT) -> None:
    """List the rises that were found, the latest first."""
    write_list(box.incidents(selection=selection, **times), output, print_incidents, limit)


@command("themes list")
def themes(
    box: Box,
    times: AsOf,
    selection: Selected,
    everything: Annotated[bool, typer.Option("--all", help="Every concept, not only each theme's largest.")] = False,
    output: Output = Format.TEXT,
) -> None:
    """List the themes, each with its largest concepts."""
    write_list(box.themes(selection=selection, **times), output, partial(print_themes, everything=everything))


@command("show")
def show(
    box: Box,
    times: AsOf,
    selection: Selected,
    id: Annotated[
        str, typer.Argument(help="Such as b3, c12, e345, i4, k6, p7 or t2, or the id that a message's sender gave it.")
    ],
    limit: Limit = 20,
    output: Output = Format.TEXT,
) -> None:
    """Show a belief, concept, event, incident, commit, proposal or theme, with its evidence."""
    found = box.show(id, limit=limit or None, selection=selection, **times)
    survivor = found.concept.id if isinstance(found, ConceptDetail) else found.id if isinstance(found, Theme) else id
    if survivor != id:
        print(f"{id} was merged into {survivor}.", file=sys.stderr)
    names_a_theme = output == Format.TEXT and isinstance(found, ConceptDetail | EventDetail)
    titles = {each.id: each.label for each in box.themes(**times) if each.id} if names_a_theme else {}
    write_detail(found, output, limit=limit or None, titles=titles)


@command("messages list")
def messages(
    box: Box,
    times: AsOf,
    selection: Listed,
    item: Item = None,
    kind: ItemKind = None,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List the messages behind a count, latest first. Give the options of the digest that showed it."""
    refs = box.item_messages(item, kind=kind, selection=selection, **times)[1] if item else None
    count = rows_to_fetch(limit, output)
    if refs is None:
        found = list(box.messages(selection=selection, limit=count, **times))
    else:
        found = box.events_among(refs[:count], **times)
    write_list(found, output, records.print_messages, limit)
    if output == Format.TEXT:
        print(counted(box.count(selection=selection, **times) if refs is None else len(refs), "message"))


@command("residuals list")
def residuals(
    box: Box,
    times: AsOf,
    selection: Selected,
    reason: Annotated[Reason | None, typer.Option(help="Only those set aside for this reason.")] = None,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List the messages that support no concept, latest first."""
    found = box.residuals(reason, selection=selection, limit=rows_to_fetch(limit, output), **times)
    write_list(list(found), output, records.print_residuals, limit)


@command("log list")
def log(
    box: Box,
    people: Annotated[bool, typer.Option("--people", help="The audit log: who did what, and why.")] = False,
    known_at: KnownAt = None,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List the commits, latest first."""
    found = box.log(limit=rows_to_fetch(limit, output), people=people, known_at=known_at)
    write_list(found, output, records.print_audit_log if people else records.print_log, limit)


@command("export")
def export(
    box: Box,
    times: AsOf,
    selection: Listed,
    what: Exportable,
    author: Annotated[
        str | None, typer.Option(metavar="NAME", help="All that is held about one person, edited versions too.")
    ] = None,
    item: Item = None,
    kind: ItemKind = None,
    side: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE|SINCE/UNTIL", help="For differences, give two segments or two ranges."),
    ] = None,
    output: Annotated[
        ExportFormat,
        typer.Option("--format", help="csv adds titles and a column for each segment, and has no formula."),
    ] = ExportFormat.JSONL,
) -> None:
    """Write all events, the messages that count, or the concepts, themes, incidents, know-how or other records."""
    if output == ExportFormat.PARQUET and sys.stdout.isatty():
        raise InputError(
            f"Parquet is not text. Send it to a file: rifflebox export {what} --format parquet > {what}.parquet"
        )
    exports.export(
        box, what, output, sys.stdout, author, selection=selection, item=item, kind=kind, sides=side or (), **times
    )
    if author and what == Exportable.EVENTS and not next(box.events(author=author), None):
        print("No message has that author. A name must match exactly.", file=sys.stderr)
    if author and what == Exportable.EVENTS and (count := len(list(box.rejects(author=author)))):
        print(f"Also {counted(count, 'rejected row')}: `rifflebox export rejects --author`.", file=sys.stderr)


@command("verify")
def verify(box: Box) -> None:
    """Check the hash chain, the counts and the index."""
    found = box.verify()
    print(*records.verification_lines(found), sep="\n")
    raise typer.Exit(0 if found.ok else 1)


@command("beliefs list")
def beliefs(
    box: Box,
    times: AsOf,
    everything: Annotated[bool, typer.Option("--all", help="Also those that are not in force.")] = False,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List what the organisation accepts."""
    held = box.beliefs(everything=True, **times)
    write_list([each for each in held if everything or each.state == BeliefState.CURRENT], output, print_beliefs, limit)
    if not everything and (withheld := sum(each.state == BeliefState.WITHHELD for each in held)):
        print(f"{withheld:,} withheld for review: see `rifflebox proposals list`.", file=sys.stderr)


@command("relations list")
def relations(
    box: Box,
    times: AsOf,
    about: Annotated[str | None, typer.Option(metavar="ID", help="Those of one concept, belief or event.")] = None,
    type: Annotated[RelationType | None, typer.Option(help="Only those of this type.")] = None,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List what supersedes, contradicts or causes what."""
    write_list(box.relations(about, type=type, **times), output, print_relations, limit)


@command("proposals list")
def list_proposals(
    box: Box,
    state: Annotated[Decision, typer.Option(help="Only those in this state.")] = Decision.OPEN,
    everything: Annotated[bool, typer.Option("--all", help="Those in any state.")] = False,
    known_at: KnownAt = None,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List the open proposals, latest first."""
    found = box.proposals(None if everything else state, limit=rows_to_fetch(limit, output), known_at=known_at)
    write_list(found, output, proposals.print_proposals, limit)


@command("quarantine list")
def list_quarantine(
    box: Box,
    times: AsOf,
    everything: Annotated[bool, typer.Option("--all", help="Also those that have been confirmed.")] = False,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Only those from this source.")] = None,
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Only those with a finding of this rule.")] = None,
    limit: Limit = None,
    output: Output = Format.TEXT,
) -> None:
    """List what waits for review, latest first. A campaign is one row."""
    events = box.quarantined(decided=everything, source=source, rule=rule, **times)
    if output == Format.JSON:
        write_lines(events[: limit or None], sys.stdout)
        return

    def whole(group: list[Event]) -> list[Event]:
        is_cut = (source or rule) and not any(times.values())
        return box.held_together(group[0].campaign) if group[0].campaign and is_cut else group

    def print_queue(console: Console, firsts: Sequence[Event]) -> None:
        review.print_queue(console, [whole(groups[each.ref]) for each in firsts])

    groups = {group[0].ref: group for group in review.in_groups(events)}
    write_list([group[0] for group in groups.values()], output, print_queue, limit)


@command("quarantine show")
def show_held(
    box: Box,
    id: Annotated[str, typer.Argument(help="A message (e12, or its own id) or a campaign (g34).")],
    limit: Limit = 20,
    output: Output = Format.TEXT,
) -> None:
    """Show a message with its findings and hidden characters, or a campaign's messages."""
    campaign = box.campaign(id)
    if campaign and output == Format.JSON:
        write_lines(campaign, sys.stdout)
    elif campaign:
        review.print_campaign(make_console(), campaign, limit or None)
    elif isinstance(found := box.show(id), EventDetail):
        write_detail(found, output, limit=None)
    else:
        raise InputError(f"{id} is not a message or a campaign. For it, use `rifflebox show`.")


@command("classifier list")
def list_classifiers(box: Box, output: Output = Format.TEXT) -> None:
    """List the weights that have been trained, with their test results."""
    found = box.classifiers()
    if output == Format.JSON:
        write_lines(found, sys.stdout)
        return
    for each in found:
        review.print_training(make_console(), each)
        print()
    if not any(each.in_force for each in found):
        print("The shipped weights are in force.")


@command("sources list")
def list_sources(box: Box, times: AsOf, output: Output = Format.TEXT) -> None:
    """List the sources, with what each has sent."""
    write_list(box.sources(**times), output, review.print_sources)


@command("policy show", without=["policy"])
def show_policy(
    box: Box,
    everything: Annotated[bool, typer.Option("--all", help="Every key, with its default and no comment.")] = False,
    known_at: KnownAt = None,
) -> None:
    """Print the stored policy as it was written."""
    policy = box.policy(known_at=known_at)
    text = policy.to_toml(defaults=everything)
    print(f"Version {policy.version}{'' if text else ': all the defaults'}.", file=sys.stderr)
    sys.stdout.write(visible(text))


@command("strata list", without=["policy"])
def strata(box: Box, known_at: KnownAt = None, output: Output = Format.TEXT) -> None:
    """List what each version of the model, the detectors and the policy wrote."""
    write_list(box.strata(known_at=known_at), output, print_strata)
