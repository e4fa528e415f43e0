"""A title is spelt as most people spell its words."""

import pytest

from rifflebox.text.spelling import Spelling

SAID = [
    "I can't pay with Zestly Pay",
    "Why can’t I log in to Zestly?",
    "cant log in, the PIN is not taken",
    "My PIN does not work on an iPhone",
    "Please Fix The Log In Screen",
    "Delivery is late",
    "WHY IS DELIVERY SO LATE",
]


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("cant log In to zestly", "Can't log in to Zestly"),
        ("pin is NOT taken", "PIN is not taken"),
        ("LATE DELIVERY", "Late delivery"),
        ("iphone screen", "iPhone screen"),
        ("送餐太慢", "送餐太慢"),
    ],
)
def test_a_title_takes_the_usual_spelling_of_each_word(typed, title):
    assert Spelling.of(SAID).of_title(typed) == title
