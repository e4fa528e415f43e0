"""A first judgement of a text, from its words and character n-grams alone. It needs no embedding model."""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise, starmap

import numpy as np
import scipy  # which loads each of its parts on first use
from numpy.typing import NDArray

from rifflebox.text.learned.weights import Features, Floats, Linear, hashed, hashed_after, shipped, spelt
from rifflebox.text.lexicon import NEGATIONS
from rifflebox.text.vectors import sums
from rifflebox.text.words import WORD

# training/reading/LABELS.md says what each means. A point has one class, and any number of the rest.
CLASSES = (
    *("fault", "dislike", "request", "question", "praise", "remark"),
    *("cheer", "boo", "context", "courtesy", "nothing"),
)
FLAGS = ("safety", "privacy", "money", "data", "access", "legal", "leaving", "joke", "hearsay", "fixed", "only")
OUTPUTS = (*CLASSES, *FLAGS, "foreign", "romanised_hindi")

# The first choice is the commonest kind of word, and only saves time.
TOKEN = re.compile(rf"([A-Za-z]++(?=[ ,.])|{WORD.pattern})|([^\w\s\x00])\2*+")
_DIGITS, _STRETCHED = re.compile(r"\d+"), re.compile(r"(.)\1{2,}")
_LONGEST_WORD, _REACH_OF_A_NEGATION = 24, 4
_OF_A_PAIR, _OF_THE_WHOLE = 0.6, 0.5
# All that is needed of a token. Those of many texts are joined as bytes, and so become one array.
_RECORD = np.dtype(
    [
        ("spelt", f"S{4 * _LONGEST_WORD}"),
        ("hashes", np.uint32, 3),  # alone, and as the start of each of the two kinds of pair
        ("denies", bool),
        ("may_be_negated", bool),
        ("weighed", np.float32, (2, len(OUTPUTS))),  # plain and negated
    ],
    align=True,
)


def features(text: str) -> Features:
    """Its different tokens with their pieces, its pairs of tokens, and its size and shape."""
    tokens = _tokens(text)
    marked, scale = ["^", *tokens, "$"], 1 / math.sqrt(len(tokens) + 2)
    own = list(starmap(_of_a_token, dict.fromkeys(_with_negation(tokens))))
    # Also with a word between, as in "not very good".
    pairs = [*map(" ".join, pairwise(marked)), *map(" _ ".join, zip(marked, marked[2:], strict=False))]
    between = [*hashed_after("", spelt(pairs)), *_of_the_whole(len(tokens), text.istitle())]
    values = [value * scale for each in own for value in each.values]
    values += [_OF_A_PAIR * scale] * len(pairs) + [_OF_THE_WHOLE] * 2
    return Features([*chain.from_iterable(each.hashes for each in own), *between], values)


def phrases(text: str) -> set[str]:
    """Its words and pairs of words, with "¬" if it denies something."""
    tokens = _tokens(text)
    return {*tokens, *map(" ".join, pairwise(["^", *tokens, "$"])), *"¬" * (not NEGATIONS.isdisjoint(tokens))}


