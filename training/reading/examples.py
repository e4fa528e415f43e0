"""The reader's labelled examples: model-written messages, and public sentences with model-made labels."""

import csv
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rifflebox.text.clean import readable
from rifflebox.text.learned.cuts import Sentence
from rifflebox.text.learned.wording import CLASSES, FLAGS
from rifflebox.text.spans import Extent

HERE = Path(__file__).parent
FOLDS = 5
_MARK = re.compile(r"«(\+?)([a-z ]+)» ?|([{}])")


class Point(NamedTuple):
    text: str
    labels: frozenset[str]
    language: str
    origin: str
    fold: int


class Tagged(NamedTuple):
    start: int
    labels: frozenset[str]
    stem: tuple[int, int] | None


class Message(NamedTuple):
    raw: str
    tags: list[Tagged]
    language: str
    origin: str

    @property
    def fold(self) -> int:
        return zlib.crc32(self.raw.encode()) % FOLDS

    def points(self) -> Iterator[Point]:
        """As the product would see them, without the conjunction that opens one."""
        gaps = Sentence.of(self.raw, 0, len(self.raw), ())
        joints = {
            gaps.tokens[at].start: gaps.tokens[after].start
            for before, after in gaps.gaps
            for at in range(before, after)
        }
        for tag, stop in zip(self.tags, [*(each.start for each in self.tags[1:]), len(self.raw)], strict=True):
            extent = Extent(joints.get(tag.start, tag.start), stop, *(tag.stem or ()))
            if text := extent.text_in(self.raw).strip(" ,;，、"):
                yield Point(text, tag.labels, self.language, self.origin, self.fold)


def written() -> Iterator[Message]:
    for path in sorted((HERE / "messages").glob("*.txt")):
        language = "hi_latin" if path.stem.startswith("hi_latin") else path.stem[:2]
        for line in path.read_text(encoding="utf-8").splitlines():
            yield Message(*parsed(line.replace("\\n", "\n")), language, "written")


def parsed(line: str) -> tuple[str, list[Tagged]]:
    """A stem runs from the start of the point that holds the braces."""
    raw, tags, stem, end = "", list[Tagged](), None, 0
    for mark in _MARK.finditer(line):
        raw, end = raw + line[end : mark.start()], mark.end()
        if mark[3] == "}":
            stem = tags[-1].start, len(raw)
        elif mark[2]:
            stem = stem if mark[1] else None
            tags.append(Tagged(len(raw), _checked(mark[2].split(), line), stem))
    return raw + line[end:], tags


def public(data: Path) -> Iterator[Point]:
    """A line of `labels/` names a message by its CRC-32, and a sentence of it by its offsets."""
    texts = {}
    for name in ("screen_train.csv", "reading/kinds_train.csv"):
        with (data / name).open(newline="", encoding="utf-8") as file:
            texts |= {zlib.crc32(row["text"].encode()): row["text"] for row in csv.DictReader(file)}
    for path in sorted((HERE / "labels").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            key, start, stop, *labels = line.split()
            text = readable(texts[int(key, 16)][int(start) : int(stop)])
            yield Point(text, _checked(labels, line), path.stem[:2], path.stem, int(key, 16) % FOLDS)


def _checked(labels: list[str], line: str) -> frozenset[str]:
    if labels[0] not in CLASSES or not set(labels[1:]) <= set(FLAGS):
        raise ValueError(f"Unknown label in: {line}")
    return frozenset(labels)
