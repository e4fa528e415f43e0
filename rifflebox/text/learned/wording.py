"""A first judgement of a text, from its words and character n-grams alone. It needs no embedding model."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise, repeat, starmap

import numpy as np

from rifflebox.text.learned.weights import Features, Floats, Linear, hashed, shipped
from rifflebox.text.lexicon import NEGATIONS
from rifflebox.text.words import WORD

# training/reading/LABELS.md says what each means. A point has one class, and any number of the rest.
CLASSES = (
    *("fault", "dislike", "request", "question", "praise", "remark"),
    *("cheer", "boo", "context", "courtesy", "nothing"),
)
FLAGS = ("safety", "privacy", "money", "data", "access", "legal", "leaving", "joke", "hearsay", "fixed", "only")
OUTPUTS = (*CLASSES, *FLAGS, "foreign", "romanised_hindi")

TOKEN = re.compile(rf"(?P<word>{WORD.pattern})|(?P<sign>[^\w\s\x00])(?P=sign)*+")
_DIGITS, _STRETCHED = re.compile(r"\d+"), re.compile(r"(.)\1{2,}")
_LONGEST_WORD, _REACH_OF_A_NEGATION = 24, 4


@lru_cache(maxsize=20_000)
def scores(text: str) -> Floats:
    """A logit for each of `OUTPUTS`: the model on `features`, with each token's part remembered."""
    tokens, scale, between = _parts(text)
    own: Floats = np.add.reduce(list(starmap(_weighed, tokens)))
    return _model()(between) + np.float32(scale) * np.float32(own)


def features(text: str) -> Features:
    tokens, scale, between = _parts(text)
    own = list(starmap(_of_a_token, tokens))
    values = [value * scale for each in own for value in each.values]
    return Features([*chain.from_iterable(each.hashes for each in own), *between.hashes], [*values, *between.values])


def _parts(text: str) -> tuple[Iterable[tuple[str, bool]], float, Features]:
    """Its different tokens, what each is worth in so long a text, and the features that are no one token's."""
    tokens = _tokens(text)
    marked, scale = ["^", *tokens, "$"], 1 / math.sqrt(len(tokens) + 2)
    # Also with a word between, as in "not very good".
    names = [*map(" ".join, pairwise(marked)), *map(" _ ".join, zip(marked, marked[2:], strict=False))]
    values = [0.6 * scale] * len(names) + [0.5, 0.5]
    names += f"%{min(len(tokens), 6 + len(tokens) // 6)}", f"%{text.istitle()} {len(tokens) < 5}"
    return dict.fromkeys(_with_negation(tokens)), scale, Features(list(map(hashed, names)), values)


def phrases(text: str) -> set[str]:
    """Its words and pairs of words, with "¬" if it denies something."""
    tokens = _tokens(text)
    return {*tokens, *map(" ".join, pairwise(["^", *tokens, "$"])), *"¬" * (not NEGATIONS.isdisjoint(tokens))}


@lru_cache(maxsize=2_000)
def _tokens(text: str) -> Sequence[str]:
    return [folded(match[0]) for match in TOKEN.finditer(text)]


def _with_negation(tokens: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """The "crashes" of "never crashes" is another word than the plain one, and gets weights of its own."""
    if NEGATIONS.isdisjoint(tokens):
        yield from zip(tokens, repeat(False))
        return
    left = 0
    for token in tokens:
        is_negated = left > 0 and token[0].isalpha() and token not in ("and", "but") and token not in NEGATIONS
        yield token, is_negated
        left = _REACH_OF_A_NEGATION if token in NEGATIONS else (left - 1) * is_negated


@lru_cache(maxsize=50_000)
def folded(token: str) -> str:
    plain = token[:_LONGEST_WORD].lower().replace("'", "").replace("’", "") or token[0]
    return _STRETCHED.sub(r"\1\1", _DIGITS.sub("0", plain))


@lru_cache(maxsize=50_000)
def _of_a_token(token: str, is_negated: bool) -> Features:
    padded, mark = f"<{token}>", "¬" * is_negated
    pieces = [hashed(f"{mark}#{padded[at : at + size]}") for size in (3, 4, 5) for at in range(len(padded) - size + 1)]
    return Features((hashed(mark + token), *pieces), (0.8, *[1 / math.sqrt(len(pieces))] * len(pieces)))


@lru_cache(maxsize=50_000)
def _weighed(token: str, is_negated: bool) -> Floats:
    return _model().weigh(_of_a_token(token, is_negated))


@cache
def _model() -> Linear:
    return Linear(**shipped("wording"))
