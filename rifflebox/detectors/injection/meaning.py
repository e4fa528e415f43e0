"""A vector for each sentence that the classifier judges, made from those of the reader's spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rifflebox.text.embed import Embedded, Encoder
from rifflebox.text.spans import Extent, split
from rifflebox.text.vectors import Vectors, unit

Place = tuple[int, int]
# So that a very long message takes bounded time.
MOST_SPANS = 200


class Meaning(NamedTuple):
    head: str
    vector: Vectors


def spans_at(encoder: Encoder, raw: str, places: Sequence[Place], most: int = MOST_SPANS) -> list[list[Embedded]]:
    """The spans under each place, so long as no more than `most` are embedded. Earlier places come first."""
    extents = split(raw)
    starts, stops = [each.start for each in extents], [each.stop for each in extents]
    under: list[Sequence[Extent]] = []
    wanted: dict[Extent, None] = {}
    for start, end in places:
        own = extents[bisect_right(stops, start) : bisect_left(starts, end)]
        under.append(own if len(wanted) + sum(each not in wanted for each in own) <= most else ())
        wanted.update(dict.fromkeys(under[-1]))
    found = dict(zip(wanted, encoder.spans([raw], [list(wanted)])[0], strict=True)) if wanted else {}
    return [[found[each] for each in own] for own in under]


def meaning_of(spans: Sequence[Embedded], place: Place) -> Meaning | None:
    """Their mean, by how much of the place each covers, so that it matters little where a sentence was cut."""
    embeddings = [each.embedding for each in spans if each.embedding]
    if not spans or len(embeddings) < len(spans):
        return None
    shares = [min(each.extent.stop, place[1]) - max(each.extent.start, place[0]) for each in spans]
    head = embeddings[shares.index(max(shares))].head
    alike = [share * each.seen for share, each in zip(shares, embeddings, strict=True) if each.head == head]
    return Meaning(head, unit(np.sum(alike, axis=0)))
