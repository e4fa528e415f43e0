"""One look for incidents. Its cost follows what has changed since the last, whatever the scope holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from rifflebox.consolidation.space import Space
from rifflebox.insights.detect.bursts import FEWEST_IN_A_RISE
from rifflebox.insights.detect.fit import LONGEST, Fit
from rifflebox.insights.detect.pockets import DAY, ENOUGH_FOR_A_BASELINE, Numbers, Stream
from rifflebox.insights.detect.rises import Rise, advance
from rifflebox.insights.detect.titles import title_of
from rifflebox.ledger import incidents
from rifflebox.ledger.incidents import IncidentChange, IncidentRow, Member
from rifflebox.ledger.queries import selection, traffic
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.incidents import Course
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.vectors import unpack

# A backlog is gone through in strides of this many messages. Each reads its own and as many again before them.
_STRIDE = 2_000
# Before those, each of these ages in days gives a sample, so a busy stream shows a slow rise at a bounded cost.
_AGES, _OF_EACH_AGE = (0, 1, 3, 7, 14, 28), 1_200
# Messages that come late are the baseline of those said after them. For each, this many are looked at again.
_LOOKED_AT_AGAIN = 4
# Far more than a real stream has in a baseline's time.
_PAST_RISES = 100


class _Sample(NamedTuple):
    stream: Stream
    space: Space
    traffic: Numbers
    """The times of all its messages, with a topic or not."""
    versions: list[str]
    whole_since: int
    """No message that was said later is left out."""


class _Message(NamedTuple):
    time: int
    event: int
    voice: str
    version: str
    kind: str | None
    stance: str | None
    vectors: list[bytes]
    """Of its spans with a topic, the main one first."""


class _Tracked(NamedTuple):
    rise: Rise
    was: float
    evidence: float
    before: Numbers
    """Some messages from before it, by whose words its own stand out."""


def has_news(tx: Transaction, after: int) -> bool:
    return bool(traffic.arrivals(tx, after, 1) or traffic.departures(tx, after, 1))


def look(tx: Transaction, policy: DigestPolicy, after: int) -> list[IncidentChange]:
    """What the commits after that one mean for the incidents."""
    now, baseline = _seconds(selection.now(tx) or _time(0)), int(policy.baseline_days * DAY)
    seeds, gone = _seeds(tx, after, now), traffic.departures(tx, after)
    bereft = incidents.holding(tx, (row.id for row in gone))
    times = np.array([*(time for time, _ in seeds), *(_seconds(row.said) for row in gone if row.said)], dtype=np.int64)
    rows = {row.id: row for row in incidents.rows(tx, _time(int(times.min(initial=now)) - LONGEST))}
    rows |= {row.id: row for row in incidents.rows(tx, ids=bereft)}
    members = incidents.members(tx, rows)
    rises = [_as_a_rise(row, members[key]) for key, row in sorted(rows.items())]
    # One whose own time has gained or lost messages is judged again, as of when it was last followed.
    ends = {
        min(now, rise.followed_until)
        for rise in rises
        if rise.id in bereft or ((times >= rise.onset - baseline) & (times <= rise.followed_until)).any()
    }
    tracked: dict[int, _Tracked] = {}
    read: dict[int, _Message] = {}
    for stride in _strides(sorted([*seeds, *((end, 0) for end in ends)]), now):
        (since, _), (until, _) = stride[0], stride[-1]
        places = _of_concern(rises, since, baseline)
        earlier = [rises[at] for at in places]
        anchors = [key for rise in earlier if rise.followed_until >= since - LONGEST for key in rise.anchors.tolist()]
        ids, whole_since = _sampled(tx, since, until, len(stride), baseline)
        read = _messages(tx, {*anchors, *ids}, read)
        if sample := _sample(sorted(read.values()), whole_since):
            later = advance(sample.stream, np.array([key for _, key in stride]), earlier, since, until, policy)
            places += range(len(rises), len(rises) + len(later) - len(earlier))
            rises += later[len(earlier) :]
            for at, rise, was in zip_longest(places, later, earlier):
                if fit := rise.fit:
                    rise = _filled(tx, rise, fit, sample, was.onset if was else until)
                    tracked[at] = _measured(rise, fit, sample)
                rises[at] = replace(rise, fit=None)
    return list(_changes(tx, rises, tracked, rows, members, bereft))


def _of_concern(rises: Sequence[Rise], since: int, baseline: int) -> list[int]:
    """The places of all that are still followed, and of the clearest among those that lie in a baseline."""
    past = [at for at, it in enumerate(rises) if since - baseline - LONGEST <= it.followed_until < since]
    past.sort(key=lambda at: -rises[at].evidence)
    return sorted([*past[:_PAST_RISES], *(at for at, it in enumerate(rises) if it.followed_until >= since)])


def _seeds(tx: Transaction, after: int, now: int) -> list[tuple[int, int]]:
    """The times and ids of the messages to look around, in order."""
    new = {(time, key) for key, said in traffic.arrivals(tx, after) if (time := _seconds(said)) <= now}
    if after and new:
        middle = sorted(new)[len(new) // 2][0]
        again = traffic.following(tx, _time(middle), (_LOOKED_AT_AGAIN + 1) * len(new))
        new |= {(time, key) for key, said in again if (time := _seconds(said)) <= now}
    return sorted(new)


def _strides(seeds: Sequence[tuple[int, int]], now: int) -> Iterator[Sequence[tuple[int, int]]]:
    """An id of 0 marks a time at which an incident is to be judged. A few stragglers alone can show nothing."""
    start = 0
    for at in range(1, len(seeds) + 1):
        if at == len(seeds) or at - start == _STRIDE or seeds[at][0] - seeds[start][0] > LONGEST:
            stride, start = seeds[start:at], at
            if len(stride) >= FEWEST_IN_A_RISE or stride[-1][0] > now - LONGEST or not all(key for _, key in stride):
                yield stride


def _sampled(tx: Transaction, since: int, until: int, seeds: int, baseline: int) -> tuple[list[int], int]:
    """Their ids, and the time after which none is left out."""
    latest = traffic.preceding(tx, _time(until + 1), seeds + _STRIDE)
    ids, earliest = [key for key, _ in latest], since - baseline - LONGEST
    whole_since = _seconds(latest[-1].said) if len(latest) == seeds + _STRIDE else earliest
    edges = [max(earliest, whole_since - age * DAY) for age in _AGES]
    for later, earlier in pairwise([*edges, earliest]):
        ids += traffic.sampled(tx, _time(earlier), _time(later), _OF_EACH_AGE) if earlier < later else ()
    return ids, whole_since


def _messages(tx: Transaction, ids: set[int], known: dict[int, _Message]) -> dict[int, _Message]:
    """Those that count. Most of a stride's are `known` from the one before."""
    found = {key: known[key] for key in ids & known.keys()}
    spans = sorted(traffic.spans_of(tx, ids - known.keys()), key=lambda span: (not span[-3], span[-2] or 0))
    for key, said, voice, version, kind, stance, _, _, vector in spans:
        if key not in found:
            found[key] = _Message(_seconds(said), key, voice, (version or "").lower(), kind, stance, [])
        if vector:
            found[key].vectors.append(vector)
    return found


