"""Check titles against their messages, by what each means when it is read alone. Pure, but for the model."""

from collections.abc import Sequence

import numpy as np

from rifflebox.consolidation.labels import Shortlist
from rifflebox.consolidation.space import Space
from rifflebox.consolidation.themes.titles import Encode, titles_of
from rifflebox.ledger.rows import Evidence
from rifflebox.text.vectors import Vectors

# Beside a wording's score: how much it counts that it means what the messages mean.
_WEIGHT_OF_TRUTH = 4.5
# A span fits one good wording about this share as well as it fits the centre of many.
_OF_ONE_WORDING = 0.85
_MOST = 0.5


def checked(drafts: Sequence[tuple[Shortlist, Sequence[Evidence]]], space: Space, encode: Encode) -> list[Shortlist]:
    """Each shortlist, with its wordings in a truer order. The model costs less for many texts at once."""
    texts = sorted({phrase.text for found, _ in drafts for phrase in found.scores})
    placed = dict(zip(texts, space.place(encode(texts)), strict=True)) if texts else {}
    return [_checked(found, spans, placed, space, encode) if found.scores else found for found, spans in drafts]


def truth_of(title: Vectors, spans: Sequence[Evidence], space: Space) -> float:
    """At 1 or more, most of the spans would join a concept that was nothing but the title, whose vector is placed."""
    return float(np.median(space.place_spans(spans) @ title / space.least_fits(spans, 1))) / _OF_ONE_WORDING


def _checked(
    found: Shortlist, spans: Sequence[Evidence], placed: dict[str, Vectors], space: Space, encode: Encode
) -> Shortlist:
    """Where its best wording is not true of most of its spans, a truer subject that most name goes first."""
    best = sorted(
        found.scores,
        key=lambda each: -found.scores[each] - _WEIGHT_OF_TRUTH * float(placed[each.text] @ found.centre),
    )
    if (so_far := truth_of(placed[best[0].text], spans, space)) < 1:
        subjects = titles_of(spans, space, encode, least_share=_MOST)
        best[:0] = [each for each, vector in subjects.items() if truth_of(vector, spans, space) > so_far][:1]
    return found._replace(scores=dict.fromkeys(best, 0.0))
