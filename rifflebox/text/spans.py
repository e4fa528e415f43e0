"""Split a message into spans of one point each. Spans are offsets into the raw text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rifflebox.text.clean import mask_markup, readable
from rifflebox.text.learned.cuts import Sentence, cutter

# In bytes of UTF-8, which follow tokens far better than characters do: this is about 80 tokens in any script.
LONGEST_SPAN = 320

_SENTENCE_END = re.compile(
    r"(?=[\n\r\u2028\u2029。！？।؟.!?…])(?:"  # this only saves time
    r"[\n\r\u2028\u2029]+"
    r"|[。！？।؟]+"
    r"|(?<![.!?…])[.!?…]++[\"”’')\]]*+(?=[\s\x00\u3400-\u9fff]|$)"
    r"|(?<=[a-z]{2})[.!?]++(?=[A-Z][a-z ]))"  # a missing space, but not a file or host name
)
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|mr|mrs|dr|ver|approx|incl)|(?:^|\s)\d{1,2})$", re.IGNORECASE)
_EDGE = " \t\x00\n\r,;\u00a0，"


class Extent(NamedTuple):
    start: int
    stop: int
    stem_start: int | None = None
    stem_stop: int | None = None
    """The earlier words of its sentence that it needs: "Missing" for the "DMs" of "Missing bookmarks, DMs"."""

    def text_in(self, raw: str) -> str:
        stem = "" if self.stem_start is None else raw[self.stem_start : self.stem_stop] + " "
        return readable(stem + raw[self.start : self.stop])


def split(raw: str) -> list[Extent]:
    text = mask_markup(raw)
    return split_each([text], [list(sentences(text))])[0]


def split_each(masked: Sequence[str], bounds: Sequence[Sequence[tuple[int, int]]]) -> list[list[Extent]]:
    """`bounds` are each text's `sentences`. Every word falls in one extent, except a conjunction between two."""
    model, texts = cutter(), list(zip(masked, bounds, strict=True))
    parts = iter(model.parts([Sentence.of(text, *each, model.openers) for text, own in texts for each in own]))
    return [
        [
            Extent(*piece, *((stem or ()) if piece[0] == start else ()))
            for _ in own
            for start, stop, stem in next(parts)
            for piece in _within_limit(text, start, stop)
        ]
        for text, own in texts
    ]


def sentences(masked: str) -> Iterator[tuple[int, int]]:
    start = 0
    for match in _SENTENCE_END.finditer(masked):
        if match[0] == "." and _ABBREVIATION.search(masked[max(start, match.start() - 8) : match.start()]):
            continue
        yield from _trimmed(masked, start, match.end())
        start = match.end()
    yield from _trimmed(masked, start, len(masked))


def _within_limit(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while (room := _room(text[start : min(end, start + LONGEST_SPAN)])) < end - start:
        earliest, latest = start + room // 3, start + room * 2 // 3
        cut = next((at + 1 for mark in ",， " if (at := text.rfind(mark, earliest, latest)) > 0), latest)
        yield from _trimmed(text, start, cut)
        start = cut
    yield from _trimmed(text, start, end)


def _room(text: str) -> int:
    """How many of its characters fit in a span."""
    return len(text.encode(errors="replace")[:LONGEST_SPAN].decode(errors="ignore"))


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end and text[start] in _EDGE:
        start += 1
    while start < end and text[end - 1] in _EDGE:
        end -= 1
    if start < end:
        yield start, end
