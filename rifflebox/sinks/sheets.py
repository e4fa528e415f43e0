"""Records as CSV for a spreadsheet: with titles beside their ids, a column for each segment, and no formula."""

import csv
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from pydantic import BaseModel

from rifflebox.sinks.render.terminal import visible

# Also after a separator that another locale splits cells on, and in the full-width forms.
_STARTS_A_FORMULA = re.compile(r"(^|[;\t\n])(?=[ \"]{0,20}[=+@＝＋－＠-])|^(?=\s++[=+@＝＋－＠-])")
_TITLED = {"concepts": "concept_titles", "themes": "theme_titles", "theme": "theme_title"}
_MOST_SEGMENTS = 200  # senders choose their names. The `segments` column has them all.


def write_csv(kind: type[BaseModel], records: Iterable[BaseModel], titles: Mapping[str, str], out: TextIO) -> None:
    """The header must name every segment, so the rows wait in a file until all are known."""
    titled, names = [name for name in _TITLED if name in kind.model_fields], Counter[str]()
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for record in records:
            row = record.model_dump(mode="json")
            names.update(row.get("segments", {}).keys())
            waiting.write(json.dumps(row) + "\n")
        segments = sorted(name for name, _ in names.most_common(_MOST_SEGMENTS))
        writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(
            map(_cell, (*kind.model_fields, *map(_TITLED.get, titled), *(f"segment.{it}" for it in segments)))
        )
        waiting.seek(0)
        for row in map(json.loads, waiting):
            more = (*(_titles_of(row[name], titles) for name in titled), *(row["segments"].get(it) for it in segments))
            writer.writerow(map(_cell, (*row.values(), *more)))


def _titles_of(named: str | list[Any] | None, titles: Mapping[str, str]) -> str:
    ids = [named] if isinstance(named, str) else [it if isinstance(it, str) else it["id"] for it in named or ()]
    return " | ".join(titles.get(each) or each for each in ids)


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _STARTS_A_FORMULA.sub(lambda match: match[0] + "'", visible(text))