def _sample(every: Sequence[_Message], whole_since: int) -> _Sample | None:
    if not (topical := [each for each in every if each.vectors]):
        return None
    times, events, voices, versions, kinds, stances, packed = zip(*topical, strict=True)
    vectors, kind = unpack([vector for own in packed for vector in own]), np.array(kinds)
    space = Space.around(vectors)
    names, numbers = np.unique(["", *versions], return_inverse=True)
    stream = Stream(
        events=np.array(events),
        times=np.array(times),
        voices=np.unique(voices, return_inverse=True)[1],
        versions=numbers[1:],
        is_trouble=(kind == Kind.PROBLEM.value) | (np.array(stances) == Stance.AGAINST.value),
        is_request=kind == Kind.REQUEST.value,
        is_praise=kind == Kind.PRAISE.value,
        sizes=np.array(list(map(len, packed))),
        vectors=space.place(vectors),
    )
    return _Sample(stream, space, np.array([each.time for each in every]), names.tolist(), whole_since)


def _filled(tx: Transaction, rise: Rise, fit: Fit, sample: _Sample, known_since: int) -> Rise:
    """With its messages that the sample left out."""
    until, found = min(sample.whole_since + 1, known_since, rise.ended or known_since), [rise.members]
    for page in traffic.spans_between(tx, _time(rise.onset), _time(until)) if rise.onset < until else ():
        is_like = sample.space.place(unpack([row.vector for row in page])) @ fit.centre >= fit.radius
        like = (page[at] for at in np.flatnonzero(is_like).tolist())
        on_it = (row for row in like if not fit.version or (row.version or "").lower() == sample.versions[fit.version])
        found.append(np.array([row.id for row in on_it], dtype=np.int64))
    return replace(rise, members=np.unique(np.concatenate(found)))


