"""Whether a sentence is know-how, and which of its words are steps. `training/know_how` makes the weights."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np

from rifflebox.text.learned import wording
from rifflebox.text.learned.cuts import Token
from rifflebox.text.learned.heads import inputs, present
from rifflebox.text.learned.weights import Features, Floats, Linear, hashed, shipped, softmax

FILE = "know_how.npz"
# training/know_how/LABELS.md says what each means.
LABELS = ("none", "worked", "failed", "procedure", "preference")
_REACH = 8
# In logits. The sentence is likely to hold a step by then, so less than even odds will open one.
_EAGERNESS = 1.0


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer, on what the reader's own heads are given."""

    hidden: Floats
    shift: Floats
    output: Floats
    bias: Floats

    def __call__(self, given: Floats) -> Floats:
        return softmax(np.maximum(given @ self.hidden + self.shift, 0) @ self.output + self.bias)


def chances(text: str, vector: Floats) -> dict[str, float]:
    """`vector` is in the default model's space."""
    network, watched = _network()
    return dict(zip(LABELS, network(of_a_sentence(text, vector, watched)).tolist(), strict=True))


def of_a_sentence(text: str, vector: Floats, watched: Mapping[str, int]) -> Floats:
    return inputs(vector, present(wording.phrases(text), watched), wording.scores(text))


def tokens_in(text: str, start: int, stop: int) -> list[Token]:
    found = wording.TOKEN.finditer(text, start, stop)
    return [Token(*each.span(), wording.folded(each["word"] or each["sign"])) for each in found]


def of_tokens(tokens: Sequence[Token]) -> Iterator[Features]:
    words = ["^", "^", "^", *(each.word for each in tokens), "$", "$", "$"]
    for at in range(3, len(words) - 3):
        near = {step: words[at + step] for step in range(-3, 4)}
        names = [
            *(f"{step} {word}" for step, word in near.items()),
            *(f"{step} {near[step]} {near[step + 1]}" for step in range(-3, 3)),
            *(f"{step}-{size} {near[step][-size:]}" for step in (-1, 0, 1) for size in (2, 3)),
            *(f"{step}+ {near[step][:5]}" for step in (-1, 0, 1)),
            *(f"{near[-1]}|{near[0][-2:]}", f"{near[0][-2:]}|{near[1]}", f"{near[-1]}_{near[1]}"),
        ]
        sides = (("L", words[max(3, at - _REACH) : at]), ("R", words[at + 1 : at + 1 + _REACH]))
        bags = [(f"{side} {word}", 0.4 / math.sqrt(len(some))) for side, some in sides for word in some]
        values = [0.3] * len(names) + [value for _, value in bags]
        yield Features([hashed(each) for each in (*names, *(name for name, _ in bags))], values)


def steps(tokens: Sequence[Token], model: Linear | None = None) -> list[tuple[int, int]]:
    """The likeliest, by Viterbi. A token has two scores: that it opens a step, and that it goes on with one."""
    best: list[tuple[float, tuple[bool, ...]]] = [(0, ()), (-math.inf, ())]
    for scores in map(model or _tagger(), of_tokens(tokens)):
        odds = [float(scores[0]) + _EAGERNESS, float(scores[1])]
        paths = [
            (total - math.log1p(math.exp(each)), each, path) for (total, path), each in zip(best, odds, strict=True)
        ]
        best = [max((total + each * side, (*path, side)) for total, each, path in paths) for side in (False, True)]
    runs = groupby(zip(max(best)[1], tokens, strict=True), lambda each: each[0])
    found = ([token for _, token in run] for is_inside, run in runs if is_inside)
    return [(own[0].start, own[-1].stop) for own in found if any(each.word[0].isalpha() for each in own)]


@cache
def _network() -> tuple[Network, dict[str, int]]:
    weights = {key: each.astype(np.float32) for key, each in shipped("sentences", FILE).items()}
    return Network(**weights), {phrase: at for at, phrase in enumerate(shipped("words", FILE)["watched"].tolist())}


@cache
def _tagger() -> Linear:
    return Linear(**shipped("steps", FILE))
