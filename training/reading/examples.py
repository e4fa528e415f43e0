"""The reader's labelled examples: model-written messages, and public sentences with model-made labels."""

import csv
import random
import re
import string
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rifflebox.text.clean import readable
from rifflebox.text.learned.cuts import Sentence
from rifflebox.text.learned.wording import CLASSES, FLAGS
from rifflebox.text.spans import Extent

HERE = Path(__file__).parent
FOLDS = 5
_MARK = re.compile(r"«(\+?)([a-z][a-z ]*)» ?|([{}])")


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
            gaps.tokens[at].start(): gaps.tokens[after].start()
            for before, after in gaps.gaps
            for at in range(before, after)
        }
        for tag, stop in zip(self.tags, [*(each.start for each in self.tags[1:]), len(self.raw)], strict=True):
            stem = (joints.get(tag.stem[0], tag.stem[0]), tag.stem[1]) if tag.stem else ()
            extent = Extent(joints.get(tag.start, tag.start), stop, *stem)
            if text := extent.text_in(self.raw).strip(" ,;，、"):
                yield Point(text, tag.labels, self.language, self.origin, self.fold)


def all_points(data: Path) -> list[Point]:
    return list(_with_marks([*(point for each in written() for point in each.points()), *public(data)]))


def _with_marks(points: Iterable[Point]) -> Iterator[Point]:
    """Some get a handle, a link or a redaction mark, as real messages have. Those must come to mean nothing."""
    rng = random.Random(0)
    for point in points:
        if rng.random() < 0.1:
            link = f"https://t.co/{''.join(rng.choices(string.ascii_letters + string.digits, k=10))}"
            before, after = rng.choice(
                [*[("[handle] ", "")] * 4, ("RT [handle]: ", ""), ("[handle] ", f" {link}"), ("", f" {link}")]
                + [("", f" {mark}") for mark in ("[handle]", "[name]", "[email]", "[phone]")]
                + [("[name] ", "")]
            )
            point = point._replace(text=before + point.text + after)
        yield point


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
    rows = {}
    for name in ("screen_train.csv", "reading/kinds_train.csv"):
        with (data / name).open(newline="", encoding="utf-8") as file:
            rows |= {zlib.crc32(row["text"].encode()): row for row in csv.DictReader(file)}
    for path in sorted((HERE / "labels").glob("*.txt")):
        lines = map(str.split, path.read_text(encoding="utf-8").splitlines())
        for key, own in groupby(lines, lambda line: int(line[0], 16)):
            sentences = list(own)
            labelled = _agreeing([line[3:] for line in sentences], rows[key].get("label", ""))
            for (_, start, stop, *_), labels in zip(sentences, labelled, strict=True):
                text = readable(rows[key]["text"][int(start) : int(stop)])
                yield Point(text, _checked(labels, text), path.stem[:2], path.stem, key % FOLDS)


def _agreeing(sentences: list[list[str]], published: str) -> list[list[str]]:
    """Where its publishers found a request in a review and we found none, its first complaint is that request."""
    classes = [labels[0] for labels in sentences]
    complaints = ("dislike", "question") if "problem" in published else ("dislike", "question", "fault")
    if "request" in published and "request" not in classes:
        for at in [at for at, each in enumerate(classes) if each in complaints][:1]:
            sentences[at][0] = "request"
    return sentences


def _checked(labels: list[str], line: str) -> frozenset[str]:
    if labels[0] not in CLASSES or not set(labels[1:]) <= set(FLAGS):
        raise ValueError(f"Unknown label in: {line}")
    return frozenset(labels)
