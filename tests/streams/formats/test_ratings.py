"""Ratings are read however they are written, and compared only on one scale."""

import pytest

from rifflebox.streams.formats.ratings import parse_rating, parse_scale
from rifflebox.text.reader import Unread
from tests.support import LOGIN, feed, messages


@pytest.mark.parametrize(
    ("written", "value", "scale"),
    [
        ("1 bintang", 1, None),
        ("bintang 5", 5, None),
        ("4 स्टार", 4, None),
        ("星4つ", 4, None),
        ("4,5 van 5", 4.5, 5),
        ("Rated 4 out of 10 stars", 4, 10),
        ("★★☆☆☆", 2, 5),
        ("80%", 80, 100),
        ("True", 5, 5),
        ("Not Recommended", 1, 5),
        ("-1", None, None),
        ("€5", None, None),
        ("3 bad crashes", None, None),
        ("12 Mar 2026", None, None),
    ],
)
def test_a_rating_is_read_in_any_language(written, value, scale):
    assert (parse_rating(written), parse_scale(written)) == (value, scale)


def rated(ratings, prefix, day):
    rows = messages(LOGIN, prefix, len(ratings), time=f"2026-03-{day:02}")
    return [row | {"rating": rating} for row, rating in zip(rows, ratings, strict=True)]


@pytest.mark.parametrize("apart_by", ["file", "source", "spelling"])
def test_ratings_on_two_scales_are_compared_on_the_commoner(any_box, csv_file, apart_by):
    ends = ("/5", "/10") if apart_by == "spelling" else ("", "")
    stars = rated([f"{each}{ends[0]}" for each in [1, 3, 3, 5] * 8], "a", 1)
    tens = rated([f"{each}{ends[1]}" for each in [0, 5, 5, 10] * 6], "b", 9)
    if apart_by == "file":
        any_box.run([csv_file(stars, "stars.csv"), csv_file(tens, "tens.csv")])
    else:
        feed(any_box, stars)
        feed(any_box, tens, "survey" if apart_by == "source" else "feedback")
    digest = any_box.digest(since="2026-03-05")
    assert [(each.rating, each.lowest) for each in (digest.recent, digest.baseline)] == [(3, 0.25)] * 2
    assert max(event.rating for event in any_box.events()) == 10


def test_one_stray_number_does_not_change_the_scale_of_the_rest(box):
    feed(box, rated([5] * 30 + [100], "a", 1))
    assert box.digest().rating == 5


def test_a_column_out_of_ten_keeps_its_scale_and_four_of_ten_is_no_praise(box, csv_file):
    box.run(csv_file([{"text": "Fine", "nps": 5}, {"text": "Poor", "nps": 0}], "a.csv"))
    box.run(csv_file([{"text": text, "stars": 3} for text in LOGIN], "b.csv"))
    assert box.digest().rating == round((3 + 1 + 5 * 3) / 7, 2)
    assert [Unread.rated("Fine", 4, scale).stars for scale in (5, 10)] == [4, 2.6]
