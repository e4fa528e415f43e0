"""What the classifier sees of a sentence: hashed pieces of words, word pairs, and patterns of word classes."""

import math
import re
import zlib
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rifflebox.detectors.word_classes import CLASS_OF
from rifflebox.text.words import UNSPACED

# Weights mean something only with these features. Raise it when they change.
FORMAT = 1
WIDTH = 2**18

_SENTENCE = re.compile(r"(?:[^.!?\n。！？।]|(?<![.!?])[.!?]++(?=[^\s\"')]))++[.!?。！？।]*+")
_TOKEN = re.compile(
    rf"(?P<url>(?:https?://|www\.)\S++|\[url\])|(?P<email>\[email\])|(?P<number>\[(?:phone|card|account|number)\]|\d++)"
    rf"|[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0900-\u0dff]){{1,30}}+(?:'[a-z]{{1,4}}+)?|[:?,\"<#\[]"
)
# A run-on sentence is read in overlapping windows, so that padding cannot drown an order.
_WINDOW, _STRIDE = 32, 16
# For pieces of words, words, and classes: how much each family counts, and how a short sentence is damped.
_WEIGHTS, _DAMPING = (0.6, 1.0, 0.7), (40, 8, 8)


class Sentence(NamedTuple):
    start: int
    end: int
    tokens: Sequence[str]


def sentences(unmasked: str) -> Iterator[Sentence]:
    for sentence in _SENTENCE.finditer(unmasked):
        found = list(_TOKEN.finditer(unmasked, *sentence.span()))
        tokens = [f"<{match.lastgroup}>" if match.lastgroup else match[0] for match in found]
        for first in range(0, max(len(found) - _STRIDE, 1), _STRIDE) if found else ():
            last = min(first + _WINDOW, len(found))
            yield Sentence(found[first].start(), found[last - 1].end(), tokens[first:last])


def matrix(rows: Sequence[Sequence[str]]) -> sparse.csr_array:
    """A row for each sentence's tokens."""
    columns, values, ends = array("q"), array("d"), [0]
    for tokens in rows:
        for at, family in enumerate(_families(tokens)):
            columns.extend(family)
            values.extend([_scale(at, len(family))] * len(family))
        ends.append(len(columns))
    return sparse.csr_array((np.array(values), np.array(columns), ends), shape=(len(rows), WIDTH))


def score(tokens: Sequence[str], weights: Sequence[float]) -> float:
    """`matrix([tokens]) @ weights`. For one sentence, plain sums are quicker than arrays."""
    families = _families(tokens)
    return sum(_scale(at, len(each)) * sum(map(weights.__getitem__, each)) for at, each in enumerate(families))


def _scale(family: int, size: int) -> float:
    return _WEIGHTS[family] / math.sqrt(size + _DAMPING[family])


def _families(tokens: Sequence[str]) -> tuple[list[int], list[int], list[int]]:
    pieces = list(chain.from_iterable(map(_pieces, dict.fromkeys(tokens))))
    words = [*dict.fromkeys(tokens), *map(" ".join, pairwise(["^", *tokens]))]
    classed = [CLASS_OF.get(token, token) for token in tokens]
    classes = ["^" + classed[0], *filter(str.isupper, classed)]
    patterns = {f"{one} {other}" for one, other in pairwise(["^", *classed]) if one.isupper() or other.isupper()}
    patterns.update(classes, map(">".join, combinations(dict.fromkeys(classes), 2)))
    return pieces, list(map(_column, words)), list(map(_column_of_a_pattern, sorted(patterns)))


@lru_cache(maxsize=50_000)
def _column_of_a_pattern(pattern: str) -> int:
    return _column("%" + pattern)


@lru_cache(maxsize=50_000)
def _pieces(token: str) -> tuple[int, ...]:
    padded = f"_{token}_"
    return tuple(_column("#" + padded[at : at + size]) for size in (3, 4, 5) for at in range(len(padded) - size + 1))


def _column(feature: str) -> int:
    return zlib.crc32(feature.encode(errors="replace")) % WIDTH
