"""What a reader yields, and the lines that it reads from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TextIO

from rifflebox.ledger.rows import Origin
from rifflebox.schemas.limits import ROW_CHARACTERS

TOO_LONG = f"the row is longer than the limit of {ROW_CHARACTERS:,} characters"
NOT_UTF8 = "it holds bytes that are not UTF-8; save the file as UTF-8"


class Row(NamedTuple):
    origin: Origin
    fields: Mapping[str, object]
    raw: str | None = None


class Unreadable(NamedTuple):
    origin: Origin
    reason: str
    raw: str
    fields: Mapping[str, object] | None = None
    """Of a row whose values were wrong."""
    header: Sequence[str] = ()
    cells: Sequence[str] = ()
    """Of a row of a table that was not split as its header is."""


class Line(NamedTuple):
    number: int
    text: str
    too_long: bool


def rows_of(messages: Iterable[object], name: str) -> Iterator[Row | Unreadable]:
    for number, message in enumerate(messages, 1):
        origin: Origin = {"name": name, "row": number}
        yield (
            Row(origin, message)
            if isinstance(message, Mapping)
            else Unreadable(origin, "it is not a mapping", str(message))
        )


def lines(file: TextIO) -> Iterator[Line]:
    """Only the start of an overlong line is held in memory."""
    number = 0
    while text := file.readline(ROW_CHARACTERS + 1):
        number += 1
        too_long = len(text) > ROW_CHARACTERS
        rest = text
        while too_long and rest and not rest.endswith(("\n", "\r")):
            rest = file.readline(ROW_CHARACTERS)
        yield Line(number, text, too_long)


def has_undecoded_bytes(text: str) -> bool:
    """Files are read with `surrogateescape`, so that one bad byte costs one row."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False
