"""Where a sentence goes on to another point, and which of its words that point needs."""

import math
import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import NamedTuple

from rifflebox.text.learned import wording
from rifflebox.text.learned.weights import Features, Floats, Linear, hashed_after, shipped, softmax, spelt

# A gap is no cut, opens a point that stands alone, or opens one that needs a stem.
UNCUT, CLAUSE, ITEM = range(3)
_SEPARATORS = frozenset(",;&+，、；،؛")
# These join two points, and belong to neither.
_JOINING = "and but or plus also however y pero et mais und aber e mas ma maar ale ama и но dan tapi aur lekin"
CONJUNCTIONS = frozenset(_JOINING.split())
# The words that are looked at on each side. It also bounds the work on a sentence with no end.
_REACH = 24


class Gap(NamedTuple):
    """The tokens from `before` up to `after` only join what is on either side. There may be none."""

    before: int
    after: int


class Part(NamedTuple):
    start: int
    stop: int
    stem: tuple[int, int] | None = None


class Sentence(NamedTuple):
    text: str
    start: int
    stop: int
    tokens: Sequence[re.Match[str]]
    words: list[str]
    gaps: Sequence[Gap]
    """Where it might be cut."""

    @classmethod
    def of(cls, text: str, start: int, stop: int, openers: Container[str]) -> "Sentence":
        """`openers` are the words with which a run-on sentence often starts a point."""
        tokens, words = wording.tokens_in(text, start, stop)
        return cls(text, start, stop, tokens, words, list(_gaps(text, tokens, words, openers)))

    def sides(self, number: int, first: int) -> tuple[str, str]:
        """The text before and after a gap. `first` is the token that opens the present point."""
        before, after = self.gaps[number]
        return self._between(max(first, before - _REACH), before), self._between(after, self._ahead(number)[0])

    def of_gap(self, number: int, first: int, was: str, goes_on: str) -> Features:
        """`was` and `goes_on` are the classes of its `sides`."""
        (before, after), words = self.gaps[number], self.words
        passed = (stop for start, stop in self.gaps[max(0, number - 8) : number] if start < stop < before)
        first, (later, following) = max(first, before - _REACH), self._ahead(number)
        earlier = max([first, *passed])
        left, right, joint = words[earlier:before], words[after:later], " ".join(words[before:after])
        ahead = _size(len(right))
        sizes = f"{_size(len(left))} {ahead}"
        names = [
            *(f"l {left[-1]}", f"ll {left[-2:]}", f"r {right[0]}", f"rr {right[:2]}", f"r2 {right[1:2]}"),
            *(f"l- {left[-1][-2:]}", f"r- {right[0][-2:]}", f"end- {right[-1][-2:]}", f"l0 {left[0]}"),
            *(f"opens {words[first]}", f"opens {words[first : first + 2]}", f"n {sizes}", f"next {following}"),
            *(f"was {was}", f"is {goes_on}", f"{was} {goes_on}", f"{goes_on} {sizes}", f"{was} {ahead}"),
            *(f"same {left[-1][-2:] == right[0][-2:]}", f"goes on {first > 0} {earlier > first} {ahead}"),
        ]
        alone = spelt([*names, f"joint {joint}"])
        hashes = [*hashed_after("", alone), *hashed_after(f"{joint}|", alone[:-1])]
        values = [0.3] * len(hashes)
        for side, bag in (("L ", words[first:before]), ("R ", right)):
            hashes += hashed_after(side, spelt(bag))
            values += [0.5 / math.sqrt(len(bag))] * len(bag)
        return Features(hashes, values)

    def of_stem(self, first: int, end: int, before: int, item: int) -> Features:
        """For a stem from `first` up to `end`, in a point that stops at `before`."""
        last, following, opening = (self.words[at] for at in (end - 1, end, item))
        rest, taken = _size(before - end), min(end - first, 6)
        names = [
            *(f"l {last}", f"r {following}", f"lr {last} {following}", f"ll {self.words[max(0, end - 2) : end]}"),
            *(f"l- {last[-2:]}", f"r- {following[-2:]}", f"n {taken}", f"rest {rest}", f"n {taken} {rest}"),
            *(f"l {last} {opening}", f"r {following} {opening}", f"l {last} {opening[-1]}", f"n {taken} {opening}"),
            *(f"r {following} {opening[-1]}", f"same {following == opening} {following[-1] == opening[-1]}"),
        ]
        return Features(list(hashed_after("", spelt(names))), [0.3] * len(names))

    def _ahead(self, number: int) -> tuple[int, str]:
        """Where the words after a gap end, and what joins them to the next."""
        after, end = self.gaps[number].after, len(self.words)
        joined = ((start, stop) for start, stop in self.gaps[number + 1 : number + 9] if after < start < stop)
        start, stop = next(joined, (end, end))
        return min(start, after + _REACH), " ".join(self.words[start:stop])

    def _between(self, start: int, stop: int) -> str:
        return self.text[self.tokens[start].start() : self.tokens[stop - 1].end()]


