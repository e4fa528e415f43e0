"""Points that are sorted into matters and themes: model-written ones, and public ones with model-made labels."""

import csv
import zlib
from pathlib import Path
from typing import NamedTuple

from rifflebox.text.clean import readable
from rifflebox.text.spans import sentences

HERE = Path(__file__).parent
# As much of a message as its label was made from.
_LABELLED = 230


class Matter(NamedTuple):
    theme: str
    kind: str
    title: str
    points: list[str]


def written() -> list[list[Matter]]:
    """For each product."""
    products = []
    for path in sorted((HERE / "written").glob("*.txt")):
        theme, matters = "", list[Matter]()
        for line in filter(None, map(str.strip, path.read_text(encoding="utf-8").splitlines())):
            if line.startswith("## "):
                theme = line.removeprefix("## ")
            elif line.startswith("= "):
                kind, _, title = line.removeprefix("= ").partition(": ")
                matters.append(Matter(theme, kind, title, []))
            elif not line.startswith("# "):
                matters[-1].points.append(line)
        products.append(matters)
    return products


def public(data: Path) -> list[list[Matter]]:
    """For each file of labels."""
    with (data / "screen_train.csv").open(newline="", encoding="utf-8") as file:
        texts = {zlib.crc32(row["text"].encode()): row["text"] for row in csv.DictReader(file)}
    origins = []
    for path in sorted((HERE / "labels").glob("*.txt")):
        matters: dict[str, Matter] = {}
        for key, theme, kind, title in (line.split(" | ") for line in path.read_text(encoding="utf-8").splitlines()):
            matter = matters.setdefault(title.lower(), Matter(theme, kind, title, []))
            matter.points.append(_opening(texts[int(key, 16)]))
        origins.append(list(matters.values()))
    return origins


def _opening(text: str) -> str:
    """A post's title, if that says enough, and otherwise its first sentences."""
    title, _, body = text.strip().partition("\n")
    if body and len(title.split()) >= 5:
        return readable(title)
    return readable(text[: max((stop for _, stop in sentences(text) if stop <= _LABELLED), default=_LABELLED)])
