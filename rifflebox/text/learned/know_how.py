"""Whether a sentence is know-how, and which of its words are steps. `training/know_how` makes the weights."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import groupby, pairwise

import numpy as np

from rifflebox.text.learned import wording
from rifflebox.text.learned.heads import Judge
from rifflebox.text.learned.weights import Features, Floats, Linear, hashed_after, shipped, softmax, spelt

FILE = "know_how.npz"
# training/know_how/LABELS.md says what each means.
LABELS = ("none", "worked", "failed", "procedure", "preference")
_REACH = 8
# In logits. The sentence is likely to hold a step by then, so less than even odds will open one.
_EAGERNESS = 1.0


def chances(texts: Sequence[str], vectors: Floats) -> list[dict[str, float]]:
    """`vectors` are in the default model's space."""
    return [dict(zip(LABELS, own, strict=True)) for own in softmax(_judge()(texts, vectors)).tolist()]


def of_tokens(said: Sequence[str]) -> list[Features]:
    """Each feature is made for all tokens at once: a view of the sentence, moved along by so many steps."""
    words = ["^", "^", "^", *said, "$", "$", "$"]
    whole, pairs = spelt(words), spelt([" ".join(each) for each in pairwise(words)])
    ends, starts = {size: spelt([it[-size:] for it in words]) for size in (2, 3)}, spelt([it[:5] for it in words])
    views = [
        *((f"{step} ", step, whole) for step in range(-3, 4)),
        *((f"{step} ", step, pairs) for step in range(-3, 3)),
        *((f"{step}-{size} ", step, ends[size]) for step in (-1, 0, 1) for size in (2, 3)),
        *((f"{step}+ ", step, starts) for step in (-1, 0, 1)),
        ("", -1, list(map(b"|".join, zip(whole, ends[2][1:], strict=False)))),
        ("", 0, list(map(b"|".join, zip(ends[2], whole[1:], strict=False)))),
        ("", -1, list(map(b"_".join, zip(whole, whole[2:], strict=False)))),
    ]
    columns = [hashed_after(name, view[3 + step :][: len(said)]) for name, step, view in views]
    left, right, found = list(hashed_after("L ", whole)), list(hashed_after("R ", whole)), []
    for at, own in enumerate(zip(*columns, strict=True), 3):
        hashes, values = list(own), [0.3] * len(own)
        for bag in filter(None, (left[max(3, at - _REACH) : at], right[at + 1 : at + 1 + _REACH])):
            hashes += bag
            values += [0.4 / math.sqrt(len(bag))] * len(bag)
        found.append(Features(hashes, values))
    return found


def steps(text: str, start: int, stop: int, model: Linear | None = None) -> list[tuple[int, int]]:
    """The likeliest, by Viterbi. A token has two scores: that it opens a step, and that it goes on with one."""
    tokens, words = wording.tokens_in(text, start, stop)
    best: list[tuple[float, tuple[bool, ...]]] = [(0, ()), (-math.inf, ())]
    for opens, goes_on in (model or _tagger()).each(of_tokens(words)).tolist():
        odds = [opens + _EAGERNESS, goes_on]
        paths = [
            (total - math.log1p(math.exp(each)), each, path) for (total, path), each in zip(best, odds, strict=True)
        ]
        best = [max((total + each * side, (*path, side)) for total, each, path in paths) for side in (False, True)]
    runs = (list(run) for is_inside, run in groupby(range(len(tokens)), max(best)[1].__getitem__) if is_inside)
    return [
        (tokens[run[0]].start(), tokens[run[-1]].end()) for run in runs if any(words[at][0].isalpha() for at in run)
    ]


@cache
def _judge() -> Judge:
    """A head like the reader's own, which keeps none of the wording's scores."""
    return Judge.of(shipped("sentences", FILE) | {"trust": np.zeros(len(LABELS))}, shipped("words", FILE)["watched"])


@cache
def _tagger() -> Linear:
    return Linear(**shipped("steps", FILE))
