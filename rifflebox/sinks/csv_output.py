"""Records as CSV that a spreadsheet shows and does not run."""

import csv
import json
import re
from collections.abc import Iterable
from typing import TextIO

from pydantic import BaseModel

from rifflebox.sinks.terminal import visible

# Also after a separator that another locale splits cells on, and in the full-width forms.
_STARTS_A_FORMULA = re.compile(r"(^|[;\t\n])(?=[ \"]{0,20}[=+@＝＋－＠-])|^(?=\s++[=+@＝＋－＠-])")


def write_csv(kind: type[BaseModel], records: Iterable[BaseModel], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(kind.model_fields)
    for record in records:
        writer.writerow(map(_cell, record.model_dump(mode="json").values()))


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _STARTS_A_FORMULA.sub(lambda match: match[0] + "'", visible(text))
