"""A message's main span, and its spans' vectors in the light of each other."""

from collections.abc import Sequence

import numpy as np

from rifflebox.schemas.vocabulary import Kind, Substance
from rifflebox.text.reader import Point, ReadSpan
from rifflebox.text.vectors import Vectors, pack, unit
from rifflebox.text.words import terms

# Background and know-how are no points of their own, but they say what the points are about.
HEARD = (Substance.TOPIC, Substance.FILLER, Substance.KNOW_HOW)
# The main span stands for the message, so it takes in much of the rest. Any other stays close to its own words.
_GIST_IN_THE_MAIN, _GIST_IN_OTHERS = 1.5, 0.6
_WEIGHT_OF_KIND = {Kind.PRAISE: 0.5, Kind.REMARK: 0.7}
_POINTED, _TITLE = 1.3, 2.5
_MOST_TERMS = 6
# A span less like the main one than this is about something else, and counts for less in the gist.
_RELATED, _LEAST_WEIGHT = 0.5, 0.15


def as_stored(points: Sequence[Point], raw: str) -> list[tuple[ReadSpan, bytes | None]]:
    """Each span, with a vector if it is a topic. The most telling is marked as main, unless one already is."""
    stored: list[tuple[ReadSpan, bytes | None]] = [(each.span, None) for each in points]
    places = [at for at, each in enumerate(points) if each.span.substance in HEARD]
    is_topic = np.array([points[at].span.substance == Substance.TOPIC for at in places])
    if not is_topic.any():
        return stored
    leading = points[places[is_topic.argmax()]].sentence
    heard = [it._replace(span=it.span._replace(leads=it.sentence == leading)) for it in map(points.__getitem__, places)]
    vectors, weights = np.array([each.vector for each in heard]), _weights(heard, raw)
    telling = np.where(is_topic, weights * (vectors @ unit(weights @ vectors)), -np.inf)
    main = next((row for row, each in enumerate(heard) if each.span.main), int(telling.argmax()))
    for row, vector in enumerate(_in_context(heard, vectors, weights, main)):
        if is_topic[row]:
            stored[places[row]] = heard[row].span._replace(main=row == main), pack(vector)
    return stored


def _in_context(points: Sequence[Point], vectors: Vectors, weights: Vectors, main: int) -> Vectors:
    """The items of a list are different matters, so none takes in another."""
    weights = weights * np.clip(vectors @ vectors[main] / _RELATED, _LEAST_WEIGHT, 1)
    sentences, rows = np.array([each.sentence for each in points]), np.arange(len(points))
    is_listed = np.isin(sentences, [each.sentence for each in points if each.span.stem_start is not None])
    counts = (sentences[:, None] != sentences) | ~is_listed | (rows[:, None] == rows)
    shares = np.where(rows == main, _GIST_IN_THE_MAIN, _GIST_IN_OTHERS).astype(np.float32)
    return unit(vectors + shares[:, None] * unit((counts * weights).astype(np.float32) @ vectors))


def _weights(points: Sequence[Point], raw: str) -> Vectors:
    """Specific and pointed spans tell most, and a title more still."""
    first = points[0].span
    has_title = not raw[: first.start].strip() and "\n" in raw[first.stop : first.stop + 2]
    return np.array(
        [
            (min(len(terms(text)), _MOST_TERMS) + 0.5) ** 0.5
            * _WEIGHT_OF_KIND.get(span.kind, _POINTED)
            * (_TITLE if has_title and span is first else 1)
            for span, _, text, _ in points
        ],
        dtype=np.float32,
    )
