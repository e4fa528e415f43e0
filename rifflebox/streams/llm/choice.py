"""Which messages to read, when the budget does not reach to all. Pure."""

from collections.abc import Iterator, Sequence

import numpy as np

from rifflebox.ledger.readings import Candidate
from rifflebox.ledger.transaction import chunks
from rifflebox.text.vectors import unpack

_AT_ONCE = 20
_RISING, _NEWEST = 3, 2


def most_telling(unread: Sequence[Candidate], read: Sequence[Candidate]) -> Iterator[int]:
    """Drawn as k-means++ draws its centres: the further from all that is read, the likelier. So a large matter is
    read in its several wordings, and no more often than that takes.

    A message is likelier too if it is new, rising, or fits its concept badly or has none. Those in which the local
    reader found no point come last.
    """
    pointed = [each for each in unread if each.vector]
    vectors, known = unpack([each.vector or b"" for each in pointed]), [each.vector for each in read if each.vector]
    weights = np.array([(2 - (each.fit or 0)) * (_RISING if each.is_rising else 1) for each in pointed])
    weights = weights * np.linspace(1, _NEWEST, len(pointed))
    random, nearest = np.random.default_rng(len(read)), np.zeros(len(pointed))
    for some in chunks(known if pointed else (), 500):
        nearest = np.maximum(nearest, (vectors @ unpack(some).T).max(axis=1))
    while left := int(np.count_nonzero(weights)):
        chances = weights * np.maximum(1 - nearest, 1e-3)
        drawn = random.choice(len(pointed), min(_AT_ONCE, left), replace=False, p=chances / chances.sum())
        yield from (pointed[at].id for at in drawn)
        weights[drawn], nearest = 0, np.maximum(nearest, (vectors @ vectors[drawn].T).max(axis=1))
    yield from (each.id for each in reversed(unread) if not each.vector)
