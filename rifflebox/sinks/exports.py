"""Records as JSON."""

import json
import re
from collections.abc import Iterable
from typing import TextIO

from pydantic import BaseModel

# JSON allows these raw, but a terminal obeys or hides some of them, and line readers split on others.
_RISKY = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\U000e0000-\U000e01ef]")


def to_json(record: BaseModel, *, indent: int | None = None) -> str:
    return escaped(record.model_dump_json(indent=indent))


def escaped(document: str) -> str:
    return _RISKY.sub(lambda match: json.dumps(match[0])[1:-1], document)


def write_lines(records: Iterable[BaseModel], out: TextIO) -> None:
    for record in records:
        out.write(to_json(record) + "\n")
