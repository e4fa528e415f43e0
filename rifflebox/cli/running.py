"""Commands that take feedback in."""

import shlex
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from rifflebox.api.demo import example_file
from rifflebox.cli.following import DigestFormat, Form, write_digest
from rifflebox.cli.options import (
    SCOPE,
    STORE,
    Columns,
    Files,
    Format,
    PolicyFile,
    Qdrant,
    Scope,
    Segments,
    Store,
    mapped_columns,
    open_box,
)
from rifflebox.cli.progress import reporting
from rifflebox.cli.reading import write_detail


def run(
    files: Files,
    source: Annotated[
        str, typer.Option(metavar="NAME", help="Where they come from. Ids belong to a source.")
    ] = "feedback",
    column: Columns = None,
    segment: Segments = None,
    allow_edits: Annotated[
        bool, typer.Option("--allow-edits", help="Accept a file that replaces many messages.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the diffs and keep nothing.")] = False,
    output: Form = DigestFormat.TEXT,
    qdrant: Qdrant = None,
    store: Store = STORE,
    scope: Scope = SCOPE,
    policy: PolicyFile = None,
) -> None:
    """Take in files of feedback and print the digest."""
    columns = mapped_columns(column)
    with open_box(store, scope, policy, qdrant) as real, real.rehearsal() if dry_run else nullcontext(real) as box:
        earlier = len(box.log()) if dry_run else 0
        with reporting() as progress:
            box.run(
                files,
                source=source,
                columns=columns,
                segments=segment or (),
                allow_edits=allow_edits,
                progress=progress,
            )
        if not dry_run:
            write_digest(box.digest(), output)
            return
        for commit in box.log()[::-1][earlier:]:
            write_detail(
                box.show(commit.id), Format.JSON if output == DigestFormat.JSON else Format.TEXT, limit=3, indent=None
            )
        print("Dry run: nothing was kept.", file=sys.stderr)


def demo(
    store: Annotated[
        str, typer.Option(metavar="FOLDER|URL", help="Where to keep the demo's store.")
    ] = ".rifflebox-demo",
    scope: Scope = SCOPE,
    policy: PolicyFile = None,
    output: Form = DigestFormat.TEXT,
) -> None:
    """Run on model-written feedback for a made-up app."""
    with open_box(store, scope, policy) as box:
        with reporting() as progress:
            box.run(example_file(), source="demo", progress=progress)
        digest = box.digest()
    write_digest(digest, output)
    if first := next((each.ref for each in digest.exceptions), None):
        where = "URL" if "://" in store else shlex.quote(store)
        print(f"\nNext: rifflebox show {first} --store {where}", file=sys.stderr)
