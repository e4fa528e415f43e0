"""A small convolutional network that says what each token of a text is. Loading its weights runs no code."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib import resources
from itertools import accumulate, chain, starmap
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rifflebox.text.learned.weights import Floats, softmax
from rifflebox.text.personal import features
from rifflebox.text.personal.features import Vocabulary
from rifflebox.text.personal.marks import Detail, Mark

PERSONAL = {
    "name": Mark.NAME,
    "address": Mark.ADDRESS,
    "birth": Mark.BIRTH,
    "document": Mark.DOCUMENT,
    "account": Mark.ACCOUNT,
    "phone": Mark.PHONE,
    "ip": Mark.IP,
    "secret": Mark.KEY,
}
# Learning to tell the look-alikes from each other teaches it to tell them from what is personal.
LABELS = (*PERSONAL, "plain", "brand", "public", "place", "date", "version", "number")
# How far apart the three tokens are that each layer reads.
DILATIONS = (1, 2, 4, 6, 1)

# A detail has a token that is more likely personal than not. Less will do beside one, or for a valid number.
_SURE, _BESIDE, _IF_VALID = 0.5, 0.25, 0.05
_MARKS = tuple(PERSONAL.values())


@dataclass(frozen=True)
class Tags:
    tokens: Sequence[tuple[str, str]]
    probabilities: Floats
    """A row for each token, and a column for each personal label."""

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        edges = list(accumulate(map(len, chain.from_iterable(self.tokens))))
        return list(zip(edges[::2], edges[1::2], strict=True))

    def details(self) -> Iterator[Detail]:
        personal = self.probabilities.sum(axis=1)
        edges = np.flatnonzero(np.diff(personal > _BESIDE, prepend=False, append=False)).reshape(-1, 2)
        for first, after in edges.tolist():
            worded = [at for at in range(first, after) if self.tokens[at][1][0].isalnum()]
            if worded and personal[worded].max() > _SURE:
                mark = _MARKS[self.probabilities[worded].sum(axis=0).argmax()]
                # A password can start or end with a sign, and a phone number can start with one.
                start = self.spans[first if mark in (Mark.KEY, Mark.PHONE) else worded[0]][0]
                yield Detail(start, self.spans[after - 1 if mark == Mark.KEY else worded[-1]][1], mark)

    def may_be_personal(self, start: int, stop: int) -> bool:
        first, last = (bisect_right(self.spans, at, key=itemgetter(0)) - 1 for at in (start, stop - 1))
        return bool(self.probabilities[first : last + 1].sum(axis=1).max(initial=0) > _IF_VALID)


class Tagger:
    def __init__(self, saved: Mapping[str, NDArray[Any]]) -> None:
        pairs = {(first, second): known for first, second, known in saved["pairs"].tolist()}
        self._vocabulary = Vocabulary(dict(saved["rows"].tolist()), dict(saved["known"].tolist()), pairs)
        self._embeddings: Floats = saved["embeddings"] * saved["step"].astype(np.float32)
        self._layers = [
            (apart, *kernel, bias)
            for apart, kernel, bias in zip(DILATIONS, saved["kernels"], saved["biases"], strict=True)
        ]
        self._output, self._prior = saved["output"], saved["prior"]
        self._token = lru_cache(maxsize=30_000)(self._embedded)

    def __call__(self, text: str) -> Tags | None:
        """None if no token of it may be personal, as in most."""
        if not (tokens := features.tokens_of(text)):
            return None
        keys, vectors = zip(*starmap(self._token, tokens), strict=True)
        state = np.array(vectors)
        state += self._embeddings[features.casing_row(text)]
        for at, row in self._vocabulary.phrase_rows(keys):
            state[at] += self._embeddings[row]
        for apart, before, own, after, bias in self._layers:
            read = state.dot(own)
            read += bias
            if apart < len(tokens):
                read[apart:] += state[:-apart].dot(before)
                read[:-apart] += state[apart:].dot(after)
            state += np.maximum(read, 0, out=read)
        personal = softmax(state.dot(self._output) + self._prior)[:, : len(PERSONAL)]
        return Tags(tokens, personal) if personal.sum() > _IF_VALID else None

    def _embedded(self, gap: str, token: str) -> tuple[int, Floats]:
        word = features.word_of(token)
        key = features.hashed(features.folded(word))
        rows = [*self._vocabulary.identity_rows(key), *features.spelling_rows(word), features.spacing_row(bool(gap))]
        return key, self._embeddings.take(rows, axis=0).sum(axis=0)


@cache
def shipped() -> Tagger:
    with (resources.files(__package__) / "weights.npz").open("rb") as file, np.load(file) as saved:
        return Tagger(saved)
