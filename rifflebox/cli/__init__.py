"""The command line. Results go to stdout; progress and errors go to stderr."""

import errno
import io
import os
import sys
from typing import Annotated

import typer

from rifflebox.cli import code, digest, ingest, kafka, know_how, llm, records, search, server, store, work  # noqa: F401  each adds its commands
from rifflebox.cli.commands import Root
from rifflebox.schemas.errors import RiffleboxError
from rifflebox.sinks.render.terminal import visible
from rifflebox.version import __version__

app = typer.Typer(
    cls=Root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rifflebox {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn customer feedback into sourced concepts and a digest that keeps the exceptions.

    Start with `rifflebox demo`, then `rifflebox run FILE`.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        try:
            app(prog_name="rifflebox")
        finally:
            sys.stdout.flush()
    except RiffleboxError as error:
        sys.exit("Error: " + visible(" ".join(str(error).split())))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        where = f" ({error.filename})" if error.filename else ""
        advice = "Check that the disk has room and can be written to."
        sys.exit(1 if error.errno == errno.EPIPE else visible(f"Error: {error.strerror or error}{where}. {advice}"))
