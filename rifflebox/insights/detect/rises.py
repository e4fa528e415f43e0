"""Turn pockets into rises, one for each matter, and follow them until they are over. Pure."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np

from rifflebox.insights.detect.bursts import FEWEST_BEFORE, FEWEST_IN_A_RISE
from rifflebox.insights.detect.fit import LONGEST, Fit, Known, fit
from rifflebox.insights.detect.pockets import DAY, LEAST_SIMILARITY, Numbers, Pocket, Stream, pockets
from rifflebox.schemas.policy import DigestPolicy

# A lull may look like the end, so a rise is followed for this long after it.
_GRACE = 3 * DAY
_WEEK = 7 * DAY
# Unless it is a complaint, this share of a rise's messages must be mainly about it.
_LEADING = 1 / 3
# A brief rise that held this share of all messages.
_AN_OUTBREAK = 0.25
# The stream is judged at the end of each day, and after this many messages within one.
_MESSAGES_IN_A_STEP = 250
# A pocket is tested at a few sizes and without its seed. It only nominates, so its bar is this much lower than a fit's.
_LENIENT = 100
# A fit picks the best of many balls and stretches, which are worth about this many tests: shuffled streams show it.
_TESTS_IN_A_FIT = 5
# Within a step, one matter is fitted from this many centres at most.
_CENTRES = 4
# These bound a step's cost when hundreds of matters rise at once. The last step follows them all.
_FITS_IN_A_STEP, _FOLLOWED_IN_A_STEP = 24, 8
# Two rises at one time are one if this share of the smaller is in both, or their centres are this similar.
_SHARED, _ALIKE = 0.25, 0.75
# What looked like the end was a lull, if an account that goes on has this share of its evidence.
_GOES_ON = 0.7
# A rise takes a clearer centre only if it keeps this share of its messages, so that it never becomes another matter.
_KEPT, _KEPT_BY_AN_ALERT = 0.6, 0.9


@dataclass(frozen=True, eq=False)
class Rise:
    id: int | None
    anchors: Numbers
    """The messages whose mean is its centre. They were chosen without regard to time, so it cannot chase noise."""
    members: Numbers
    onset: int
    ended: int | None
    found: int
    last: int
    """When its latest message was said."""
    alerted: int | None = None
    """When it first became steep enough to interrupt someone."""
    is_on_one_version: bool = False
    is_settled: bool = False
    """It ended without coming back down."""
    is_withdrawn: bool = False
    """The messages that stand no longer show a rise of its own."""
    evidence: float = 0
    judged: int = 0
    """When it was last fitted."""
    fit: Fit | None = None

    @cached_property
    def ids(self) -> frozenset[int]:
        return frozenset(self.members.tolist())

    @property
    def followed_until(self) -> int:
        if self.ended is None:
            return self.onset + LONGEST
        return self.ended if self.is_settled else min(self.ended + _GRACE, self.onset + LONGEST)


def advance(
    stream: Stream, seeds: Numbers, rises: Sequence[Rise], since: int, until: int, policy: DigestPolicy
) -> list[Rise]:
    """The rises as they stand at `until`, in their order and then the new ones, having looked around each seed."""
    rises, followed = [replace(it, judged=since - 1) for it in rises], since - 1
    for before, now in pairwise([since - 1, *_steps(stream.times[np.isin(stream.events, seeds)], until)]):
        whole, outbreaks = stream.between(now - int(policy.baseline_days * DAY), now), _outbreaks(stream, rises)
        seen = _without(whole, [it for it in outbreaks if it.followed_until <= before])
        # False alarms are counted by the week, so that a busy stream has no more of them than a quiet one.
        level = policy.significance / max(100, int((seen.times > now - _WEEK).sum())) / _TESTS_IN_A_FIT
        found = pockets(seen, np.flatnonzero(np.isin(seen.events, seeds) & (seen.times > before)), _LENIENT * level)
        if found or now == until or now // DAY > followed // DAY:
            due = sorted((it for it in rises if _is_open(it, now)), key=lambda it: -it.evidence)
            chosen, followed = set(due if now == until else due[:_FOLLOWED_IN_A_STEP]), now
            rises = [_followed(stream, it, outbreaks, now, policy) if it in chosen else it for it in rises]
        tried, fits = Counter[int](), 0
        for pocket in found:
            if fits < _FITS_IN_A_STEP and median(tried[key] for key in pocket.members.tolist()) < _CENTRES:
                new, fits = _rise_of(seen, pocket, found, now, level, policy), fits + 1
                tried.update({*pocket.members.tolist(), *(new.members.tolist() if new else ())})
                if new and new.fit and _stands_out(whole, new.fit, policy):
                    rises = _with(stream, rises, new, outbreaks, now, policy)
        rises = [_backdated(seen, it, level, policy) if (it.alerted or 0) > before else it for it in rises]
        rises = _without_twins(rises, now)
    return rises


def _steps(times: Numbers, until: int) -> list[int]:
    ends = {until}
    for day in np.split(times, np.flatnonzero(np.diff(times // DAY)) + 1):
        ends.update(day[_MESSAGES_IN_A_STEP::_MESSAGES_IN_A_STEP].tolist(), day[-1:].tolist())
    return sorted(ends)


def _is_open(rise: Rise, now: int) -> bool:
    return rise.last <= now and rise.judged < rise.followed_until


def _outbreaks(stream: Stream, rises: Sequence[Rise]) -> list[Rise]:
    """Each took share from all else and touched every matter near it, so its days are no baseline."""

    def is_one(rise: Rise, ended: int) -> bool:
        during = stream.events[np.searchsorted(stream.times, rise.onset) : np.searchsorted(stream.times, ended)]
        enough = _AN_OUTBREAK * len(during)
        return 0 < enough <= len(rise.members) and bool(np.isin(during, rise.members).sum() >= enough)

    over = (it for it in rises if not (it.is_withdrawn or it.is_settled))
    return [it for it in over if it.ended and it.ended - it.onset <= _WEEK and is_one(it, it.ended)]


def _without(stream: Stream, outbreaks: Sequence[Rise]) -> Stream:
    is_calm = np.ones(len(stream.times), dtype=bool)
    for rise in outbreaks:
        is_calm &= (stream.times < rise.onset) | (stream.times >= (rise.ended or 0))
    return stream if is_calm.all() else stream[is_calm]


def _stands_out(whole: Stream, found: Fit, policy: DigestPolicy) -> bool:
    """It must outgrow the other complaints, and be more than what an outbreak has left behind."""
    before = whole[0 : int(np.searchsorted(whole.times, found.onset))]
    was = float((before.similarity(found.centre) >= found.radius).mean())
    is_aftermath = found.burst.hits < policy.growth * was * found.burst.total and not found.version
    return not is_aftermath and (found.is_steep or found.burst.growth >= policy.growth * found.mix)


def _rise_of(
    stream: Stream, pocket: Pocket, others: Sequence[Pocket], now: int, level: float, policy: DigestPolicy
) -> Rise | None:
    version = None
    if pocket.version:
        version = pocket.version, int(stream.times[np.isin(stream.events, pocket.members)][0]) // DAY * DAY
    found = fit(stream, pocket.centre, pocket.said, policy, version, similarity=pocket.similarity)
    if not found or found.burst.p_value_of_the_rest >= level or _is_an_aside(stream, found):
        return None
    own = set(found.members.tolist())
    first = min((each.said for each in others if each.seed in own), default=pocket.said)
    new = Rise(None, pocket.anchors, found.members, found.onset, None, first, first, is_on_one_version=bool(version))
    return _refitted(new, found, now)


def _is_an_aside(stream: Stream, found: Fit) -> bool:
    """A new version's number is on everyone's lips, and is what nobody came to say."""
    own = stream[np.isin(stream.events, found.members)]
    leads = own.vectors[own.mains] @ found.centre >= found.radius
    return bool(leads.mean() < _LEADING and 2 * own.is_trouble[leads].sum() <= leads.sum())


def _with(
    stream: Stream, rises: list[Rise], new: Rise, outbreaks: Sequence[Rise], now: int, policy: DigestPolicy
) -> list[Rise]:
    """If it is a known rise seen from another side, that keeps whichever centre shows it more clearly."""
    known = [(at, it) for at, it in enumerate(rises) if _is_same(stream, it, new)]
    at, same = max(known, key=lambda it: (bool(it[1].alerted), _shared(it[1], new)), default=(0, None))
    if same is None:
        return [*rises, new]
    is_clearer, added = new.evidence > same.evidence, []
    if same.is_withdrawn:
        same = replace(new, id=same.id)
    elif new.alerted and new.onset > same.found + _GRACE and (is_clearer or not same.alerted):
        # An outbreak on top of an older rise must not be averaged into it.
        added = [new]
        if same.ended is None or same.ended > new.onset:
            earlier = np.setdiff1d(same.members, stream.events[stream.times >= new.onset])
            same = replace(same, members=earlier, ended=new.onset, last=new.onset - 1, is_settled=True, fit=None)
    elif _goes_on(same, new):
        same = replace(new, id=same.id, found=max(same.found, new.onset), alerted=same.alerted or new.alerted)
    elif new.alerted and not same.alerted and not _keeps(new, same):
        is_a_blend = sum(_shared(it, new) for _, it in known) >= _KEPT * len(new.members) and len(known) > 1
        added = [] if is_a_blend else [new]
    elif new.alerted and not same.alerted:
        same = replace(new, id=same.id, found=same.found if new.onset <= same.found else new.found)
    elif is_clearer and same.fit:
        is_on_one_version = new.is_on_one_version and (same.is_on_one_version or not same.alerted)
        members = new.members if is_on_one_version > same.is_on_one_version else np.union1d(new.members, same.members)
        moved = replace(same, anchors=new.anchors, members=members, is_on_one_version=is_on_one_version)
        moved = _followed(stream, moved, outbreaks, now, policy)
        if moved.evidence > same.evidence and _keeps(moved, same, _KEPT_BY_AN_ALERT if same.alerted else _KEPT):
            same = moved
    return [*rises[:at], same, *rises[at + 1 :], *added]


def _shared(one: Rise, other: Rise) -> int:
    return len(one.ids & other.ids)


def _without_twins(rises: list[Rise], now: int) -> list[Rise]:
    """Two that began apart can grow into the same messages. The alert stands, or else the one that was found first."""
    holders, twins = defaultdict[int, list[Rise]](list), set[Rise]()
    recent = (it for it in rises if not it.is_withdrawn and it.last > now - LONGEST)
    for rise in sorted(recent, key=lambda it: (not it.alerted, it.found)):
        others = {it for key in rise.members.tolist() for it in holders[key]}
        if any(_keeps(it, rise) and _keeps(rise, it, _SHARED) for it in others):
            twins.add(rise)
            continue
        for key in rise.members.tolist():
            holders[key].append(rise)
    return [replace(it, is_withdrawn=True) if it in twins else it for it in rises]


def _goes_on(known: Rise, new: Rise) -> bool:
    is_reopened = known.ended and not new.ended and not known.is_settled and _keeps(new, known, _SHARED)
    return bool(is_reopened and new.evidence >= _GOES_ON * known.evidence)


def _keeps(new: Rise, old: Rise, share: float = _KEPT) -> bool:
    return _shared(old, new) >= share * len(old.members)


def _is_same(stream: Stream, known: Rise, new: Rise) -> bool:
    if known.onset > new.last or new.onset >= known.followed_until or not new.fit:
        return False
    if _shared(known, new) >= _SHARED * min(len(known.members), len(new.members)) > 0:
        return True
    similarity = float((known.fit.centre if known.fit else stream.centre_of(known.anchors)) @ new.fit.centre)
    if LEAST_SIMILARITY <= similarity < _ALIKE and known.ended and new.onset >= known.ended - _GRACE:
        own = stream[np.isin(stream.events, known.members)]  # the new one may be its tail
        return bool(len(own.events) and (own.similarity(new.fit.centre) >= new.fit.radius).mean() >= _SHARED)
    return similarity >= _ALIKE


def _followed(stream: Stream, rise: Rise, outbreaks: Sequence[Rise], now: int, policy: DigestPolicy) -> Rise:
    seen = stream.between(rise.onset - int(policy.baseline_days * DAY), min(now, rise.followed_until))
    seen = _without(seen, [it for it in outbreaks if it.followed_until <= rise.found])
    versions = seen.versions[np.isin(seen.events, rise.members)]
    unseen = rise.members[~np.isin(rise.members, stream.events)]
    version = (int(versions[0]), rise.onset) if rise.is_on_one_version and len(versions) else None
    centre = stream.centre_of(rise.anchors if np.isin(rise.anchors, stream.events).sum() > 1 else rise.members)
    found = (
        fit(seen, centre, rise.found, policy, version, Known(rise.onset, rise.ended, rise.members))
        if len(seen.events)
        else None
    )
    if found and found.burst.p_value < policy.significance:
        rise = replace(_refitted(rise, found, now), members=np.union1d(found.members, unseen))
    else:
        # A sample may be too thin to show it, and retention may have taken its baseline.
        is_disproved = not len(unseen) and (seen.times < rise.onset).sum() >= FEWEST_BEFORE
        is_withdrawn = bool(is_disproved or len(rise.members) < FEWEST_IN_A_RISE)
        rise = replace(
            rise,
            ended=rise.ended or max(rise.last, rise.found) + 1,
            is_withdrawn=is_withdrawn,
            evidence=0,
            judged=now,
            fit=None,
        )
    if rise.ended is None and now >= rise.followed_until:
        return replace(rise, ended=rise.followed_until, is_settled=True)
    return rise


def _backdated(stream: Stream, rise: Rise, level: float, policy: DigestPolicy) -> Rise:
    """To the message that made it an alert, so that this does not depend on when it was looked at."""
    if not (rise.fit and rise.alerted):
        return rise
    centre, version = rise.fit.centre, (rise.fit.version, rise.onset) if rise.fit.version else None

    def is_an_alert(time: int) -> bool:
        found = fit(stream[0 : int(np.searchsorted(stream.times, time, side="right"))], centre, time, policy, version)
        return bool(found and found.is_steep and found.burst.p_value_of_the_rest < level)

    times = np.unique(stream.times[np.isin(stream.events, rise.members) & (stream.times < rise.alerted)]).tolist()
    alerted = [*times, rise.alerted][bisect_left(times, True, key=is_an_alert)]
    return replace(rise, alerted=alerted, found=min(rise.found, alerted))


def _refitted(rise: Rise, found: Fit, now: int) -> Rise:
    return replace(
        rise,
        members=found.members,
        onset=found.onset,
        ended=found.ended or (rise.ended if rise.is_settled else None),
        last=found.last,
        alerted=rise.alerted or (min(now, found.last) if found.is_steep else None),
        is_settled=rise.is_settled and found.ended is None,
        is_withdrawn=False,
        evidence=found.burst.evidence,
        judged=now,
        fit=found,
    )
