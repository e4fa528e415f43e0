"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


STORE, SCOPE = ".rifflebox", "default"

Store = Annotated[
    str, typer.Option(envvar="RIFFLEBOX_STORE", metavar="FOLDER|URL", help="A folder, or a PostgreSQL URL.")
]
Scope = Annotated[str, typer.Option(metavar="NAME", help="Scopes share a store and never see each other.")]
PolicyFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A TOML policy. Without it, the stored one applies.")
]
Output = Annotated[Format, typer.Option("--format", help="As json, a list is one object a line.")]
Limit = Annotated[int | None, typer.Option(min=0, max=10**9, metavar="N", help="How many to show; 0 for all.")]


def open_box(store: str, scope: str, policy: Path | None) -> "Rifflebox":
    from rifflebox.api.box import Rifflebox  # here, so that --help loads no model or database

    return Rifflebox(store, scope=scope, policy=policy)
