"""Vectors for text in any language, all in the space of the store's model."""

import hashlib
import math
import os
import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rifflebox.folders import cache_folder
from rifflebox.schemas.errors import ModelError
from rifflebox.text.clean import mask_markup, readable
from rifflebox.text.language import CLEARLY, are_foreign, foreignness
from rifflebox.text.learned import weights
from rifflebox.text.models import MULTILINGUAL_MODEL, cached, load_model
from rifflebox.text.runners import Model
from rifflebox.text.spans import Extent, sentences, split_each
from rifflebox.text.vectors import PROBE, Vectors, is_same_model, pack, ridge, unit, unpack

# Past this many threads, Python's own part of each call is the limit.
_MOST_THREADS = 4
# A hub that cannot be reached is slow to say so, and every chunk would wait for it.
_SECONDS_BETWEEN_TRIES = 60
_failures: dict[str, tuple[float, str]] = {}


class Embedding(NamedTuple):
    vector: Vectors
    """In the store's space."""
    head: str
    seen: Vectors
    """As that head knows it."""

    @property
    def common(self) -> Vectors:
        """In the default model's space, whichever models the store uses."""
        return self.seen if self.head == "english" else unit(self.seen @ _bridge())


class Embedded(NamedTuple):
    extent: Extent
    sentence: int
    text: str
    is_foreign: bool
    embedding: Embedding | None
    """None if it needs the multilingual model, and that cannot be had now."""


class _Fit(NamedTuple):
    """How a model other than the default stands to the two for which there are heads."""

    centre: Vectors
    to_multilingual: Vectors
    from_multilingual: Vectors


@dataclass(frozen=True)
class Encoder:
    """The multilingual model is loaded at the first text that needs it, and its vectors are mapped across."""

    model: Model
    fit: _Fit | None
    threads: int = 1

    @property
    def probe(self) -> bytes:
        return pack(self._own([PROBE])[0].vector)

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each. For a question or a name, a poor vector is better than a wait."""
        found = self._embeddings(list(zip(texts, are_foreign(texts), strict=True)))
        return np.array([(each or self._own([text])[0]).vector for text, each in zip(texts, found, strict=True)])

    def subjects(self, vectors: Vectors) -> Vectors:
        """What they talk about, with less of what they claim: "search is slow" comes closer to "add search"."""
        common = vectors @ self.fit.to_multilingual @ _bridge() if self.fit else vectors
        spaces = weights.shipped("spaces")
        return unit(common - (common @ spaces["claims"] * spaces["damping"]) @ spaces["claims"].T)

    def spans(self, raws: Sequence[str], extents: Sequence[Sequence[Extent]] | None = None) -> list[list[Embedded]]:
        """Each message's spans, cut afresh unless `extents` gives them."""
        masked = list(map(mask_markup, raws))
        bounds = [list(sentences(each)) for each in masked]
        cut = split_each(masked, bounds) if extents is None else extents
        routed = list(map(_routed, raws, cut, bounds, _foreign_sentences(raws, bounds)))
        found = iter(self._embeddings([(text, is_foreign) for own in routed for *_, text, is_foreign in own]))
        return [[Embedded(*each, next(found)) for each in own] for own in routed]

    def _embeddings(self, wanted: Sequence[tuple[str, bool]]) -> list[Embedding | None]:
        routed = [(text, is_foreign and not self.model.is_multilingual) for text, is_foreign in wanted]
        own, other = ([text for text, is_foreign in routed if is_foreign == side] for side in (False, True))
        found = iter(self._own(own)), iter(self._other(other))
        return [next(found[is_foreign], None) for _, is_foreign in routed]

    def _own(self, texts: Sequence[str]) -> list[Embedding]:
        vectors, fit = self.model.embed(texts, self.threads), self.fit
        if not fit:
            return [Embedding(each, "english", each) for each in vectors]
        centred = (unit(each - fit.centre) for each in vectors)
        return [Embedding(each, "multilingual", unit(each @ fit.to_multilingual)) for each in centred]

    def _other(self, texts: Sequence[str]) -> list[Embedding]:
        """Each is mapped alone, since the last digits of a product depend on the rows beside it."""
        with suppress(ModelError):
            vectors = load_multilingual().embed(texts, self.threads) if texts else ()
            across = self.fit.from_multilingual if self.fit else _bridge()
            return [Embedding(unit(each @ across), "multilingual", each) for each in vectors]
        return []


