"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rifflebox.schemas.errors import InputError

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


STORE, SCOPE, PERSON = ".rifflebox", "default", "operator"

Store = Annotated[
    str, typer.Option(envvar="RIFFLEBOX_STORE", metavar="FOLDER|URL", help="A folder, or a PostgreSQL URL.")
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
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=NAME", help="Read text, id, time, author, rating or subject from this column."),
]
Segments = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Keep this column as a segment.")]
Source = Annotated[str, typer.Option(metavar="NAME", help="Where they come from. Ids and settings belong to a source.")]
Dates = Annotated[
    str | None, typer.Option(metavar="ORDER", help="day-first, month-first or year-first, if no date shows which.")
]
Timezone = Annotated[str | None, typer.Option(metavar="ZONE", help="Of times that name none. By default, UTC.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Such as windows-1250, if it is not recognised.")]
InputFormat = Annotated[
    str | None, typer.Option(metavar="FORM", help="csv, json, jsonl, or text as lines, paragraphs or one document.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Read only this sheet of a workbook.")]
By = Annotated[
    str, typer.Option("--by", "--reviewer", envvar="RIFFLEBOX_BY", metavar="NAME", help="Who decides, for the log.")
]
Note = Annotated[str | None, typer.Option("--note", "--reason", metavar="TEXT", help="Why, for the log.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
KnownAt = Annotated[
    str | None, typer.Option(metavar="COMMIT|TIME", help="As it stood after this commit (k12), or at this time.")
]
ValidAt = Annotated[str | None, typer.Option(metavar="TIME", help="What held then: nothing said later counts.")]
Qdrant = Annotated[
    str | None,
    typer.Option(envvar="RIFFLEBOX_QDRANT", metavar="URL", help="A Qdrant server. Without it, Qdrant Edge in process."),
]
BrokerAddress = Annotated[
    str | None,
    typer.Option(envvar="RIFFLEBOX_BROKER", metavar="HOST:PORT,...", help="Kafka. By default localhost:9092."),
]
KafkaConfig = Annotated[
    Path | None,
    typer.Option(envvar="RIFFLEBOX_KAFKA_CONFIG", metavar="FILE", help="TLS, SASL and other librdkafka settings."),
]
Prefix = Annotated[str, typer.Option(envvar="RIFFLEBOX_PREFIX", metavar="TEXT", help="Starts our topics' names.")]
Group = Annotated[
    str | None,
    typer.Option(envvar="RIFFLEBOX_GROUP", metavar="NAME", help="The consumer group. By default named for the store."),
]


def has_subcommand(context: typer.Context) -> bool:
    """For a group that is also a command. Its own options would be ignored, so they are refused."""
    given = (getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE" for name in context.params)
    if context.invoked_subcommand and any(given):
        raise InputError(f"Put the options after `{context.invoked_subcommand}`.")
    return bool(context.invoked_subcommand)


def open_box(store: str, scope: str, policy: Path | None, qdrant: str | None = None) -> "Rifflebox":
    from rifflebox.api.box import Rifflebox  # here, so that --help loads no model or database

    return Rifflebox(store, scope=scope, policy=policy, qdrant=qdrant)
