"""The map of the product's code, and what is read from it.

A symbol's id is `REPOSITORY:PATH::NAME`, and a file's is `REPOSITORY:PATH`.
"""

from datetime import datetime
from enum import StrEnum

from rifflebox.schemas.base import Record


def symbol_id(repository: str, path: str, name: str = "") -> str:
    return f"{repository}:{path}" + f"::{name}" * bool(name)


class SymbolKind(StrEnum):
    FILE = "file"
    CLASS = "class"
    FUNCTION = "function"
    VARIABLE = "variable"


class EdgeType(StrEnum):
    DEFINES = "defines"
    IMPORTS = "imports"
    CALLS = "calls"
    EXTENDS = "extends"
    PASSES_DATA_TO = "passes-data-to"
    """What the source returns is given to the target as an argument."""
    SHOWS = "shows"


class CodeEdge(Record):
    source: str
    type: EdgeType
    target: str
    """A symbol. For `shows` it is the text, with {} where a value goes."""


class Symbol(Record):
    id: str
    kind: SymbolKind
    line: int
    owners: tuple[str, ...]
    """By CODEOWNERS."""


class Repository(Record):
    name: str
    revision: str
    """The git commit that is mapped."""
    committed: datetime
    commit: str
    """The commit of the log that recorded it."""
    files: int
    symbols: int
    edges: int
    skipped: dict[str, int]
    """How many files were left out, by reason."""


class Mapped(Record):
    repository: Repository
    opened: int
    closed: int
    """How many symbols and edges began, and how many ended."""


class CodeChange(Record):
    revision: str
    time: datetime
    subject: str


class ClueKind(StrEnum):
    FRAME = "frame"
    TEXT = "text"


class Clue(Record):
    """What leads from messages to a symbol. Its words are the code's, and never a customer's."""

    kind: ClueKind
    text: str | None
    why: str
    events: tuple[str, ...]


class Place(Record):
    """A suggestion of where a complaint lives."""

    symbol: Symbol
    messages: int
    voices: int
    basis: tuple[Clue, ...]
    changes: tuple[CodeChange, ...]
    """For an incident, the git commits that changed the symbol just before it began, the latest first."""


class Location(Record):
    places: tuple[Place, ...]
    """The best first."""
    messages: int
    read: int
    """Of a large selection, only the latest messages are read."""
    located: int


class Dependent(Record):
    symbol: Symbol
    type: EdgeType
    on: str
    """The symbol that was asked about, or the dependent through which this one reaches it."""
    distance: int


class SpreadKind(StrEnum):
    PROBLEM = "problem"
    LOGIC = "logic"
    TEXT = "text"


class Spread(Record):
    """One thing that lies in several areas which otherwise share little."""

    kind: SpreadKind
    about: str
    """A concept's id, the most central symbol, or the text."""
    label: str
    why: str
    areas: dict[str, tuple[str, ...]]
    """Its symbols, by their owners or else by their folder."""
