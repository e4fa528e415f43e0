"""Whether two sets of spans are about the same words. Vectors set "I love X" apart from "X is poor"; this does not."""

import math
from collections.abc import Mapping, Sequence

from rifflebox.consolidation.naming import term_shares
from rifflebox.ledger.rows import Evidence
from rifflebox.schemas.vocabulary import Kind

_DEFINING, _QUESTIONS = 0.4, 0.2


def profile(spans: Sequence[Evidence]) -> dict[str, float]:
    """Empty for spans with no defining term, and for questions, which turn on their small words."""
    shares = term_shares(spans)
    questions = sum(span.kind == Kind.QUESTION or span.text.endswith("?") for span in spans)
    if max(shares.values(), default=0) < _DEFINING or questions > _QUESTIONS * len(spans):
        return {}
    length = math.hypot(*shares.values())
    return {stem: share / length for stem, share in shares.items()}


def overlap(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    return sum(weight * other.get(stem, 0) for stem, weight in one.items())
