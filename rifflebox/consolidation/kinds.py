"""The kind of a set of spans, from the kinds that they were read as and from their ratings. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.learned.judgement import FAVOUR

# Distances from the usual rating, and a spread, in units of the usual spread.
_FAR, _CLEARLY, _A_LITTLE, _AS_MIXED = 0.7, 0.45, 0.3, 0.8
_FEWEST_RATINGS = 3
_CLEAR = 0.6
_POINTED = (Kind.PROBLEM, Kind.REQUEST, Kind.QUESTION)


def _prevailing(kinds: Mapping[Kind, int]) -> Kind:
    """A clear majority decides. A problem and a wish for its end are on one side."""
    counts = Counter(kinds)
    if counts[Kind.PRAISE] > _CLEAR * counts.total():
        return Kind.PRAISE
    if sum(counts[each] for each in _POINTED) > _CLEAR * counts.total():
        return max(_POINTED, key=lambda kind: counts[kind] * FAVOUR.get(kind, 1))
    return Kind.REMARK


def kind_of_a_set(kinds: Iterable[Kind], ratings: Sequence[float] = (), usual: Sequence[float] = ()) -> Kind:
    """Ratings only correct the reading: praise must be rated well, and what is rated badly is a complaint."""
    found = _prevailing(counts := Counter(kinds))
    if len(ratings) < _FEWEST_RATINGS or len(usual) < _FEWEST_RATINGS or not (unit := np.std(usual)):
        return found
    above_usual, spread = (np.mean(ratings) - np.mean(usual)) / unit, np.std(ratings) / unit
    if above_usual <= -_CLEARLY and found != Kind.REQUEST:
        return Kind.PROBLEM
    is_in_doubt = found == Kind.REMARK or (found == Kind.PROBLEM and counts[found] <= _CLEAR * counts.total())
    if is_in_doubt and above_usual >= _FAR:
        return Kind.PRAISE
    return Kind.REMARK if found == Kind.PRAISE and above_usual < _A_LITTLE and spread > _AS_MIXED else found
