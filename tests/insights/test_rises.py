"""The pure core of detection, on made-up vectors: each message is one of 30 matters, with noise."""

from dataclasses import replace

import numpy as np
import pytest

from rifflebox.insights.detect.bursts import Scan
from rifflebox.insights.detect.fit import _voices_within
from rifflebox.insights.detect.pockets import DAY, Stream
from rifflebox.insights.detect.rises import advance
from rifflebox.schemas.policy import DigestPolicy
from rifflebox.text.vectors import unit

START, DAILY, MATTERS = 20_000 * DAY, 60, 30


def stream_of(days, shares, seed=0, version_from=None, on_the_version=1.0):
    """`shares(day, is_on_the_new_version)` is the share of matter 0. Returns the stream and that matter's messages."""
    random = np.random.default_rng(seed)
    times = np.sort(random.integers(0, days * DAY, days * DAILY))
    is_new = (times >= (version_from or days) * DAY) & (random.random(len(times)) < on_the_version)
    is_it = random.random(len(times)) < [shares(time // DAY, new) for time, new in zip(times, is_new, strict=True)]
    matters = np.where(is_it, 0, random.integers(1, MATTERS, len(times)))
    vectors = unit(unit(random.normal(size=(MATTERS, 96)))[matters] + 0.7 * unit(random.normal(size=(len(times), 96))))
    ids, yes = np.arange(1, len(times) + 1), np.ones(len(times), dtype=bool)
    return Stream(ids, START + times, ids, 1 + is_new, yes, ~yes, ~yes, yes.astype(int), vectors), set(ids[is_it])


def looked_at(stream, parts=1):
    rises = []
    for rows in np.array_split(np.arange(len(stream.times)), parts):
        first, last = stream.times[rows[[0, -1]]].tolist()
        rises = advance(stream[0 : rows[-1] + 1], stream.events[rows], rises, first, last, DigestPolicy())
    return rises


def day_of(time):
    return time and round((time - START) / DAY)


def test_a_steady_stream_has_a_rise_at_most_once_in_four_months():
    assert sum(len(looked_at(stream_of(40, lambda *_: 0.03, seed)[0])) for seed in range(6)) <= 2


@pytest.mark.parametrize("parts", [1, 2, 25])
def test_an_outbreak_is_one_rise_with_its_onset_end_and_messages_however_it_arrives(parts):
    stream, own = stream_of(30, lambda day, _: 0.4 if day in (20, 21) else 0.01)
    (rise,) = looked_at(stream, parts)
    assert (day_of(rise.onset), day_of(rise.ended), bool(rise.alerted)) == (20, 22, True)
    during = own & set(stream.events[(stream.times >= START + 20 * DAY) & (stream.times < START + 22 * DAY)])
    assert set(rise.members) <= own and len(during & set(rise.members)) >= 0.8 * len(during)


def test_the_time_of_an_alert_does_not_depend_on_when_it_was_looked_for():
    stream, own = stream_of(22, lambda day, _: 0.4 if day >= 20 else 0.01)
    reports = [time for time, key in zip(stream.times, stream.events, strict=True) if key in own and day_of(time) >= 20]
    places = [reports.index(looked_at(stream, parts)[-1].alerted) for parts in (1, 3, 200)]
    assert max(places) < 10 and max(places) - min(places) <= 1


def test_a_rise_keeps_its_messages_as_it_goes_on():
    stream, _ = stream_of(30, lambda day, _: 0.25 if day >= 20 else 0.02)
    rises, sizes = looked_at(stream[0 : 22 * DAILY]), []
    for stop in range(22 * DAILY, 30 * DAILY, 20):
        first, last = stream.times[[stop, stop + 19]].tolist()
        rises = advance(stream[0 : stop + 20], stream.events[stop : stop + 20], rises, first, last, DigestPolicy())
        sizes.append(len(rises[-1].members))
    assert sizes == sorted(sizes)


def test_a_slow_rise_is_found_and_interrupts_nobody():
    stream, own = stream_of(75, lambda day, _: 0.13 if day >= 55 else 0.045)
    (rise,) = looked_at(stream)
    assert set(rise.members) <= own and (rise.ended, rise.alerted) == (None, None)
    assert abs(day_of(rise.onset) - 55) <= 3


def test_a_level_that_holds_for_four_weeks_becomes_the_usual_one():
    (rise,) = looked_at(stream_of(70, lambda day, _: 0.2 if day >= 30 else 0.01)[0])
    assert (day_of(rise.onset), day_of(rise.ended), rise.is_settled) == (30, 58, True)


def test_an_outbreak_that_returns_is_a_second_rise():
    rises = looked_at(stream_of(40, lambda day, _: 0.5 if day in (20, 21, 35) else 0.01)[0])
    assert [(day_of(each.onset), bool(each.alerted)) for each in rises] == [(20, True), (35, True)]


def test_a_fault_of_a_version_that_few_have_yet_is_found_among_its_messages():
    stream, own = stream_of(40, lambda _, is_new: 0.6 if is_new else 0.05, version_from=33, on_the_version=0.06)
    (rise,) = looked_at(stream)
    assert rise.is_on_one_version and set(rise.members) <= own & set(stream.events[stream.versions == 2])


def test_two_records_that_come_to_hold_the_same_messages_are_one():
    stream, _ = stream_of(23, lambda day, _: 0.4 if day >= 20 else 0.01)
    (rise,), end = looked_at(stream), int(stream.times[-1])
    twins = [replace(rise, id=1, alerted=None), replace(rise, id=2, members=rise.members[::2])]
    after = advance(stream, stream.events[:0], twins, end, end, DigestPolicy())
    assert [each.is_withdrawn for each in after] == [False, True]


def test_a_scan_finds_the_stretch_that_differs_most_and_only_a_fall_that_lasts():
    scan = Scan(np.full(10, 100), np.arange(11) * DAY)
    assert scan.rise(np.array([2, 2, 2, 2, 2, 30, 30, 2, 2, 2]), 2)[:4] == (5, 7, 60, 200)
    assert scan.rise(np.full(10, 20), 2) is None
    assert scan.fall(np.array([30] * 6 + [3] * 4), 2)[:2] == (6, 10)
    assert scan.fall(np.array([30] * 6 + [3] + [30] * 3), 2) is None


def test_each_ball_counts_a_voice_once_when_it_first_spoke_within_it():
    similarity, voices = np.float32([0.5, 0.9, 0.7, 0.9, 0.2, 0.9]), np.array([3, 3, 0, 0, 1, 3])
    counted = _voices_within([0.9, 0.7, 0.5], similarity, voices, np.arange(6), 6)
    assert counted.tolist() == [[0, 1, 0, 1, 0, 0], [0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0]]
