"""Commands that take feedback in."""

import shlex
import sys
from collections import Counter
from contextlib import nullcontext
from enum import StrEnum
from typing import Annotated

import typer

from rifflebox.api.demo import example_file
from rifflebox.cli.commands import command
from rifflebox.cli.digest import DigestFormat, Form, write_digest
from rifflebox.cli.options import Box, Files, Format, Output, PolicyFile, Reading, Source
from rifflebox.cli.output import Yes, agrees_to_expire, say_who_read, usage_line, write_detail
from rifflebox.cli.progress import reporting
from rifflebox.memory import collect_seldom
from rifflebox.schemas import Verdict
from rifflebox.sinks.exports import to_json, write_lines
from rifflebox.sinks.render import review
from rifflebox.sinks.render.inputs import preview_lines
from rifflebox.sinks.render.terminal import make_console


@command("run")
def run(
    real: Box,
    options: Reading,
    files: Files,
    source: Source = "feedback",
    allow_edits: Annotated[
        bool, typer.Option("--allow-edits", help="Accept a file that replaces many messages.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the diffs and keep nothing.")] = False,
    yes: Yes = False,
    output: Form = DigestFormat.TEXT,
    policy: PolicyFile = None,
) -> None:
    """Take in files of feedback and print the digest."""
    collect_seldom()
    with real.rehearsal() if dry_run else nullcontext(real) as box:
        earlier = len(box.log()) if dry_run else 0
        if policy and agrees_to_expire(box, policy, yes=yes or dry_run):
            box.set_policy(policy, erase=True)
        with reporting() as progress:
            done = box.run(files, source=source, allow_edits=allow_edits, progress=progress, **options)
        if not dry_run:
            say_who_read(box)
            shown = box.latest_days(sum(each.admitted for each in done))
            write_digest(box.digest(selection=shown), output)
            if shown.last:
                print(
                    f"This digest is of `--last {shown.last}`. For the whole scope: rifflebox digest", file=sys.stderr
                )
            return
        estimate = box.estimate_llm() if box.policy().llm else []
        for commit in box.log()[::-1][earlier:]:
            write_detail(
                box.show(commit.id), Format.JSON if output == DigestFormat.JSON else Format.TEXT, limit=3, indent=None
            )
        for usage in estimate:
            print(usage_line(usage, is_estimate=True), file=sys.stderr)
        print("Dry run: nothing was kept.", file=sys.stderr)


@command("preview")
def preview(
    box: Box,
    options: Reading,
    files: Files,
    source: Source = "feedback",
    limit: Annotated[int, typer.Option(min=0, max=10_000, metavar="N", help="How many messages to show.")] = 5,
    output: Output = Format.TEXT,
) -> None:
    """Show how `run` would read files, and store nothing."""
    found = box.preview(files, source=source, limit=limit, **options)
    if output == Format.JSON:
        write_lines(found, sys.stdout)
    else:
        print(*(line for each in found for line in preview_lines(each)), sep="\n")


@command("demo")
def demo(
    box: Box,
    store: Annotated[
        str, typer.Option(metavar="FOLDER|URL", help="Where to keep the demo's store.")
    ] = ".rifflebox-demo",
    output: Form = DigestFormat.TEXT,
) -> None:
    """Run on model-written feedback for a made-up app."""
    with reporting() as progress:
        box.run(example_file(), source="demo", progress=progress)
    digest = box.digest()
    write_digest(digest, output)
    if first := next((each.ref for each in digest.exceptions), None):
        where = "URL" if "://" in store else shlex.quote(store)
        print(f"\nNext: rifflebox show {first} --store {where}", file=sys.stderr)


class ScanFormat(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    JSON = "json"


@command("scan")
def scan(
    box: Box,
    options: Reading,
    files: Files,
    source: Annotated[
        str, typer.Option(metavar="NAME", help="Use this source's columns from the policy.")
    ] = "feedback",
    output: Annotated[
        ScanFormat, typer.Option("--format", help="As jsonl or json, every row, one a line.")
    ] = ScanFormat.TEXT,
) -> None:
    """Screen files and store nothing. It needs no store, and uses the policy and classifier of one that exists."""
    scans = (each for file in files for each in box.scan(file, source=source, **options))
    if output == ScanFormat.TEXT:
        print(review.scan_summary(review.print_scans(make_console(), scans)))
        return
    verdicts: Counter[Verdict | None] = Counter()
    for each in scans:
        verdicts[each.verdict] += 1
        print(to_json(each))
    print(review.scan_summary(verdicts), file=sys.stderr)
