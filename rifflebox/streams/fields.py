"""From a row's fields to a message. A `tier` or `source` field is never read: trust comes from the channel."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache, reduce
from typing import get_args

from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import MESSAGE_CHARACTERS, NAME_CHARACTERS
from rifflebox.schemas.policy import FieldName, SourcePolicy
from rifflebox.streams.times import parse_time
from rifflebox.text.clean import readable, storable

# Other columns are not stored, since they may hold anything: names, addresses, an agent's reply.
SEGMENTS = (
    "version",
    "product",
    "platform",
    "os",
    "device",
    "locale",
    "lang",
    "language",
    "country",
    "plan",
    "channel",
)
# Exports write these where there is no id or author. Taken as real, they would make many people one.
_PLACEHOLDERS = {
    "-",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
    "anonymous",
    "guest",
    "[deleted]",
    "a google user",
}
_EVENT_REF = re.compile("e[1-9][0-9]{0,17}")
_FIELDS: tuple[FieldName, ...] = get_args(FieldName)


class BadRowError(Exception):
    """The row cannot be a message. The text says why."""


@dataclass(frozen=True)
class Message:
    """Not yet redacted, so never stored as it is."""

    text: str
    id: str
    author: str
    subject: str
    time: str
    rating: str
    segments: dict[str, str]
    exported_as: str | None = None
    """The ref that it claims, if the row has the shape of one of Rifflebox's own records."""

    @property
    def said(self) -> datetime | None:
        return parse_time(self.time)

    @property
    def stars(self) -> float | None:
        try:
            value = float(self.rating.replace(",", "."))
        except ValueError:
            return None
        return value if math.isfinite(value) and 0 <= value <= 100 else None


def to_message(fields: Mapping[str, object], source: SourcePolicy) -> Message:
    by_name = named_values(fields, source)
    columns = column_names(source)
    if columns["text"] not in by_name:
        raise BadRowError(f"it has no `{columns['text']}` field")
    values = {field: _scalar(by_name.get(column), column) if column else "" for field, column in columns.items()}
    values |= {field: "" for field in ("id", "author") if values[field].strip().casefold() in _PLACEHOLDERS}
    if (size := len(values["text"]) + len(values["subject"])) > MESSAGE_CHARACTERS:
        raise BadRowError(f"the message has {size:,} characters, past the limit of {MESSAGE_CHARACTERS:,}")
    short = {field: value.strip() for field, value in values.items() if field not in ("text", "subject")}
    segments = {
        name: text
        for name in _segment_names(source)
        if not isinstance(by_name.get(name), dict | list) and (text := _scalar(by_name.get(name), name).strip())
    }
    for name, value in (short | segments).items():
        if len(value) > NAME_CHARACTERS:
            raise BadRowError(f"its `{name}` is longer than the limit of {NAME_CHARACTERS} characters")
    ref = by_name.get("ref") if by_name.keys() & {"untrusted", "verdict"} else None
    exported_as = ref if isinstance(ref, str) and _EVENT_REF.fullmatch(ref) else None
    subject = values["subject"].strip()
    return Message(text=values["text"], subject=subject, segments=segments, exported_as=exported_as, **short)


def author_in(fields: Mapping[str, object], source: SourcePolicy) -> str:
    """Of a row that may be unreadable otherwise. Empty if it shows none."""
    value = named_values(fields, source).get(column_names(source)["author"])
    name = storable(str(value)).strip() if isinstance(value, str | int) else ""
    return "" if name.casefold() in _PLACEHOLDERS or len(name) > NAME_CHARACTERS else name


def named_values(fields: Mapping[str, object], source: SourcePolicy) -> dict[str, object]:
    """A row's values by folded name, and those that the source names by a path, such as `review.body`."""
    by_name = _by_name(fields)
    for path in (*source.columns.values(), *source.segments):
        if "." in path and _folded(path) not in by_name:
            *parents, last = _folded(path).split(".")
            inner = reduce(lambda outer, part: _by_name(outer.get(part)), parents, by_name)
            if last in inner:
                by_name[_folded(path)] = inner[last]
    return by_name


def check_header(header: Sequence[str], source: SourcePolicy, name: str) -> None:
    for field in ("text", *(field for field, column in source.columns.items() if column)):
        check_mapped(field, header, source, name)
    folded = [_folded(column) for column in header]
    for segment in source.segments:
        if _folded(segment) not in folded:
            raise InputError(f"{name} has no `{segment}` column to keep as a segment. Check the name.")
    for column in (*column_names(source).values(), *_segment_names(source)):
        if column and folded.count(column) > 1:
            raise InputError(f"{name} has two columns named `{column}`. Rename one of them.")


def check_mapped(field: str, names: Sequence[str], source: SourcePolicy, name: str) -> None:
    if (column := column_names(source)[field]) not in map(_folded, names):
        found = ", ".join(readable(storable(each))[:40] for each in list(dict.fromkeys(names))[:20])
        raise InputError(
            f"{name} has no `{column}` column; it has: {found}. Name the right one with --column {field}=NAME."
        )


def unused_columns(names: Iterable[str], source: SourcePolicy) -> list[str]:
    used = {*column_names(source).values(), *_segment_names(source)}
    used |= {path.partition(".")[0] for path in used}
    return [name for name in names if _folded(name) not in used]


def column_names(source: SourcePolicy) -> dict[str, str]:
    """A field that is mapped to "" is not read."""
    return {field: _folded(source.columns.get(field, field)) for field in _FIELDS}


def _segment_names(source: SourcePolicy) -> list[str]:
    mapped = {_folded(column) for column in source.columns.values()}
    return [name for name in (*SEGMENTS, *map(_folded, source.segments)) if name not in mapped]


def _by_name(fields: object) -> dict[str, object]:
    return {_folded(str(name)): value for name, value in fields.items()} if isinstance(fields, Mapping) else {}


@lru_cache(maxsize=256)
def _folded(name: str) -> str:
    return name.strip().casefold()


def _scalar(value: object, column: str) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping | list | tuple | set | bytes):
        raise BadRowError(f"its `{column}` is not text or a number")
    return storable(str(value))
