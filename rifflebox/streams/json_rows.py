"""JSON Lines, one object a line."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from rifflebox.ledger.rows import Origin
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import NESTING
from rifflebox.streams.rows import NOT_UTF8, TOO_LONG, Row, Unreadable, has_undecoded_bytes, lines

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')


def read_json_lines(file: TextIO, name: str) -> Iterator[Row | Unreadable]:
    for line in lines(file):
        raw = line.text.strip()
        if line.number == 1 and (raw in ("[", "{") or (raw.startswith("[{") and not name.endswith("l"))):
            raise InputError(f"{name} is one JSON document. Write it as JSON Lines: one object on each line.")
        if raw:
            origin: Origin = {"name": name, "row": line.number}
            found = TOO_LONG if line.too_long else NOT_UTF8 if has_undecoded_bytes(raw) else parse_object(line.text)
            yield Unreadable(origin, found, raw) if isinstance(found, str) else Row(origin, found, raw)


def parse_object(text: str) -> dict[str, object] | str:
    """The object, or why there is none."""
    if _nests_too_deep(text):
        return f"it nests deeper than the limit of {NESTING}"
    try:
        # Numbers stay as written: 1.10 is a version, and a long id is no float.
        value = json.loads(text, strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        return f"it is not valid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1})"
    return value if isinstance(value, dict) else "it is not a JSON object"


def _nests_too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= NESTING:
        return False
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        sign = text[token.start()]
        depth += (sign in "[{") - (sign in "]}")
        if depth > NESTING:
            return True
    return False