def _measured(rise: Rise, fit: Fit, sample: _Sample) -> _Tracked:
    before = int(((sample.traffic >= fit.baseline_start) & (sample.traffic < fit.onset)).sum())
    earlier = sample.stream.events[sample.stream.times < fit.onset][-ENOUGH_FOR_A_BASELINE:]
    return _Tracked(rise, round(fit.burst.hits_before / before, 5), round(fit.burst.evidence, 1), earlier)


def _changes(
    tx: Transaction,
    rises: Sequence[Rise],
    tracked: dict[int, _Tracked],
    rows: dict[int, IncidentRow],
    members: dict[int, list[Member]],
    bereft: set[int],
) -> Iterator[IncidentChange]:
    last_id = incidents.last_id(tx)
    for at, rise in enumerate(rises):
        old, fitted, own = rows.get(rise.id or 0), tracked.get(at), set(rise.members.tolist())
        is_due_a_title = not old or old.id in bereft or len(own) >= 2 * old.titled_from
        words = title_of(tx, sorted(own), fitted.before.tolist()) if fitted and is_due_a_title else None
        if not (known := fitted or old) or (not old and (not words or rise.is_withdrawn)):
            continue
        row = IncidentRow(
            id=old.id if old else (last_id := last_id + 1),
            course=_course_of(rise),
            onset=_time(rise.onset),
            ended=_time(rise.ended) if rise.ended else None,
            found=_time(rise.found),
            alerted=_time(rise.alerted) if rise.alerted else None,
            anchors=rise.anchors.tolist(),
            one_version=rise.is_on_one_version,
            was=known.was,
            evidence=known.evidence,
            titled_from=old.titled_from if old and not words else len(own),
        )
        has_moved = not old or own != {each.event for each in members[old.id]}
        if not old or has_moved or old.id in bereft or row._replace(was=old.was, evidence=old.evidence) != old:
            # One that is withdrawn keeps its messages, so that it returns if their rollback is undone.
            yield IncidentChange(row, None if rise.is_withdrawn else own, words)


def _course_of(rise: Rise) -> Course:
    if rise.is_withdrawn:
        return Course.WITHDRAWN
    return Course.SETTLED if rise.is_settled else Course.ENDED if rise.ended else Course.ONGOING


def _as_a_rise(row: IncidentRow, members: Sequence[Member]) -> Rise:
    return Rise(
        id=row.id,
        anchors=np.array(row.anchors, dtype=np.int64),
        members=np.array([each.event for each in members], dtype=np.int64),
        onset=_seconds(row.onset),
        ended=_seconds(row.ended) if row.ended else None,
        found=_seconds(row.found),
        last=_seconds(max((each.said for each in members), default=row.onset)),
        alerted=_seconds(row.alerted) if row.alerted else None,
        evidence=row.evidence,
        is_on_one_version=row.one_version,
        is_settled=row.course == Course.SETTLED,
        is_withdrawn=row.course == Course.WITHDRAWN,
    )


def _seconds(time: datetime) -> int:
    return int(time.timestamp())


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
