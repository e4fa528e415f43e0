from datetime import date

import pytest

from rifflebox.schemas import InputError
from rifflebox.streams.formats.times import parse_time
from tests.support import by_id, feed, messages


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-01T06:30:00Z",
        "2026-03-01T12:00:00+05:30",
        "2026-03-01 06:30:00",
        "2026-02-28t22:30-0800",
        "2026/03/01 06:30 UTC",
        "1772346600",
        "1772346600000",
        "Sun, 1 Mar 2026 07:30:00 +0100",
        "Sun Mar 01 06:30:00 +0000 2026",
        "Sun Mar 01 2026 07:30:00 GMT+0100 (Central European Standard Time)",
        "2026/03/01 7:30:00 AM GMT+1",
        "March 1st, 2026 at 1:30\u202fa.m. EST",
        "01/Mar/26 6:30 AM",
        "1. März 2026 um 06:30 Uhr",
        "1 de marzo de 2026, 6:30",
        "1 марта 2026 г., 6:30",
        "Sonntag, 1. März 2026 06:30",
        "2026/03/01 6:30:00 a. m.",
        "2026-03-01 06.30",
        "2026/02/28 10:30 PM PST",
        "2026/03/01 12:30 AM CST",
        "2026/03/01 12:30 PM +06:00",
        "2026年3月1日 6:30",
        "2026-03-01T06:30:00.000000000Z",
        "2026-03-01 07:30:00 +0100",
        "1772346600000000",
        "20260301063000",
        "46082,2708333333",
    ],
)
def test_one_moment_written_many_ways(written):
    assert parse_time(written).isoformat() == "2026-03-01T06:30:00+00:00"


@pytest.mark.parametrize(
    "written",
    [
        "01/02/2026",
        "1 Mar 2026 6:30 IST",
        "Mar 2026",
        "12:30",
        "1.2.3",
        "yesterday",
        "2 days ago, 2026",
        "March 14 9:30",
        "Q1 2026",
        "2026/13/02",
        "01 02 2026 9:30 PM",
        "1 Mar 2026 6:61",
        "I ordered 3 on 5 May 2026",
        "2026-02-30",
        "9" * 40,
        "0001-01-01T00:00+05:00",
        "",
    ],
)
def test_a_time_with_no_single_meaning_is_not_guessed(written):
    assert parse_time(written) is None


def test_zones_mix_in_one_file_and_a_range_excludes_its_end(box, csv_file):
    times = {
        "before": "2026-03-01T05:29:59+05:30",
        "start": "2026-03-01T00:00:00Z",
        "no-zone": "2026-03-01 23:59:59",
        "india": "2026-03-02T05:00:00+05:30",
        "end": "2026-03-02T05:30:00+05:30",
    }
    box.run(csv_file([{"id": key, "time": time, "text": "ok"} for key, time in times.items()]))
    assert by_id(box)["india"].time.isoformat() == "2026-03-01T23:30:00+00:00"
    assert box.digest("2026-03-01", date(2026, 3, 2)).messages == 3


@pytest.mark.parametrize("written", ["1970-01-01T00:00:00Z", "0", "2099-01-01", "0001-01-01", "31/12/2025"])
def test_an_implausible_time_is_unknown_and_said_to_be(box, written):
    admission = feed(box, messages(["ok"], "odd", time=written) + messages(["ok"], time="2026-03-01"))
    event, digest = by_id(box)["odd0"], box.digest()
    assert event.time is None
    assert event.notes[0].endswith(f"so it is unknown: {written}")
    assert list(admission.notes.values()) == [1]
    assert (digest.messages, digest.first.year, digest.last.year) == (2, 2026, 2026)


@pytest.mark.parametrize(
    ("since", "until", "said"), [("last week", None, "a time for --since"), ("2026-03-02", "2026-03-02", "is empty")]
)
def test_a_range_that_means_nothing_is_refused(box, since, until, said):
    box.admit([{"text": "Login fails"}])
    with pytest.raises(InputError, match=said):
        box.digest(since, until)
