"""Options that several commands take."""

import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rifflebox.api import actions
from rifflebox.api.arguments import AsOfTimes, read_options
from rifflebox.api.selections import Listing, Narrowing
from rifflebox.cli.commands import Shared
from rifflebox.schemas.policy import ReadOptions
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.topics import DEFAULT_PREFIX
from rifflebox.sinks.kafka.broker import Broker

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def option(name: str, about: actions.Param) -> Any:
    flags = about.flags or [f"--{name.replace('_', '-')}"]
    return typer.Option(*flags, metavar=about.metavar, envvar=about.envvar, help=about.help)


STORE, SCOPE = ".rifflebox", "default"
OF_A_SCOPE = ("scope", "policy", "qdrant")
"""The options of `Box` that a command on the whole store has no use for."""

Store = Annotated[
    str,
    typer.Option(
        envvar="RIFFLEBOX_STORE", metavar="FOLDER|URL", help="A folder, or the URL of a PostgreSQL database of its own."
    ),
]
Scope = Annotated[str, typer.Option(metavar="NAME", help="Scopes share a store and never see each other.")]
PolicyFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A TOML policy. Without it, the stored one applies.")
]
Output = Annotated[Format, typer.Option("--format", help="As json, a list is one object a line.")]
Limit = Annotated[int | None, typer.Option(min=0, max=10**9, metavar="N", help="How many to show; 0 for all.")]
Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="CSV, XLSX, JSON, Parquet or text; an archive; a folder; or - for stdin.",
        readable=False,
    ),
]
Source = Annotated[str, typer.Option(metavar="NAME", help="Where they come from. Ids and settings belong to a source.")]
By = Annotated[str, option("by", actions.BY)]
Note = Annotated[str | None, option("note", actions.NOTE)]
KnownAt = Annotated[
    str | None, typer.Option(metavar="COMMIT|TIME", help="As it stood after this commit (k12), or at this time.")
]
Qdrant = Annotated[
    str | None,
    typer.Option(envvar="RIFFLEBOX_QDRANT", metavar="URL", help="A Qdrant server. Without it, Qdrant Edge in process."),
]
Group = Annotated[
    str | None,
    typer.Option(envvar="RIFFLEBOX_GROUP", metavar="NAME", help="The consumer group. By default named for the store."),
]


def open_box(
    store: Store = STORE, scope: Scope = SCOPE, policy: PolicyFile = None, qdrant: Qdrant = None
) -> "Rifflebox":
    from rifflebox.api.box import Rifflebox

    return Rifflebox(store, scope=scope, policy=policy, qdrant=qdrant)


def _where(store: Store = STORE, scope: Scope = SCOPE) -> str:
    """For a command that we suggest. A URL may hold a password, so it is not repeated."""
    named = "URL" if "://" in store else shlex.quote(store)
    is_implied = store == (os.environ.get("RIFFLEBOX_STORE") or STORE)
    return f" --store {named}" * (not is_implied) + f" --scope {shlex.quote(scope)}" * (scope != SCOPE)


def _times(
    valid_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="What held then: nothing said later counts.")
    ] = None,
    known_at: KnownAt = None,
) -> AsOfTimes:
    return {"valid_at": valid_at, "known_at": known_at}


def _reading(
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=NAME", help="Read text, id, time, author, rating or subject from this column."),
    ] = None,
    segment: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Keep this column as a segment.")] = None,
    dates: Annotated[
        str | None, typer.Option(metavar="ORDER", help="day-first, month-first or year-first, if no date shows which.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of times that name none. By default, UTC.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as windows-1250, if it is not recognised.")
    ] = None,
    input_format: Annotated[
        str | None, typer.Option(metavar="FORM", help="csv, json, jsonl, or text as lines, paragraphs or one document.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Read only this sheet of a workbook.")] = None,
) -> ReadOptions:
    return read_options(column, segment, dates, timezone, encoding, input_format, sheet)


def _broker(
    broker: Annotated[
        str | None,
        typer.Option(envvar="RIFFLEBOX_BROKER", metavar="HOST:PORT,...", help="Kafka. By default localhost:9092."),
    ] = None,
    kafka_config: Annotated[
        Path | None,
        typer.Option(envvar="RIFFLEBOX_KAFKA_CONFIG", metavar="FILE", help="TLS, SASL and other librdkafka settings."),
    ] = None,
    prefix: Annotated[
        str, typer.Option(envvar="RIFFLEBOX_PREFIX", metavar="TEXT", help="Starts our topics' names.")
    ] = DEFAULT_PREFIX,
) -> Broker:
    return Broker.load(broker, kafka_config, prefix)


def _selection(written: type[Narrowing]) -> Shared:
    def make(**given: Any) -> Selection:
        return written(**{name: value for name, value in given.items() if value}).selection()

    options = written.parameters(lambda name, it: typer.Option(f"--{name}", metavar=it.title, help=it.description))
    return Shared(actions.with_signature(make, options, None))


Selected = Annotated[Selection, _selection(Narrowing)]
Listed = Annotated[Selection, _selection(Listing)]
Box = Annotated["Rifflebox", Shared(open_box)]
Where = Annotated[str, Shared(_where)]
AsOf = Annotated[AsOfTimes, Shared(_times)]
Reading = Annotated[ReadOptions, Shared(_reading)]
Kafka = Annotated[Broker, Shared(_broker)]
