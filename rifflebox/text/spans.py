"""Split a message into spans of one statement each. Spans are offsets into the raw text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rifflebox.text.clean import mask_markup
from rifflebox.text.words import terms

# Well inside the model's window, so that no part of a long message goes unread.
LONGEST_SPAN = 320

_SENTENCE_END = re.compile(
    r"[\n\r\u2028\u2029]+"
    r"|[。！？।]+"
    r"|(?<![.!?…])[.!?…]++[\"”’')\]]*+(?=[\s\x00]|$)"
    r"|(?<=[a-z]{2})[.!?]++(?=[A-Z][a-z ])"  # a missing space, but not a file or host name
)
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|mr|mrs|dr|ver|approx|incl)|(?:^|\s)\d{1,2})$", re.IGNORECASE)
_SUBJECT = r"(?:i|i['’]?(?:m|ve|d)|we|you|they|my|our|your|the|there|there['’]s|now|please)\b"
_CLAUSE_START = re.compile(
    rf";\s|\s(?:and|plus)\s+(?:also\s+)?(?={_SUBJECT})|\s(?:but|however|and also)\b,?\s(?!it\b|its\b|not\b)|,\s?also\b",
    re.IGNORECASE,
)
_EDGE = " \t\x00\n\r,;\u00a0"


class Extent(NamedTuple):
    start: int
    end: int
    sentence: int


def split(raw: str) -> list[Extent]:
    """Every visible word of the text falls in exactly one extent."""
    text = mask_markup(raw)
    extents = []
    for number, sentence in enumerate(_sentences(text)):
        for clause in _clauses(text, *sentence):
            extents += [Extent(start, end, number) for start, end in _within_limit(text, *clause)]
    return extents


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for match in _SENTENCE_END.finditer(text):
        if match[0] == "." and _ABBREVIATION.search(text[max(start, match.start() - 8) : match.start()]):
            continue
        yield from _trimmed(text, start, match.end())
        start = match.end()
    yield from _trimmed(text, start, len(text))


def _clauses(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut before a conjunction only when both sides can stand alone."""
    for match in _CLAUSE_START.finditer(text, start, end):
        before = text[max(start, match.start() - LONGEST_SPAN) : match.start()]
        after = text[match.end() : min(end, match.end() + LONGEST_SPAN)]
        if terms(before) and terms(after) and len(before.split()) >= 2 and len(after.split()) >= 3:
            yield from _trimmed(text, start, match.start())
            start = match.start()
    yield from _trimmed(text, start, end)


def _within_limit(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > LONGEST_SPAN:
        earliest, latest = start + LONGEST_SPAN // 3, start + LONGEST_SPAN * 2 // 3
        cut = next((at + 1 for mark in ",， " if (at := text.rfind(mark, earliest, latest)) > 0), latest)
        yield from _trimmed(text, start, cut)
        start = cut
    yield from _trimmed(text, start, end)


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end and text[start] in _EDGE:
        start += 1
    while start < end and text[end - 1] in _EDGE:
        end -= 1
    if start < end:
        yield start, end
