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
    is_topic = [points[at].span.substance == Substance.TOPIC for at in places]
    if not any(is_topic):
        return stored
    heard = [points[at] for at in places]
    main, vectors = _in_context(heard, is_topic, raw) if len(heard) > 1 else (0, np.array([heard[0].vector]))
    leading = heard[is_topic.index(True)].sentence
    for row, (span, sentence, _, _) in enumerate(heard):
        if is_topic[row]:
            stored[places[row]] = span._replace(leads=sentence == leading, main=row == main), pack(vectors[row])
    return stored


def _in_context(points: Sequence[Point], is_topic: Sequence[bool], raw: str) -> tuple[int, Vectors]:
    """With the main one. The items of a list are different matters, so none takes in another."""
    vectors, weights = np.array([each.vector for each in points]), _weights(points, raw)
    telling = np.where(is_topic, weights * (vectors @ unit(weights @ vectors)), -np.inf)
    main = next((row for row, each in enumerate(points) if each.span.main), int(telling.argmax()))
    weights = weights * (vectors @ vectors[main] / _RELATED).clip(_LEAST_WEIGHT, 1)
    if lists := {each.sentence for each in points if each.span.stem_start is not None}:
        sentences = np.array([each.sentence for each in points])
        is_listed = np.array([each.sentence in lists for each in points])
        weights = weights * ((sentences[:, None] != sentences) | ~is_listed | np.eye(len(points), dtype=bool))
    shares = np.full((len(points), 1), _GIST_IN_OTHERS, np.float32)
    shares[main] = _GIST_IN_THE_MAIN
    return main, unit(vectors + shares * unit(weights @ vectors))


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
