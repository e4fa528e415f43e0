"""Where a sentence goes on to another point, and which of its words that point needs."""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from rifflebox.text.learned import wording
from rifflebox.text.learned.weights import Features, Floats, Linear, hashed, shipped, softmax

# A gap is no cut, opens a point that stands alone, or opens one that needs a stem.
UNCUT, CLAUSE, ITEM = range(3)
_SEPARATORS = frozenset(",;&+，、；،؛")
# These join two points, and belong to neither.
_JOINING = "and but or plus also however y pero et mais und aber e mas ma maar ale ama и но dan tapi aur lekin"
CONJUNCTIONS = frozenset(_JOINING.split())
# The words that are looked at on each side. It also bounds the work on a sentence with no end.
_REACH = 24


class Token(NamedTuple):
    start: int
    stop: int
    word: str


class Gap(NamedTuple):
    """The tokens from `before` up to `after` only join what is on either side. There may be none."""

    before: int
    after: int


class Part(NamedTuple):
    start: int
    stop: int
    stem: tuple[int, int] | None = None


@dataclass(frozen=True)
class Sentence:
    text: str
    tokens: Sequence[Token]
    gaps: Sequence[Gap]
    """Where it might be cut."""

    @classmethod
    def of(cls, text: str, start: int, stop: int, openers: Container[str]) -> "Sentence":
        """`openers` are the words with which a run-on sentence often starts a point."""
        found = wording.TOKEN.finditer(text, start, stop)
        tokens = [Token(*each.span(), wording.folded(each["word"] or each["sign"])) for each in found]
        return cls(text, tokens, list(_gaps(text, tokens, openers)))

    def of_gap(self, number: int, first: int, scores: Callable[[str], Floats]) -> Features:
        """`first` is the token that opens the present point."""
        before, after = self.gaps[number]
        joined = [each for each in self.gaps[max(0, number - 8) : number + 9] if each.before < each.after]
        earlier = max([first, before - _REACH, *(each.after for each in joined if each.after < before)])
        following = next((each for each in joined if each.before > after), Gap(len(self.tokens), len(self.tokens)))
        later, first = min(following.before, after + _REACH), max(first, before - _REACH)
        left, right = self._words(earlier, before), self._words(after, later)
        joint, next_joint = " ".join(self._words(before, after)), " ".join(self._words(*following))
        was, goes_on = (
            wording.CLASSES[scores(self._between(*part))[: len(wording.CLASSES)].argmax()]
            for part in ((first, before), (after, later))
        )
        opening, sizes = self.tokens[first].word, f"{_size(len(left))} {_size(len(right))}"
        alone = [
            *(f"l {left[-1]}", f"ll {left[-2:]}", f"r {right[0]}", f"rr {right[:2]}", f"r2 {right[1:2]}"),
            *(f"l- {left[-1][-2:]}", f"r- {right[0][-2:]}", f"end- {right[-1][-2:]}", f"l0 {left[0]}"),
            *(f"opens {opening}", f"opens {self._words(first, first + 2)}", f"n {sizes}", f"next {next_joint}"),
            *(f"was {was}", f"is {goes_on}", f"{was} {goes_on}", f"{goes_on} {sizes}", f"{was} {_size(len(right))}"),
            *(f"same {left[-1][-2:] == right[0][-2:]}", f"goes on {first > 0} {earlier > first} {_size(len(right))}"),
        ]
        names = [*alone, *(f"{joint}|{each}" for each in alone), f"joint {joint}"]
        bags = [[f"{side} {word}" for word in some] for side, some in (("L", self._words(first, before)), ("R", right))]
        values = [0.3] * len(names) + [0.5 / math.sqrt(len(bag)) for bag in bags for _ in bag]
        return Features([hashed(each) for each in (*names, *bags[0], *bags[1])], values)

    def of_stem(self, first: int, end: int, before: int, item: int) -> Features:
        """For a stem from `first` up to `end`, in a point that stops at `before`."""
        last, following, opening = (self.tokens[at].word for at in (end - 1, end, item))
        rest, taken = _size(before - end), min(end - first, 6)
        names = [
            *(f"l {last}", f"r {following}", f"lr {last} {following}", f"ll {self._words(max(0, end - 2), end)}"),
            *(f"l- {last[-2:]}", f"r- {following[-2:]}", f"n {taken}", f"rest {rest}", f"n {taken} {rest}"),
            *(f"l {last} {opening}", f"r {following} {opening}", f"l {last} {opening[-1]}", f"n {taken} {opening}"),
            *(f"r {following} {opening[-1]}", f"same {following == opening} {following[-1] == opening[-1]}"),
        ]
        return Features([hashed(each) for each in names], [0.3] * len(names))

    def _words(self, start: int, stop: int) -> list[str]:
        return [each.word for each in self.tokens[start:stop]]

    def _between(self, start: int, stop: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[stop - 1].stop]


@dataclass(frozen=True)
class Cutter:
    gaps: Linear
    stems: Linear
    openers: frozenset[str]

    def parts(self, text: str, start: int, stop: int) -> Iterator[Part]:
        sentence, first, stem = Sentence.of(text, start, stop, self.openers), 0, None
        for number, (before, after) in enumerate(sentence.gaps):
            chances = softmax(self.gaps(sentence.of_gap(number, first, wording.scores)))
            if chances[UNCUT] < 0.5:
                yield Part(start, sentence.tokens[before - 1].stop, stem)
                is_item = chances[ITEM] > 2 * chances[CLAUSE]  # a wrong stem does more harm than a missing one
                stem = (stem or self._stem(sentence, first, before, after)) if is_item else None
                start, first = sentence.tokens[after].start, after
        yield Part(start, stop, stem)

    def _stem(self, sentence: Sentence, first: int, before: int, item: int) -> tuple[int, int] | None:
        ends = range(first + 1, min(before, first + _REACH // 2))
        end = max(ends, key=lambda end: self.stems(sentence.of_stem(first, end, before, item))[0], default=None)
        return (sentence.tokens[first].start, sentence.tokens[end - 1].stop) if end else None


@cache
def cutter() -> Cutter:
    return Cutter(
        Linear(**shipped("gaps")), Linear(**shipped("stems")), frozenset(shipped("words")["openers"].tolist())
    )


def _gaps(text: str, tokens: Sequence[Token], openers: Container[str]) -> Iterator[Gap]:
    """Each has a word on both sides. A comma inside a number is none."""
    # The "e" of "e-mail" or "e.g." is no conjunction.
    joins = [each.word in CONJUNCTIONS and not text.startswith(("-", "."), each.stop) for each in tokens]
    is_word = [each.word[0].isalnum() and not joins[at] for at, each in enumerate(tokens)]
    words = [at for at, each in enumerate(is_word) if each]
    for left, right in pairwise(words):
        between, spelt = range(left + 1, right), text[tokens[left].stop : tokens[right].start]
        joints = [at for at in between if tokens[at].word in _SEPARATORS or joins[at]]
        is_unspaced = not (tokens[left].word.isascii() or tokens[right].word[1:] or tokens[left].word[1:])
        if joints and not (spelt == "," and tokens[right].word == "0"):
            yield Gap(joints[0], joints[-1] + 1)
        elif spelt[-1:] == " " and (is_unspaced or tokens[right].word in openers):
            yield Gap(right, right)


def _size(words: int) -> int:
    return min(words.bit_length() + (words > 2), 6)
