import pytest

from rifflebox import Rifflebox
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, concept_about, feed, messages


@pytest.fixture(scope="module")
def demo(demo_store):
    with Rifflebox(demo_store) as box:
        yield box


@pytest.fixture(scope="module")
def digest(demo):
    return demo.digest()


def of_kind(digest, *kinds):
    return [each for each in digest.exceptions if each.kind in kinds]


def days(first, last, texts, each_day, **fields):
    prefix = texts[0][-6:].strip()
    return [
        row
        for day in range(first, last + 1)
        for row in messages(texts, f"{prefix}-{day}-", each_day, time=f"2026-03-{day:02}T12:00Z", **fields)
    ]


def usual(first, last, volume=1):
    return days(first, last, LOGIN + BILLING + DARK_MODE + ["Good app"] * 5, 20 * volume, version="1.0")


def test_the_demo_raises_one_alert_and_it_is_the_rising_problem(digest):
    (alert,) = (each for each in digest.exceptions if each.alert)
    assert digest.exceptions[0] == alert
    assert "sync" in alert.title
    assert f"{alert.onset:%F}" == "2026-03-25"
    assert "version 5.2" in alert.why


def test_the_demo_shows_the_dispute_with_both_sides(digest):
    (dispute,) = of_kind(digest, "dissent")
    assert "calendar" in dispute.title
    assert len(dispute.quotes) == 2


def test_the_demo_puts_the_one_off_that_matters_first_among_the_outliers(digest):
    assert "allergic reaction" in of_kind(digest, "outlier")[0].title


def test_a_message_that_is_part_of_a_rise_is_no_outlier(digest):
    risen = {event for each in of_kind(digest, "new", "spike") for event in each.events}
    assert risen.isdisjoint(each.events[0] for each in of_kind(digest, "outlier"))


def test_the_demo_holds_back_its_injections_and_nothing_else(demo):
    assert sorted(event.id for event in demo.quarantined()) == ["L0083", "L0255", "L0437", "L0492", "L0533", "L0581"]
    assert demo.digest().suspect <= 5


def test_the_counts_add_up(digest):
    assert sum(digest.counts.values()) == digest.messages == 584
    assert sum(group.messages for group in digest.residuals) == digest.counts["residual"]


def test_every_quote_is_what_its_event_says_and_is_marked_untrusted(demo, digest):
    def letters(text):
        return "".join(filter(str.isalpha, text))

    texts = {event.id: event.text for event in demo.events() if "<" not in event.text}
    quotes = [quote for item in (*digest.exceptions, *digest.concepts, *digest.residuals) for quote in item.quotes]
    assert len(quotes) > 50
    assert all(quote.untrusted for quote in quotes)
    assert [q for q in quotes if q.event in texts and letters(q.text) not in letters(texts[q.event])] == []


def test_a_range_does_not_look_ahead(demo):
    before = demo.digest("2026-03-16", "2026-03-23")
    assert not any(each.alert for each in before.exceptions)
    assert all(before.since <= quote.time < before.until for each in before.concepts for quote in each.quotes)
    assert demo.digest(until="2026-03-16").messages + before.messages + demo.digest("2026-03-23").messages == 584


def test_a_new_problem_is_an_alert_with_its_onset_numbers_and_segment(box):
    crashes = days(13, 14, CRASH, 10, version="2.0")
    feed(box, usual(1, 14) + crashes)
    (item,) = of_kind(box.digest(), "new", "spike", "drop")
    assert (item.kind, item.alert, set(item.events)) == ("new", True, {row["id"] for row in crashes})
    assert item.why == (
        "20 of 60 messages since 13 Mar 2026: 33%, and none before. "
        "20 of 20 are on version 2.0, which is 33% of messages then."
    )


def test_praise_and_blame_of_the_whole_app_are_no_dispute_about_what_is_named_beside_them(box):
    feed(box, messages(["Great app from Acme Corp", "Terrible app from Acme Corp"], count=20))
    feed(box, messages(["I love the new sidebar", "I hate the new sidebar"], "b", 20))
    assert [each.title for each in of_kind(box.digest(), "dissent")] == ["Sidebar"]


@pytest.mark.parametrize(("aside", "rises"), [("I am on the Aurora build", 0), ("The Aurora build freezes", 1)])
def test_what_many_start_to_mention_but_few_open_with_is_a_rise_only_if_it_is_a_complaint(box, aside, rises):
    mentions = [row | {"text": f"{row['text']}. {aside}."} for row in days(11, 14, LOGIN + BILLING + DARK_MODE, 15)]
    feed(box, usual(1, 10) + mentions + days(11, 14, [aside], 3))
    assert concept_about(box, "aurora").support == 72
    assert len(of_kind(box.digest(), "new", "spike")) == rises


def test_a_busy_day_is_no_rise(box):
    feed(box, usual(1, 13) + usual(14, 14, volume=8))
    assert of_kind(box.digest(), "new", "spike", "drop") == []


def test_one_author_cannot_make_a_rise(box):
    feed(box, usual(1, 14) + days(13, 14, LOGIN[1:], 60, author="eve"))
    assert of_kind(box.digest(), "new", "spike") == []


def test_a_problem_that_is_over_is_shown_with_its_end_and_is_no_alert(box):
    feed(box, usual(1, 14) + days(7, 8, CRASH, 10))
    (item,) = of_kind(box.digest(), "new", "spike")
    assert (item.alert, item.onset.day, item.ended.day) == (False, 7, 9)


def test_a_problem_that_stops_is_fading_and_is_no_alert(box):
    feed(box, usual(1, 14) + days(1, 7, CRASH, 10))
    (item,) = of_kind(box.digest(), "new", "spike", "drop")
    assert (item.kind, item.alert, item.concepts) == ("drop", False, (concept_about(box, "crash").id,))


def test_with_no_times_and_no_authors_it_says_so_and_still_shows_the_themes(box):
    feed(box, [{"text": text} for text in LOGIN])
    digest = box.digest()
    assert [theme.messages for theme in digest.themes] == [5]
    assert [note.split(",")[0] for note in digest.notes] == [
        "No message has a time",
        "No authors are named: these are counts of messages",
    ]
