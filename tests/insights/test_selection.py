"""A count is the length of the list that it opens, and is the same wherever it is shown."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from rifflebox import Rifflebox
from rifflebox.schemas import Selection, Stance
from rifflebox.schemas.selection import Saying
from rifflebox.sinks.render import footnote, outline
from tests.console import world
from tests.support import BILLING, CRASH, INJECTION, LOGIN, SUSPECT, copy_of, days, feed, messages, usual

FIXED = ["The login fails no longer, it is fixed now", "Login fails and I lost all my data. I will uninstall"]


@pytest.fixture(scope="module")
def demo(demo_store):
    with Rifflebox(demo_store) as box:
        yield box


def narrowed(seed):
    choose, since = random.Random(seed), datetime(2026, 3, 2, tzinfo=UTC)
    parts = [
        {"since": since + timedelta(days=choose.randrange(20))},
        {"until": since + timedelta(days=choose.randrange(21, 28))},
        {"segments": {"platform": choose.choice(["ios", "Android"])}},
        {"ratings": choose.sample([1, 2, 3, 4, 5], 3)},
        {"concepts": [f"c{number}" for number in choose.sample(range(1, 15), 6)]},
    ]
    return Selection(**{name: value for part in choose.sample(parts, 2) for name, value in part.items()})


def counts_in(digest):
    """Each with the selection that should list as many."""
    whole = digest.selection
    yield from ((digest.messages, whole), (digest.suspect, whole.but(verdict="suspect")))
    yield from ((int(words.split()[0].replace(",", "")), own) for words, own in footnote.accounts(digest))
    for each in filter(None, (digest.recent, digest.baseline)):
        yield each.messages, whole.but(since=each.first, until=each.last + timedelta(microseconds=1))
    for each, following in zip(digest.slices, digest.slices[1:], strict=False):
        yield each.messages, whole.but(since=max(each.start, whole.since or each.start), until=following.start)
    parts = [(each, whole.but(concepts=(each.id,))) for each in (*digest.concepts, *digest.boilerplate)]
    parts += [(each, whole.but(theme=each.id)) for each in digest.themes if each.id]
    yield from ((each.other, whole.but(theme=each.id, saying=Saying.OTHER)) for each in digest.themes if each.id)
    for item, own in parts:
        yield item.messages, own
        yield from (
            (int(words.split()[0].replace(",", "")), own.but(saying=it)) for words, it in outline.harms(item.harm) if it
        )
        yield from ((side.messages, own.but(saying=it)) for _, side, it in outline.other_sides(item))


def assert_each_count_is_its_list(box, selection):
    digest = box.digest(selection=selection)
    assert digest.concepts
    for count, own in counts_in(digest):
        assert len(list(box.messages(selection=own))) == count, own
    assert Counter(each.status for each in box.events(selection=selection)) == +Counter(digest.counts)
    listed = {each.id: (each.messages, each.voices, each.kind) for each in box.concepts(selection=selection)}
    assert all(listed[each.id] == (each.messages, each.voices, each.kind) for each in digest.concepts)
    themes = {each.label: each.messages for each in box.themes(selection=selection)}
    assert all(themes[each.label] == each.messages for each in digest.themes)
    for each in digest.concepts[:3]:
        points = box.trend(each.id, selection=selection)
        assert [(it.start, it.total) for it in points] == [(it.start, it.messages) for it in digest.slices]
        assert tuple(round(it.messages / max(it.total, 1), 4) for it in points) == each.trend
    return digest


@pytest.mark.parametrize("selection", [Selection(), Selection(last="7d"), *map(narrowed, range(4))])
def test_each_count_of_a_digest_is_the_length_of_its_list(demo, selection):
    assert_each_count_is_its_list(demo, selection)


def test_each_count_is_its_list_when_voices_repeat_and_messages_are_held_or_taken_back(any_box):
    sides = ["I love the new sidebar", "I hate the new sidebar", "I love the new sidebar. I hate the new sidebar."]
    feed(any_box, usual(1, 4) + days(3, 4, sides, 9, version="Édition", rating=2) + days(4, 4, FIXED, 6, author="ann"))
    feed(any_box, days(2, 2, [INJECTION, SUSPECT], 2) + messages(LOGIN, "undated"))
    feed(any_box, days(3, 3, CRASH, 8), "bad")
    any_box.rollback(source="bad")
    digest = assert_each_count_is_its_list(any_box, Selection())
    assert {Saying.LEAVING, Saying.LOST_DATA, Saying.CORRECTION} <= {own.saying for _, own in counts_in(digest)}
    assert assert_each_count_is_its_list(any_box, Selection(last="2d", segments={"version": "ÉDITION"})).messages == 18


def test_the_api_lists_counts_and_exports_the_same_messages(demo_store, store):
    copy_of(demo_store, store).close()
    with world.serving(store) as site:
        api = site.api("reader")
        assert (
            len(api.get("/messages?rating=1&limit=200").json()["items"])
            == api.get("/digest?rating=1").json()["messages"]
        )
        exported = api.post("/export", json={"what": "messages", "rating": ["1"]}).text.count("\n")
        assert exported == api.get("/messages/count?rating=1").json() > 0


def test_a_concept_has_one_count_and_one_count_of_each_side(demo, demo_store, cli):
    digest, exported = demo.digest(), Counter(ref for each in demo.events() for ref in each.concepts)
    assert all(each.messages == exported[each.id] for each in (*digest.concepts, *demo.concepts()))
    dispute = next(each for each in digest.exceptions if each.kind == "dissent" and len(each.concepts) == 2)
    more, fewer = (exported[ref] for ref in dispute.concepts)
    assert dispute.why == f"{more} messages say the first, and {fewer} the second."
    assert all(demo.show(ref).concept.label in dispute.title for ref in dispute.concepts)
    for options, count in (
        (("--concept", dispute.ref, "--saying", "for"), demo.show(dispute.ref).sides[Stance.FOR]),
        (
            ("--item", dispute.ref, "--kind", "dissent"),
            sum(not {*dispute.concepts}.isdisjoint(it.concepts) for it in demo.events()),
        ),
    ):
        assert len(cli("messages", *options, "--format", "json", "--store", demo_store).lines) == count


def test_narrowing_changes_no_concepts_kind(demo):
    kinds = {each.id: each.kind for each in demo.concepts()}
    for stars in ("1", "5"):
        digest = demo.digest(segments={"rating": stars})
        assert digest.rating == int(stars) and all(each.kind == kinds[each.id] for each in digest.concepts)


def figures(box):
    digest = box.digest()
    shares = [(each.id, each.share, each.recent, each.was, each.trend) for each in digest.concepts]
    return digest.messages, digest.rating, digest.recent, digest.baseline, digest.slices, shares, box.segment_values()


def test_what_is_taken_back_or_held_is_in_the_account_and_in_no_other_figure(box):
    feed(box, [row | {"rating": 4} for row in usual(1, 6)])
    before = figures(box)
    feed(box, days(7, 7, ["Good app"], 30, rating=1, version="9"), "bad")
    feed(box, days(8, 8, [INJECTION], 1, rating=1) + days(9, 9, ["Nice one"], 1, rating=1, author="gone"))
    box.rollback(source="bad")
    box.erase(author="gone")
    assert figures(box) == before
    assert [box.digest().counts[status] for status in ("retracted", "quarantined", "erased")] == [30, 1, 1]


def test_a_segments_value_may_have_brackets_and_any_case(box):
    for count, platform in ((4, "iOS"), (2, "ios"), (1, "Android")):
        feed(box, messages(BILLING, f"{platform}{count}", count, platform=platform, version="5.2 (1043)"))
    menu = {each.value: each.messages for each in box.segment_values(selection=Selection(segments={"platform": "IOS"}))}
    assert menu == {"iOS": 6, "Android": 1, "5.2 (1043)": 6, "feedback": 6}
    assert box.digest(segments={"platform": "ios", "version": "5.2 (1043)"}).messages == 6


@pytest.mark.parametrize("stray", ["2001-01-01", "2026-05-30"])
def test_a_stray_date_counts_and_moves_no_range_or_trend(box, stray):
    def times():
        whole, week = box.digest(), box.digest(last="7d")
        rises = [(each.onset, len(each.events)) for each in whole.exceptions if each.alert]
        return whole.first, whole.last, whole.slices, whole.recent, whole.baseline, week.recent, week.baseline, rises

    feed(box, usual(1, 14) + days(13, 14, CRASH, 10))
    before = times()
    feed(box, messages(LOGIN[:1], "stray", time=stray))
    assert times() == before and box.digest().messages == 301
    assert box.digest(stray, datetime.fromisoformat(stray) + timedelta(days=1)).messages == 1


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (("--rating", "nan"), "number"),
        (("--concept", "c999"), "no c999"),
        (("--saying", "hello"), "lost-data"),
        (("--reason", "whim"), "unmatched"),
        (("--last", "7d", "--since", "2026-03-01"), "either"),
        (("--item", "c999"), "no item"),
    ],
)
def test_a_selection_that_cannot_be_used_is_a_one_line_error(cli, demo_store, options, says):
    assert cli("messages", *options, "--store", demo_store).is_one_line_error(says)
