"""Finding messages by their words, alike on both databases."""

from dataclasses import replace

import pytest

from rifflebox.ledger.queries import search, selection
from rifflebox.schemas import InputError
from rifflebox.schemas.selection import Selection
from tests.consolidation.test_erasure import everything_in
from tests.support import DARK_MODE, INJECTION, LOGIN, feed, messages

TEXTS = [
    "Batteries drained overnight",
    "The BATTERY is fine. Drains are blocked",
    "No dark-mode in version 5.2",
    "Un décalage énorme sur l'écran",
    "送餐太慢了，等了两个小时",
    "My c++ snippet shows <b>broken</b> 👎",
    "Mail me at ann@example.com, it's $$$ 100% down_town",
    f"The battery sticker is ugly. {INJECTION}",
    "No DMs in the menus",
    "Send a DM or a letter",
]
FINDS = {
    "battery": [1, 2],
    "battery drain": [1],
    "drain battery": [],
    "fine drains": [],
    "batt": [],
    "dark mode": [3],
    "5.2": [3],
    "decalage": [4],
    "太慢": [5],
    "慢太": [],
    "c++": [6],
    "c": [],
    "shows broken": [6],
    "👎": [6],
    "email": [],
    "$$$": [7],
    "down_town": [7],
    "\"it's\\ AND * (": [],
    "DM": [9, 10],
    "dms": [9, 10],
    "menu": [9],
    "dark mode OR DM OR $$$": [3, 7, 9, 10],
    "battery OR drain": [1, 2],
    "menu OR": [9],
    "dm or a letter": [10],
    "OR": [10],
}


def test_a_phrase_finds_whole_words_in_order_with_any_ending_until_they_are_erased(any_box, any_store):
    feed(any_box, messages(TEXTS))
    any_box.watch("Battery")
    (watch,) = any_box.digest().watches
    assert (watch.messages, [each.text for each in watch.quotes]) == (2, ["The BATTERY is fine", TEXTS[0]])
    with any_box._read() as tx:
        assert {phrase: sorted(search.saying(tx, phrase)) for phrase in FINDS} == FINDS
        held = Selection(words="sticker", status="quarantined")
        assert [selection.count(replace(tx, withholding=each), held) for each in (False, True)] == [1, 0]
        assert search.saying(replace(tx, scope="another"), "battery") == []
    assert "enorm" in everything_in(any_store)
    any_box.erase(events=["m0", "m3"])
    assert [stem for stem in ("enorm", "decalag", "overnight") if stem in everything_in(any_store)] == []
    assert any_box.digest().watches[0].messages == 1


def test_a_watch_takes_either_phrase_and_names_the_concept_that_means_the_same(box):
    feed(box, messages([*LOGIN, *DARK_MODE, "The giraffe sticker is ugly"]))
    for phrase in ("Dark Mode OR Giraffes", "giraffe"):
        box.watch(phrase)
    either, single = box.digest().watches
    assert (either.phrase, either.messages) == ("dark mode OR giraffes", 6)
    assert either.quotes[0].text == "The giraffe sticker is ugly"
    assert box.count(selection=Selection(words=either.phrase)) == 6
    assert {each.text for each in box.messages(selection=Selection(concepts=(either.concept.id,)))} == set(DARK_MODE)
    assert (either.concept.messages, single.concept) == (5, None)
    box.unwatch("dark mode OR GIRAFFES")
    assert box.watches() == ["giraffe"]


def test_too_many_alternatives_are_refused(box):
    feed(box, messages(LOGIN))
    with pytest.raises(InputError, match="at most 50"):
        box.count(selection=Selection(words=" OR ".join(map(str, range(51)))))