@dataclass(frozen=True)
class Cutter:
    gaps: Linear
    stems: Linear
    openers: frozenset[str]

    def parts(self, sentences: Sequence[Sentence]) -> list[list[Part]]:
        """A gap is judged by the cut before it. So every sentence's first gap is judged, then every second one."""
        found = [[Part(each.start, each.stop)] for each in sentences]
        firsts = dict.fromkeys(range(len(sentences)), 0)
        for number in count():
            if not (firsts := {at: first for at, first in firsts.items() if number < len(sentences[at].gaps)}):
                break
            gaps = of_gaps([(sentences[at], number, first) for at, first in firsts.items()], _scores)
            for at, chances in zip(firsts, softmax(self.gaps.each(gaps)).tolist(), strict=True):
                if chances[UNCUT] < 0.5:
                    sentence, (start, stop, stem) = sentences[at], found[at].pop()
                    before, after = sentence.gaps[number]
                    found[at].append(Part(start, sentence.tokens[before - 1].end(), stem))
                    is_item = chances[ITEM] > 2 * chances[CLAUSE]  # a wrong stem does more harm than a missing one
                    stem = (stem or self._stem(sentence, firsts[at], before, after)) if is_item else None
                    found[at].append(Part(sentence.tokens[after].start(), stop, stem))
                    firsts[at] = after
        return found

    def _stem(self, sentence: Sentence, first: int, before: int, item: int) -> tuple[int, int] | None:
        if not (ends := range(first + 1, min(before, first + _REACH // 2))):
            return None
        end = ends[self.stems.each([sentence.of_stem(first, end, before, item) for end in ends]).argmax()]
        return sentence.tokens[first].start(), sentence.tokens[end - 1].end()


def of_gaps(gaps: Sequence[tuple[Sentence, int, int]], scores: Callable[[list[str]], Floats]) -> list[Features]:
    """Each is a sentence, the number of a gap, and the token that opens its point. `scores` are the wording's."""
    sides = [side for sentence, number, first in gaps for side in sentence.sides(number, first)]
    classes = (wording.CLASSES[at] for at in scores(sides)[:, : len(wording.CLASSES)].argmax(axis=1).tolist())
    return [sentence.of_gap(number, first, next(classes), next(classes)) for sentence, number, first in gaps]


@cache
def cutter() -> Cutter:
    return Cutter(
        Linear(**shipped("gaps")), Linear(**shipped("stems")), frozenset(shipped("words")["openers"].tolist())
    )


def _scores(texts: list[str]) -> Floats:
    return wording.Wordings(texts).scores()


def _gaps(text: str, tokens: Sequence[re.Match[str]], words: Sequence[str], openers: Container[str]) -> Iterator[Gap]:
    """Each has a word on both sides. A comma inside a number is none."""
    left, joints = None, []
    for at, word in enumerate(words):
        # The "e" of "e-mail" or "e.g." is no conjunction.
        if word in _SEPARATORS or (word in CONJUNCTIONS and not text.startswith(("-", "."), tokens[at].end())):
            joints.append(at)
        elif word[0].isalnum():
            if left is not None and joints:
                if word != "0" or text[tokens[left].end() : tokens[at].start()] != ",":
                    yield Gap(joints[0], joints[-1] + 1)
            elif left is not None:
                is_unspaced = len(word) == len(words[left]) == 1 and not words[left].isascii()
                if (is_unspaced or word in openers) and text[tokens[at].start() - 1] == " ":
                    yield Gap(at, at)
            left, joints = at, []


def _size(words: int) -> int:
    return min(words.bit_length() + (words > 2), 6)
