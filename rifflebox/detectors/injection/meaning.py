"""A vector for each sentence that the classifier judges, made from those of the reader's spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from rifflebox.text.embed import Embedded, Encoder
from rifflebox.text.spans import split
from rifflebox.text.vectors import Vectors, sums, unit

Place = tuple[int, int]
# So that a very long message takes bounded time.
MOST_SPANS = 200


class Meaning(NamedTuple):
    head: str
    vector: Vectors


def spans_at(
    encoder: Encoder, raw: str, places: Sequence[Place], most: int = MOST_SPANS, read: Sequence[Embedded] = ()
) -> list[list[Embedded]]:
    """The spans under each place, so long as no more than `most` are used. Earlier places come first.

    They are embedded now, unless the reader has `read` them all.
    """
    extents = [each.extent for each in read] if read or not most else split(raw)
    starts, stops = [each.start for each in extents], [each.stop for each in extents]
    under, wanted = [], set[int]()
    for start, end in places:
        own = range(bisect_right(stops, start), bisect_left(starts, end))
        under.append(own if len(wanted) + len(set(own) - wanted) <= most else range(0))
        wanted.update(under[-1])
    found = dict(enumerate(read))
    if wanted and not read:
        found.update(zip(wanted, encoder.spans([raw], [[extents[at] for at in wanted]])[0], strict=True))
    return [[found[at] for at in own] for own in under]


def meanings_of(under: Sequence[Sequence[Embedded]], places: Sequence[Place]) -> list[Meaning | None]:
    """The mean of each place's spans, by how much of it they cover, so that it matters little where it was cut."""
    heads, sizes, shares, vectors = list[str | None](), [], [], []
    for spans, (start, end) in zip(under, places, strict=True):
        own = [(min(it.extent.stop, end) - max(it.extent.start, start), it.embedding) for it in spans if it.embedding]
        heads.append(max(own, key=itemgetter(0))[1].head if own and len(own) == len(spans) else None)
        if alike := [(share, each.seen) for share, each in own if each.head == heads[-1]]:
            sizes.append(len(alike))
            shares += [share for share, _ in alike]
            vectors += [seen for _, seen in alike]
    means = iter(unit(sums(np.array(shares, np.float32)[:, None] * np.array(vectors), sizes)) if sizes else ())
    return [Meaning(head, next(means)) if head else None for head in heads]
