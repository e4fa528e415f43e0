"""A message's main span, and its spans' vectors in the light of each other."""

from collections.abc import Sequence

import numpy as np

from rifflebox.schemas.vocabulary import Kind, Substance
from rifflebox.text.reader import Point, ReadSpan
from rifflebox.text.vectors import Vectors, pack, unit
from rifflebox.text.words import terms

# The main span stands for the message, so it takes in much of the rest. Any other stays close to its own words.
_GIST_IN_THE_MAIN, _GIST_IN_OTHERS = 6, 0.5
_WEIGHT_OF_KIND = {Kind.PRAISE: 0.5, Kind.REMARK: 1.0}
_POINTED, _LEADING, _TITLE = 1.3, 1.3, 2.5
_MOST_TERMS = 6
# A span less like the main one than this is about something else, and counts for less in the gist.
_RELATED, _LEAST_WEIGHT = 0.25, 0.15


def as_stored(points: Sequence[Point], raw: str) -> list[tuple[ReadSpan, bytes | None]]:
    """Each span, with a vector if it is a topic. The most telling is marked as main, unless one already is."""
    stored: list[tuple[ReadSpan, bytes | None]] = [(each.span, None) for each in points]
    if not (places := [at for at, each in enumerate(points) if each.span.substance == Substance.TOPIC]):
        return stored
    topics = [points[at] for at in places]
    topics = [it._replace(span=it.span._replace(leads=it.sentence == topics[0].sentence)) for it in topics]
    vectors, weights = np.array([each.vector for each in topics]), _weights(topics, raw)
    marked = [row for row, each in enumerate(topics) if each.span.main]
    main = marked[0] if marked else int((weights * (vectors @ unit(weights @ vectors))).argmax())
    for row, vector in enumerate(_in_context(topics, vectors, weights, main)):
        stored[places[row]] = topics[row].span._replace(main=row == main), pack(vector)
    return stored


def _in_context(topics: Sequence[Point], vectors: Vectors, weights: Vectors, main: int) -> Vectors:
    """The items of a list are different matters, so none takes in another."""
    weights = weights * np.clip(vectors @ vectors[main] / _RELATED, _LEAST_WEIGHT, 1)
    sentences, rows = np.array([each.sentence for each in topics]), np.arange(len(topics))
    is_listed = np.isin(sentences, [each.sentence for each in topics if each.span.stem_start is not None])
    heard = (sentences[:, None] != sentences) | ~is_listed | (rows[:, None] == rows)
    shares = np.where(rows == main, _GIST_IN_THE_MAIN, _GIST_IN_OTHERS).astype(np.float32)
    return unit(vectors + shares[:, None] * unit((heard * weights).astype(np.float32) @ vectors))


def _weights(topics: Sequence[Point], raw: str) -> Vectors:
    """Specific, pointed and early spans tell most."""
    first = topics[0].span
    has_title = not raw[: first.start].strip() and "\n" in raw[first.stop : first.stop + 2]
    return np.array(
        [
            (min(len(terms(text)), _MOST_TERMS) + 0.5) ** 0.5
            * _WEIGHT_OF_KIND.get(span.kind, _POINTED)
            * (_TITLE if has_title and span is first else _LEADING if span.leads else 1)
            for span, _, text, _ in topics
        ],
        dtype=np.float32,
    )