class Wordings:
    """What `features` and `phrases` give for many texts, worked out on one array of all their tokens."""

    def __init__(self, texts: Sequence[str]) -> None:
        first, last = _mark("^"), _mark("$")
        own = [[first, *chain.from_iterable(map(_records, text.split())), last] for text in texts]
        self._texts, self._sizes = texts, list(map(len, own))
        self._tokens = np.frombuffer(b"".join(chain.from_iterable(own)), _RECORD)
        self._owners = np.repeat(np.arange(len(texts)), self._sizes)
        self._spelt = self._tokens["spelt"].tolist()
        self._pairs = self._paired(1)

    def scores(self) -> Floats:
        """For each text, a logit for each of `OUTPUTS`."""
        model, tokens, places = _model(), self._tokens, np.arange(len(self._tokens))
        barrier = np.maximum.accumulate(np.where(tokens["may_be_negated"], 0, places))
        is_negated = tokens["may_be_negated"] & tokens["denies"][barrier] & (places - barrier <= _REACH_OF_A_NEGATION)
        _, different = np.unique((2 * self._owners + is_negated) << 32 | tokens["hashes"][:, 0], return_index=True)
        steps = np.zeros((len(tokens), len(OUTPUTS)), np.int16)
        for apart, hashes in ((1, self._pairs), (2, self._paired(2))):
            steps[:-apart] += model.rows(hashes) * (self._owners[:-apart] == self._owners[apart:])[:, None]
        weighed = steps * (_OF_A_PAIR * model.step)
        weighed[different] += tokens["weighed"][different, is_negated[different].astype(np.intp)]
        wholes = [_of_the_whole(size - 2, text.istitle()) for size, text in zip(self._sizes, self._texts, strict=True)]
        whole = model.rows(np.array(wholes, np.intp).reshape(-1, 2)).sum(axis=1, dtype=np.float32)
        scaled = sums(weighed, self._sizes) / np.sqrt(self._sizes, dtype=np.float32)[:, None]
        found: Floats = scaled + _OF_THE_WHOLE * whole * model.step + model.bias
        return found

    def present(self, watched: NDArray[np.intp]) -> "scipy.sparse.csr_array[np.bool_]":
        """A row for each text, and a column for each of these hashes of phrases."""
        denials = self._owners[self._tokens["denies"]]
        hashes = np.concatenate([self._tokens["hashes"][:, 0], self._pairs, np.full(len(denials), hashed("¬"))])
        owners, order = np.concatenate([self._owners, self._owners[:-1], denials]), np.argsort(watched)
        columns = order.take(np.searchsorted(watched[order], hashes), mode="clip")
        found = watched[columns] == hashes
        return scipy.sparse.csr_array((found[found], (owners[found], columns[found])), (len(self._texts), len(watched)))

    def _paired(self, apart: int) -> NDArray[np.intp]:
        return np.fromiter(map(zlib.crc32, self._spelt[apart:], self._tokens["hashes"][:, apart].tolist()), np.intp)


def tokens_in(text: str, start: int, stop: int) -> tuple[list[re.Match[str]], list[str]]:
    """With each as a word, in which a run of one sign is that sign."""
    tokens = list(TOKEN.finditer(text, start, stop))
    return tokens, [folded(each[1] or each[2]) for each in tokens]


def _tokens(text: str) -> list[str]:
    return [folded(match[0]) for match in TOKEN.finditer(text)]


def _with_negation(tokens: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """The "crashes" of "never crashes" is another word than the plain one, and gets weights of its own."""
    left = 0
    for token in tokens:
        is_negated = left > 0 and _may_be_negated(token)
        yield token, is_negated
        left = _REACH_OF_A_NEGATION if token in NEGATIONS else (left - 1) * is_negated


def _may_be_negated(token: str) -> bool:
    return token[0].isalpha() and token not in ("and", "but") and token not in NEGATIONS


@lru_cache(maxsize=1_000)
def _of_the_whole(tokens: int, is_a_title: bool) -> tuple[int, int]:
    return hashed(f"%{min(tokens, 6 + tokens // 6)}"), hashed(f"%{is_a_title} {tokens < 5}")


@lru_cache(maxsize=50_000)
def folded(token: str) -> str:
    plain = token[:_LONGEST_WORD].lower().replace("'", "").replace("’", "") or token[0]
    return _STRETCHED.sub(r"\1\1", _DIGITS.sub("0", plain))


@lru_cache(maxsize=50_000)
def _of_a_token(token: str, is_negated: bool) -> Features:
    padded, mark = f"<{token}>", "¬" * is_negated
    pieces = [padded[at : at + size] for size in (3, 4, 5) for at in range(len(padded) - size + 1)]
    hashes = (hashed(mark + token), *hashed_after(f"{mark}#", spelt(pieces)))
    return Features(hashes, (0.8, *[1 / math.sqrt(len(pieces))] * len(pieces)))


@lru_cache(maxsize=50_000)
def _records(unspaced: str) -> tuple[bytes, ...]:
    return tuple(map(_record, _tokens(unspaced)))


@lru_cache(maxsize=50_000)
def _record(token: str) -> bytes:
    weighed = [_model().weigh(_of_a_token(token, is_negated)) for is_negated in (False, True)]
    hashes = hashed(token), hashed(f"{token} "), hashed(f"{token} _ ")
    return np.array((*spelt([token]), hashes, token in NEGATIONS, _may_be_negated(token), weighed), _RECORD).tobytes()


@cache
def _mark(sign: str) -> bytes:
    """The start or end of a text. It counts only in pairs."""
    return np.array((sign, (0, hashed(f"{sign} "), hashed(f"{sign} _ ")), False, False, 0), _RECORD).tobytes()


@cache
def _model() -> Linear:
    return Linear(**shipped("wording"))
