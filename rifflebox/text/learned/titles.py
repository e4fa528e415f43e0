"""Whether English words read as a title, from their wording alone."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rifflebox.text.learned import wording
from rifflebox.text.learned.weights import Features, Linear, hashed_after, shipped, spelt
from rifflebox.text.lexicon import FUNCTION_WORDS
from rifflebox.text.words import words

_ENDINGS = ("ing", "ed", "ly", "est", "er", "s")
_WEIGHT_OF_WORDS, _WEIGHT_OF_SHAPES, _LONGEST = 0.6, 0.25, 10


class Chances(NamedTuple):
    whole: float
    """That they are not broken off at either end."""
    statement: float
    """That they are worded as a concept's title is, and not as a customer talks."""
    subject: float
    """That they are a plain noun phrase, as a theme's title is."""


@lru_cache(maxsize=50_000)
def chances(text: str) -> Chances:
    return Chances(*(1 / (1 + np.exp(-_model()(features(words(text)))))).tolist())


def features(said: Sequence[str]) -> Features:
    """Its words, and its shape: the small words with the endings of the rest, which shows grammar on any subject."""
    own, marked, shapes = wording.features(" ".join(said)), ["^", *said, "$"], ["^", *map(_shape, said), "$"]
    names = [" ".join(shapes[at : at + size]) for size in (2, 3, 4) for at in range(len(shapes) - size + 1)]
    for (word, shape), (next_word, next_shape) in pairwise(zip(marked, shapes, strict=True)):
        names += f"{word}>{next_shape}", f"{shape}<{next_word}", f"{word}={next_word}"
    names.append(str(min(len(said), _LONGEST)))
    values = [_WEIGHT_OF_WORDS * each for each in own.values] + [_WEIGHT_OF_SHAPES] * len(names)
    return Features([*own.hashes, *hashed_after("|", spelt(names))], values)


@lru_cache(maxsize=50_000)
def _shape(word: str) -> str:
    if word in FUNCTION_WORDS:
        return word
    return "~" + next((each for each in _ENDINGS if word.endswith(each) and len(word) > len(each) + 2), "")


@cache
def _model() -> Linear:
    return Linear(**shipped("titles"))