def load_encoder(name: str, threads: int | None = None) -> Encoder:
    """Blocks the first time, while the model downloads and is measured."""
    model = load_model(name)
    return Encoder(model, _fit_of(model), threads or min(os.cpu_count() or 1, _MOST_THREADS))


def load_multilingual() -> Model:
    name = os.environ.get("RIFFLEBOX_MULTILINGUAL_MODEL") or MULTILINGUAL_MODEL
    until, cause = _failures.get(name, (0, ""))
    if time.monotonic() >= until:
        try:
            model, (texts, vectors) = load_model(name), _anchors()
            if is_same_model(pack(model.embed(texts[:1])[0]), pack(vectors[0])):
                return model
            cause = f"{name} does not hold {MULTILINGUAL_MODEL}."
        except ModelError as error:
            cause = str(error)
        _failures[name] = time.monotonic() + _SECONDS_BETWEEN_TRIES, cause
    raise ModelError(f"Messages in other languages wait for a model. {cause} Name it in RIFFLEBOX_MULTILINGUAL_MODEL.")


def _foreign_sentences(raws: Sequence[str], bounds: Sequence[Sequence[tuple[int, int]]]) -> list[list[bool]]:
    """A sentence that does not show its language has that of its message."""
    texts = [readable(raw[start:stop]) for raw, own in zip(raws, bounds, strict=True) for start, stop in own]
    found = iter(foreignness(texts))
    odds = [[next(found) for _ in own] or [0] for own in bounds]
    unclear = [at for at, own in enumerate(odds) if len(own) > 1 and min(map(abs, own)) <= 2 * CLEARLY]
    for at, usual in zip(unclear, foreignness([readable(raws[at]) for at in unclear]), strict=True):
        odds[at] = [each if abs(each) > 2 * CLEARLY else usual for each in odds[at]]
    return [[each > CLEARLY for each in own] for own in odds]


def _routed(
    raw: str, extents: Sequence[Extent], bounds: Sequence[tuple[int, int]], is_foreign: Sequence[bool]
) -> list[tuple[Extent, int, str, bool]]:
    numbers = (max(0, bisect_right(bounds, (each.start, math.inf)) - 1) for each in extents)
    return [(each, at, each.text_in(raw), is_foreign[at]) for each, at in zip(extents, numbers, strict=True)]


@cache
def _fit_of(model: Model) -> _Fit | None:
    """Some models put all texts close together. Taking off part of their mean spreads them as the default does, so
    that one set of thresholds suits every model."""
    probe, spaces = pack(model.embed([PROBE])[0]), weights.shipped("spaces")
    if is_same_model(probe, spaces["probe"].tobytes()):
        return None

    def measure(folder: Path) -> None:
        texts, multilingual = _anchors()
        own = model.embed(texts, min(os.cpu_count() or 1, _MOST_THREADS))
        mean, usual = own.mean(axis=0), float(spaces["crowding"])
        kept = math.sqrt(usual / (1 - usual) * max(0, 1 - mean @ mean) / (mean @ mean))
        centre = mean * np.float32(max(0, 1 - kept))
        own = unit(own - centre)
        np.savez(folder / "fit.npz", centre, ridge(own, multilingual), ridge(multilingual, own))

    name = f"fit-{hashlib.sha256(probe).hexdigest()[:16]}-{weights.version()}"
    with np.load(cached(cache_folder() / "models" / name, measure) / "fit.npz") as saved:
        return _Fit(*saved.values())


@cache
def _bridge() -> Vectors:
    return weights.shipped("spaces")["bridge"].astype(np.float32)


@cache
def _anchors() -> tuple[list[str], Vectors]:
    """Sentences of feedback, and the multilingual model's vectors for them."""
    spaces = weights.shipped("spaces")
    return spaces["anchors"].tobytes().decode().split("\n"), unpack([each.tobytes() for each in spaces["anchored"]])
