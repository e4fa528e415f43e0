"""The ball around a centre, and the stretch of time, that differ most from what came before. Pure."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rifflebox.insights.detect.bursts import FEWEST_IN_A_RISE, Burst, Scan
from rifflebox.insights.detect.pockets import DAY, HOUR, LEAST_SIMILARITY, Numbers, Stream
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.text.vectors import Vectors

# A level that has held this long is the usual one.
LONGEST = 28 * DAY
# Further than this from a centre, a set has little more in common than its tone, unless it has surely grown tenfold.
_WIDEST, _MOSTLY_NEW, _SURELY_NEW = 0.45, 10, 0.05
# A ball tighter than this parts one wording from another, and not one matter from another.
_TIGHTEST = 0.85
# The tightest ball flatters a rise, so a wider one is taken if it has this share of its evidence.
_NEARLY_AS_CLEAR = 0.9
# A count must not jump about, so a rise keeps all its messages while they have this share.
_CLEAR_ENOUGH = 0.7
_AT_ONE_MOMENT = 3
# An alert must rise this many times more steeply if it is not worded as trouble, and more again if it is a request
# or touches under 1% of messages. When all complaints grow, it must outgrow them, up to the first of these.
_STEEPER, _MUCH_STEEPER, _SLIGHT, _WORDED_AS_TROUBLE = 2, 3, 0.01, 1 / 3
# Talk that is not worded as trouble, such as a meme, interrupts nobody until it is this share of all messages.
_A_STORM = 0.05
# A rise is found when chance flatters it, so its growth must clear that bar with room to spare.
_SURELY_STEEP = 0.005


class Known(NamedTuple):
    """A rise that is being followed."""

    onset: int
    ended: int | None
    members: Numbers


class Fit(NamedTuple):
    centre: Vectors
    radius: float
    """The least similarity of a member."""
    version: int
    burst: Burst
    onset: int
    ended: int | None
    baseline_start: int
    members: Numbers
    last: int
    """When the latest of them was said."""
    mix: float
    """How many times all other complaints have gained share meanwhile."""
    is_steep: bool


def fit(
    stream: Stream,
    centre: Vectors,
    around: int,
    policy: DigestPolicy,
    version: tuple[int, int] | None = None,
    known: Known | None = None,
    similarity: Vectors | None = None,
) -> Fit | None:
    """Its stretch holds the time `around`.

    With a `version` and a time, that version's messages from then on are compared with all before.
    Give each message's `similarity` to the centre if it is at hand.
    """
    similarity = np.round(stream.similarity(centre) if similarity is None else similarity, 4)
    is_compared = (stream.times < version[1]) | (stream.versions == version[0]) if version else stream.times > -np.inf
    times, voices, similarity = stream.times[is_compared], stream.voices[is_compared], similarity[is_compared]
    if len(like := np.flatnonzero(similarity >= LEAST_SIMILARITY)) < FEWEST_IN_A_RISE:
        return None
    edges = _edges(times, known, has_hours=not _has_dates_only(times[like]))
    buckets = np.searchsorted(edges[1:-1], times, side="right")
    scan = Scan(np.bincount(buckets), edges, around)

    balls: list[tuple[Burst, float]] = []
    held = similarity[np.isin(stream.events[is_compared], known.members)] if known else np.zeros(0)
    holding_all = max(float(held.min()), LEAST_SIMILARITY) if len(held) else 1
    radii = sorted({*_radii(similarity[like]), holding_all}, reverse=True)
    hits = _voices_within(radii, similarity[like], voices[like], buckets[like], scan.buckets)
    for radius, burst in zip(radii, scan.rises(hits, 1 if known else policy.growth), strict=True):
        doubt = 0.5 if radius >= holding_all else _SURELY_NEW
        if burst and (radius >= _WIDEST or burst.p_value_against(_MOSTLY_NEW) < doubt):
            balls.append((burst, radius))
    if not balls:
        return None
    clearest = max(burst.evidence for burst, _ in balls)
    burst, radius = next(
        (burst, radius)
        for burst, radius in reversed(balls)
        if burst.evidence >= (_CLEAR_ENOUGH if radius == holding_all else _NEARLY_AS_CLEAR) * clearest
    )

    is_during, is_inside = (buckets >= burst.start) & (buckets < burst.stop), similarity >= radius
    own, is_trouble = np.flatnonzero(is_compared)[is_during & is_inside], stream.is_trouble[is_compared]
    was, now = (is_trouble[some & ~is_inside].sum() / some.sum() for some in (buckets < burst.start, is_during))
    mix = min(max(1, now / was), _STEEPER) if was else 1
    return Fit(
        centre=centre,
        radius=radius,
        version=version[0] if version else 0,
        burst=burst,
        onset=_snapped(times, int(edges[burst.start]), forward=False),
        ended=_snapped(times, int(edges[burst.stop]), forward=True) if burst.stop < scan.buckets else None,
        baseline_start=int(times[0]),
        members=np.sort(stream.events[own]),
        last=int(stream.times[own[-1]]),
        mix=mix,
        is_steep=_is_steep(stream, own, burst, mix, policy),
    )


def _voices_within(radii: list[float], similarity: Vectors, voices: Numbers, buckets: Numbers, width: int) -> Numbers:
    """For each ball and bucket. A voice counts once, when it first spoke, so one author cannot make a rise."""
    order, none = np.argsort(voices, kind="stable"), len(radii)
    voices, buckets = voices[order], buckets[order]
    # A message counts from the first ball that holds it, until one that holds an earlier message of its voice.
    enters = np.searchsorted(-np.array(radii, dtype=similarity.dtype), -similarity[order])
    apart = voices * (none + 1)
    earlier = np.concatenate([[none], np.minimum.accumulate(enters - apart)[:-1] + apart[1:]])
    ends = (enters, np.clip(earlier, enters, none))
    entered, left = (np.bincount(each * width + buckets, minlength=(none + 1) * width) for each in ends)
    return np.cumsum((entered - left).reshape(-1, width)[:-1], axis=0)


def _radii(similarities: NDArray[np.floating]) -> list[float]:
    """Each holds about a third more messages than the one before."""
    steps = int(np.log(len(similarities) / FEWEST_IN_A_RISE) / np.log(4 / 3)) + 2
    counts = np.rint(FEWEST_IN_A_RISE * (len(similarities) / FEWEST_IN_A_RISE) ** (np.arange(steps) / (steps - 1)))
    return sorted(set(np.minimum(np.sort(similarities)[-counts.astype(int)], _TIGHTEST).tolist()), reverse=True)


def _has_dates_only(times: Numbers) -> bool:
    """An export with no time of day puts a day's messages at one moment, in any time zone, and that is no burst."""
    return bool(np.unique(times[times % (HOUR // 4) == 0], return_counts=True)[1].max(initial=0) >= _AT_ONE_MOMENT)


def _edges(times: Numbers, known: Known | None, *, has_hours: bool) -> Numbers:
    """Of buckets: the baseline, then days, and hours in the last two so that an onset shows at once."""
    # A few stray dates do not make a baseline long.
    first, last = int(times[len(times) // 50]), int(times[-1])
    days = np.arange((last - LONGEST) // DAY * DAY, last + 1, DAY)
    hours = np.arange((last // DAY - 1) * DAY, last + 1, HOUR if has_hours else DAY)
    inner = np.unique(np.concatenate([days, hours, list(filter(None, known[:2] if known else ()))]).astype(np.int64))
    # A rise that is known may outlast the baseline that showed it.
    start = first - LONGEST if known else first
    return np.concatenate([[start], inner[(inner > first) & (inner <= last)], [last + 1]])


def _snapped(times: Numbers, edge: int, *, forward: bool) -> int:
    """To midnight, if nothing was said in between: an export that gives only dates has no hours."""
    midnight = edge + -edge % DAY if forward else edge - edge % DAY
    return midnight if np.searchsorted(times, midnight) == np.searchsorted(times, edge) else edge


def _is_steep(stream: Stream, own: NDArray[np.intp], burst: Burst, mix: float, policy: DigestPolicy) -> bool:
    trouble, request, praise = (each[own].mean() for each in (stream.is_trouble, stream.is_request, stream.is_praise))
    if praise > max(0.5, trouble) or (trouble < _WORDED_AS_TROUBLE and burst.hits < _A_STORM * burst.total):
        return False
    steeper = 1 if trouble >= _WORDED_AS_TROUBLE else _STEEPER
    if request > 0.5 or burst.hits < _SLIGHT * burst.total:
        steeper = _MUCH_STEEPER
    return burst.p_value_against(policy.alert_growth * max(steeper, mix)) < _SURELY_STEEP
