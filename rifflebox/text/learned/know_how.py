"""Whether a sentence is know-how, and which of its words are steps. `training/know_how` makes the weights."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from rifflebox.text.learned import wording
from rifflebox.text.learned.cuts import Token
from rifflebox.text.learned.heads import probabilities
from rifflebox.text.learned.weights import Features, Floats, Linear, hashed, shipped, softmax

FILE = "know_how.npz"
# training/know_how/LABELS.md says what each means.
LABELS = ("none", "worked", "failed", "procedure", "preference")
_WEIGHT_OF_THE_VECTOR, _WEIGHT_OF_THE_READER = 1.5, 0.5
_REACH = 8
# In logits. The sentence is known to hold a step by then, so less than even odds will open one.
_EAGERNESS = 1.0


def chances(text: str, vector: Floats) -> dict[str, float]:
    """`vector` is in the default model's space."""
    return dict(zip(LABELS, softmax(_model("sentences")(of_a_sentence(text, vector))).tolist(), strict=True))


def of_a_sentence(text: str, vector: Floats) -> Features:
    """Its wording, its vector, and what the reader makes of that wording."""
    own, read = wording.features(text), probabilities(wording.scores(text))
    dense = np.concatenate([_WEIGHT_OF_THE_VECTOR * vector, _WEIGHT_OF_THE_READER * read])
    return Features([*own.hashes, *range(len(dense))], [*own.values, *dense.tolist()])


def tokens_in(text: str, start: int, stop: int) -> list[Token]:
    found = wording.TOKEN.finditer(text, start, stop)
    return [Token(*each.span(), wording.folded(each["word"] or each["sign"])) for each in found]


def of_tokens(tokens: Sequence[Token], label: str) -> Iterator[Features]:
    words = ["^", "^", "^", *(each.word for each in tokens), "$", "$", "$"]
    for at in range(3, len(words) - 3):
        near = {step: words[at + step] for step in range(-3, 4)}
        names = [
            *(f"{step} {word}" for step, word in near.items()),
            *(f"{step} {near[step]} {near[step + 1]}" for step in range(-3, 3)),
            *(f"{step}-{size} {near[step][-size:]}" for step in (-1, 0, 1) for size in (2, 3)),
            *(f"{step}+ {near[step][:5]}" for step in (-1, 0, 1)),
            *(f"{label} {step} {near[step]}" for step in (-1, 0)),
            *(f"{near[-1]}|{near[0][-2:]}", f"{near[0][-2:]}|{near[1]}", f"{near[-1]}_{near[1]}", label),
        ]
        sides = (("L", words[max(3, at - _REACH) : at]), ("R", words[at + 1 : at + 1 + _REACH]))
        bags = [(f"{side} {word}", 0.4 / math.sqrt(len(some))) for side, some in sides for word in some]
        values = [0.3] * len(names) + [value for _, value in bags]
        yield Features([hashed(each) for each in (*names, *(name for name, _ in bags))], values)


def steps(tokens: Sequence[Token], label: str, model: Linear | None = None) -> list[tuple[int, int]]:
    """The likeliest, by Viterbi. A token has two scores: that it opens a step, and that it goes on with one."""
    best: list[tuple[float, tuple[bool, ...]]] = [(0, ()), (-math.inf, ())]
    for scores in map(model or _model("steps"), of_tokens(tokens, label)):
        odds = [float(scores[0]) + _EAGERNESS, float(scores[1])]
        paths = [
            (total - math.log1p(math.exp(each)), each, path) for (total, path), each in zip(best, odds, strict=True)
        ]
        best = [max((total + each * side, (*path, side)) for total, each, path in paths) for side in (False, True)]
    runs = groupby(zip(max(best)[1], tokens, strict=True), lambda each: each[0])
    found = ([token for _, token in run] for is_inside, run in runs if is_inside)
    return [(own[0].start, own[-1].stop) for own in found if any(each.word[0].isalpha() for each in own)]


@cache
def _model(part: str) -> Linear:
    return Linear(**shipped(part, FILE))
