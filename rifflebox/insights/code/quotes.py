"""Which of the code's texts a message quotes: the same words in the same order, with anything where a value goes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from rifflebox.text.words import term, unaccented, words

# A word counts 1, or 2 if it carries a topic. People say short phrases by chance, so a quotation needs this much, by
# whether it is the whole text and whether it is set off by quotation marks or a colon.
_LEAST = {(True, True): 0, (True, False): 5, (False, True): 4, (False, False): 7}
_WORDS_OF_A_VALUE = 12
_WORDS_READ = 2_000
_QUOTATION_MARK = re.compile(r"[\"“”„«»`「」]|(?<!\w)['‘]|['’](?!\w)|: ")
_GAP = re.compile(r"\{\}(?:\w\b)?")  # with a unit's letter, which a message runs together with the value


class Quoted(NamedTuple):
    text: str
    weight: int
    is_whole: bool
    start: int
    stop: int
    """Among the message's words."""


class _Wording(NamedTuple):
    text: str
    words: tuple[str, ...]
    gaps: frozenset[int]
    """The words that a value comes before."""


class Texts:
    def __init__(self, texts: Iterable[str]) -> None:
        self._by_pair: dict[tuple[str, str], list[_Wording]] = defaultdict(list)
        for text in texts:
            wording = _Wording(text, *_split(_GAP.split(text)))
            for pair in set(pairwise(wording.words)):
                if len(wording.words) <= _LEAST[True, False] or any(
                    map(term, pair)
                ):  # or "in the" would lead to half of them
                    self._by_pair[pair].append(wording)

    def quoted_in(self, message: str) -> list[Quoted]:
        """A text is left out if another accounts better for the same words."""
        said, marks = _split(_QUOTATION_MARK.split(message))
        said, marks = said[:_WORDS_READ], marks | {len(said)}
        places = defaultdict(list)
        for at, word in enumerate(said):
            places[word].append(at)
        candidates = Counter(each for pair in set(pairwise(said)) for each in self._by_pair.get(pair, ()))
        likely = (each for each, pairs in candidates.items() if pairs > 1 or len(each.words) <= 3 + len(each.gaps))
        found = [quoted for each in likely if (quoted := _align(each, places, marks))]
        return [it for it in found if not any(_outdoes(other, it) for other in found)]


def _split(pieces: Sequence[str]) -> tuple[tuple[str, ...], frozenset[int]]:
    """Their words, and the places among those where two pieces meet."""
    own = [words(each) for each in pieces]
    return tuple(unaccented(word) for each in own for word in each), frozenset(accumulate(map(len, own[:-1])))


def _weight(word: str) -> int:
    return 2 if term(word) else 1


class _Run(NamedTuple):
    weight: int
    length: int
    start: int
    stop: int


def _align(wording: _Wording, places: dict[str, list[int]], marks: frozenset[int]) -> Quoted | None:
    """The heaviest run of its words in the message. One word that is changed, added or dropped costs 2."""
    runs: dict[tuple[int, int], _Run] = {}
    for own, word in enumerate(wording.words):
        for at in places.get(word, ())[:20]:
            reach = _WORDS_OF_A_VALUE if own in wording.gaps else 0
            steps = [(1, back, 0) for back in range(1, reach + 2)] + [(1, 2, 2), (2, 1, 2), (2, 2, 2)]
            before = [(it.weight - cost, *it[1:]) for a, b, cost in steps if (it := runs.get((own - a, at - b)))]
            weight, length, start, _ = max([(0, 0, at, at), *before])
            runs[own, at] = _Run(weight + _weight(word), length + 1, start, at + 1)
    for run in sorted(runs.values(), reverse=True):
        is_whole = run.length == len(wording.words)
        is_set_off = {run.start, run.stop} <= marks
        if run.weight >= _LEAST[is_whole, is_set_off]:
            return Quoted(wording.text, run.weight, is_whole, run.start, run.stop)
    return None


def _outdoes(one: Quoted, other: Quoted) -> bool:
    shared = min(one.stop, other.stop) - max(one.start, other.start)
    own, others = (each.weight * (3 if each.is_whole else 2) for each in (one, other))
    return 2 * shared > other.stop - other.start and own > others
