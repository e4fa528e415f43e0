"""How alike spans are, given what all of a scope's messages have in common."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from rifflebox.consolidation.kinds import kind_of_a_set
from rifflebox.ledger.rows import ConceptRow, Evidence
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.vectors import Vectors, unit, unpack
from rifflebox.text.words import terms

Indices = NDArray[np.intp]
SAMPLE = 1_000

# A scope with few spans, or about one thing, has no background to speak of; these keep it from being erased.
_SPANS_FOR_A_BACKGROUND, _SPANS_FOR_USUAL_TERMS = 60, 200
_VARIED, _ABOUT_ONE_THING = 0.35, 0.6
# With twice this many different spans it is varied, however close they lie, as those of other languages do.
_WORDINGS_OF_ONE_THING = 75
_SMALL = 40
_LEAST_COHESION = 0.1
# A span joins a concept when it fits this well. A long message has more chances to match by accident, so it needs
# more, and an aside in it more again. Each row is a length, and what a point and an aside need at it.
LEAST_FIT = 0.52
_NEEDED = np.array([(170, LEAST_FIT, LEAST_FIT + 0.02), (380, 0.69, 0.75)])
# An LLM words one point alike each time, so statements that differ much are of different points.
_OF_A_STATEMENT, _FINER_IF_STATED = 0.75, 3
# "Fixed now" claims the opposite of what it corrects, and so is less like it.
_OF_A_CORRECTION = 0.75
_FINER_WITH_LENGTH = 4  # about twice as fine for support posts

_thread_pools = cache(ThreadpoolController)
_COUNTING, _LIMITS, _LIMITING = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The last digits of a product depend on how many threads share it, and a decision can turn on them.

    The limit is the whole process's, so it lasts until the last job that needs it is done.
    """
    with _COUNTING:
        if not _LIMITING:
            _LIMITS.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _LIMITING.append(None)
    try:
        yield
    finally:
        with _COUNTING:
            _LIMITING.pop()
            if not _LIMITING:
                _LIMITS.close()


@dataclass(frozen=True)
class Space:
    """Cosines are taken with the scope's background removed, so naming the product makes no two spans agree."""

    background: Vectors
    sample: Sequence[Evidence] = ()

    @classmethod
    def of(cls, sample: Sequence[Evidence]) -> "Space":
        """Copies of one text count once."""
        distinct = sorted({each.text.lower(): each for each in sample}.values())
        return cls(cls.around(unpack([each.vector for each in distinct])).background, distinct)

    @classmethod
    def around(cls, vectors: Vectors) -> "Space":
        if not len(vectors):
            return cls(np.zeros(1, dtype=np.float32))
        mean = vectors.mean(axis=0)
        variety = np.clip((_ABOUT_ONE_THING - float(mean @ mean)) / (_ABOUT_ONE_THING - _VARIED), 0, 1)
        variety = max(variety, min(1, len({each.tobytes() for each in vectors}) / _WORDINGS_OF_ONE_THING - 1))
        return cls(mean * np.float32(variety * min(1, len(vectors) / _SPANS_FOR_A_BACKGROUND)))

    @property
    def is_small(self) -> bool:
        return len(self.sample) < _SMALL

    def place(self, vectors: Vectors) -> Vectors:
        """Unit vectors, whose products are similarities."""
        placed = np.asarray(vectors - self.background, dtype=np.float32)
        return unit(placed, out=placed)

    def similarity(self, placed: Vectors, vectors: Vectors) -> Vectors:
        """`placed @ self.place(vectors).T` for unit `vectors`, without making a copy of them."""
        background = np.broadcast_to(self.background, vectors.shape[1:])
        products = np.vstack([placed, background]) @ vectors.T
        lengths = np.sqrt(np.maximum(1 - 2 * products[-1] + background @ background, 1e-9))
        products[:-1] -= (placed @ background)[:, None]
        return np.asarray(np.divide(products[:-1], lengths, out=products[:-1]))

    def place_spans(self, spans: Sequence[Evidence]) -> Vectors:
        return self.place(unpack([each.vector for each in spans]))

    def centre_of(self, spans: Sequence[Evidence]) -> Vectors:
        return unit(self.place_spans(spans).sum(axis=0))

    def centres(self, concepts: Sequence[ConceptRow]) -> Vectors:
        return self.place(np.array([each.mean for each in concepts]))

    def cohesion(self, concept: ConceptRow) -> float:
        """How alike two of its spans are, on average."""
        if concept.spans < 2:
            return 1
        mean = concept.total / concept.spans
        apart = float(((mean - self.background) ** 2).sum())
        spread = 1 - float(mean @ mean) + apart
        return max(_LEAST_COHESION, (concept.spans * apart - spread) / ((concept.spans - 1) * max(spread, 1e-6)))

    def least_fits(self, spans: Sequence[Evidence], granularity: float) -> Vectors:
        """How well each must fit a concept to join it."""
        point, aside = (np.interp([span.length for span in spans], _NEEDED[:, 0], _NEEDED[:, at]) for at in (1, 2))
        least = np.where([span.main or span.kind == Kind.REQUEST for span in spans], point, aside)
        least = np.where([span.is_stated for span in spans], _OF_A_STATEMENT, least)
        least *= [_OF_A_CORRECTION if span.corrects else 1 for span in spans]
        return np.asarray(least**granularity**-0.25, np.float32)

    @cached_property
    def fineness(self) -> float:
        """How much more finely to group than short messages are. Long ones on one subject all look alike."""
        if not self.sample:
            return 1
        needed, stated = self.least_fits(self.sample, 1).mean(), np.mean([each.is_stated for each in self.sample])
        return float((needed / LEAST_FIT) ** _FINER_WITH_LENGTH * _FINER_IF_STATED**stated)

    def kind_of(self, spans: Sequence[Evidence]) -> Kind:
        own, usual = ([it.rating for it in some if it.rating is not None] for some in (spans, self.sample))
        return kind_of_a_set((span.kind for span in spans), own, usual)

    def usualness(self, stem: str) -> float:
        """The share of the scope's messages that use a term. In a small scope, no term counts as usual."""
        return self._uses[stem] / (len(self.sample) + _SPANS_FOR_USUAL_TERMS)

    @cached_property
    def language(self) -> str | None:
        """The one that most of its messages are in."""
        return next((code for code, _ in Counter(each.language for each in self.sample).most_common(1)), None)

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(chain.from_iterable([terms(span.text) for span in self.sample]))
