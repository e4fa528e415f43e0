"""CSV, row by row. After a broken row, reading starts again on the next line, so it takes no others with it."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

from rifflebox.ledger.rows import Origin
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import ROW_CHARACTERS
from rifflebox.streams.rows import NOT_UTF8, TOO_LONG, Line, Row, Unreadable, has_undecoded_bytes, lines

_UNCLOSED = "a quote is opened and not closed"
_STRAY_QUOTE = 'a quote inside a quoted value is not doubled ("")'
_GUESSED_FROM = 10_000
_CODE = re.compile(r"\S*\d\S*(?: \d\S*){0,2}")

# The module's own limit is process-wide and lower than ours.
csv.field_size_limit(max(csv.field_size_limit(), 2 * ROW_CHARACTERS))


class _Lines:
    """Feeds the csv module, remembers what the current row took, and can give lines back."""

    def __init__(self, file: TextIO) -> None:
        self._source = lines(file)
        self._returned: deque[Line] = deque()
        self._size = 0
        self.taken: list[Line] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._source)
        self.taken.append(line)
        self._size += len(line.text)
        if self._size > ROW_CHARACTERS:
            raise csv.Error("too long")
        return line.text

    def read_row(self, separator: str) -> list[str] | None:
        self.taken, self._size = [], 0
        return next(csv.reader(self, delimiter=separator, strict=True), None)

    def keep_first_line(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def read_csv(file: TextIO, name: str, check_header: Callable[[Sequence[str]], None]) -> Iterator[Row | Unreadable]:
    """Rows are numbered as a spreadsheet shows them: the header is row 1."""
    source = _Lines(file)
    number, header, separator = _header(source, name)
    check_header(header)
    while True:
        number += 1
        values: list[str] | None = []
        try:
            values = source.read_row(separator)
            fault = _fault(values, source.taken, len(header), separator) if values else None
        except csv.Error as error:
            several = len(source.taken) > 1 or "end of data" in str(error)
            fault = TOO_LONG if source.taken[0].too_long else _UNCLOSED if several else _STRAY_QUOTE
        if values is None:
            return
        if fault == _UNCLOSED:
            source.keep_first_line()
        raw = "".join(line.text for line in source.taken).rstrip("\r\n")
        origin: Origin = {"name": name, "row": number, "line": source.taken[0].number}
        if fault or has_undecoded_bytes(raw):
            cells = values or [cell.strip('"') for cell in raw[:_GUESSED_FROM].split(separator)]
            yield Unreadable(origin, fault or NOT_UTF8, raw, header=header, cells=cells)
        elif any(map(str.strip, values)) or (len(header) == 1 and values):
            yield Row(origin, dict(zip(header, values, strict=False)), raw)


def _header(source: _Lines, name: str) -> tuple[int, list[str], str]:
    try:
        first = next(line for line in source if line.strip())
        separator = max(",;\t", key=first.count)
        header = next(csv.reader([first], delimiter=separator, strict=True))
    except StopIteration:
        raise InputError(f"{name} is empty. A CSV file starts with a header row that names a `text` column.") from None
    except csv.Error as error:
        raise InputError(f"The header of {name} cannot be read ({error}). Check that it is a CSV file.") from error
    while header and not header[-1].strip():
        header.pop()
    return len(source.taken), header, separator


def _fault(values: list[str], taken: Sequence[Line], width: int, separator: str) -> str | None:
    if _swallowed_rows(values, taken, width, separator):
        return _UNCLOSED
    if any(map(str.strip, values if len(values) < width else values[width:])):
        advice = f'; put quotes around a value that holds "{separator}"' if len(values) > width else ""
        return f"it has {len(values)} values where the header has {width}{advice}"
    return None


def _swallowed_rows(values: list[str], taken: Sequence[Line], width: int, separator: str) -> bool:
    """An unclosed quote can end at a later stray one and still parse. Then the lines inside are whole rows.

    A line counts as one when it has the header's width, with an id, time or number wherever this row has one.
    """
    inner = [line.text.rstrip("\r\n") for line in taken[1:] if line.text.strip()]
    codes = [at for at, value in enumerate(values[:width]) if _CODE.fullmatch(value[:80]) and len(value) < 80]
    if not inner or not codes:
        return False
    for text in inner:
        cells = next(csv.reader([text], delimiter=separator))
        filled = [at for at in codes if len(cells) == width and cells[at]]
        if not filled or not all(_is_a_code_like(cells[at], values[at]) for at in filled):
            return False
    return True


def _is_a_code_like(cell: str, code: str) -> bool:
    return bool(_CODE.fullmatch(cell[:80])) and cell.isdigit() == code.isdigit()
