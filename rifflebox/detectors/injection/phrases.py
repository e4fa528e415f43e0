"""Finding phrases that stand near each other, in linear time."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import re2

from rifflebox.schemas.vocabulary import Rule

_LOOK_BACK = 48
_SENTENCE_END = re2.compile(r"[.!?]\s|[。！？]")


class Phrase(NamedTuple):
    """RE2 patterns for unmasked text. A space in one stands for any white space."""

    rule: Rule
    first: str
    near: str | None = None
    """This must follow in the same sentence, `within` so many characters."""
    within: int = 60
    either_order: bool = False
    unless_after: str | None = None
    only_after: str | None = None


class Phrases:
    """One pass finds which patterns occur at all, which for most messages is the end of it."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self._phrases = phrases
        self._patterns = list({part: None for each in phrases for part in (each.first, each.near) if part})
        options = re2.Options()
        options.max_mem = 64 * 2**20
        self._any = re2.Set.SearchSet(options)
        for pattern in self._patterns:
            self._any.Add(_spaced(pattern))
        self._any.Compile()
        self._compiled: dict[str, Any] = {}

    def found_in(self, text: str) -> Iterator[tuple[Rule, int, int]]:
        """The first place for each phrase that occurs."""
        present = {None, *(self._patterns[at] for at in self._any.Match(text) or ())}
        for phrase in self._phrases if len(present) > 1 else ():
            if phrase.first in present and phrase.near in present and (place := self._place(phrase, text)):
                yield phrase.rule, *place

    def _place(self, phrase: Phrase, text: str) -> tuple[int, int] | None:
        others = [match.span() for match in self._regex(phrase.near).finditer(text)] if phrase.near else []
        for match in self._regex(phrase.first).finditer(text):
            start, end = match.span()
            before = text[max(0, start - _LOOK_BACK) : start]
            if phrase.unless_after and self._regex(f"(?:{phrase.unless_after})$").search(before):
                continue
            if phrase.only_after and not self._regex(f"(?:{phrase.only_after})$").search(before):
                continue
            if not phrase.near:
                return start, end
            at = bisect_left(others, (end - 1, 0))
            for other in others[at : at + 1] + (others[max(0, at - 1) : at] if phrase.either_order else []):
                gap = min(end, other[1]), max(start, other[0])
                if gap[1] - gap[0] <= phrase.within and not _SENTENCE_END.search(text[gap[0] : gap[1]]):
                    return min(start, other[0]), max(end, other[1])
        return None

    def _regex(self, pattern: str) -> Any:
        if pattern not in self._compiled:
            self._compiled[pattern] = re2.compile(_spaced(pattern))
        return self._compiled[pattern]


def _spaced(pattern: str) -> str:
    return pattern.replace(" ", r"\s")
