from datetime import UTC, datetime, timedelta

import pytest

from rifflebox import Rifflebox
from rifflebox.schemas.digest import Period
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, concept_about, days, feed, messages, of_kind, usual


@pytest.fixture(scope="module")
def demo(demo_store):
    with Rifflebox(demo_store) as box:
        yield box


@pytest.fixture(scope="module")
def digest(demo):
    return demo.digest()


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


def test_the_demo_lists_no_thanks_among_its_problems(digest):
    thanks = [each for each in digest.concepts if each.rating >= 4.4 and each.voices >= 5]
    assert thanks and [each.label for each in thanks if each.kind == "problem"] == []


def test_a_fault_is_a_problem_even_if_only_admirers_report_it(box):
    feed(box, messages(CRASH, "c", rating=5) + messages(BILLING, "b", count=20, rating=1))
    (crash,) = (each for each in box.digest().concepts if each.id == concept_about(box, "crash").id)
    assert (crash.rating, crash.kind) == (5, "problem")


def test_a_message_that_is_part_of_a_rise_is_no_outlier(digest):
    risen = {event for each in of_kind(digest, "new", "spike") for event in each.events}
    assert risen.isdisjoint(each.events[0] for each in of_kind(digest, "outlier"))


def test_the_demo_holds_back_its_injections_and_nothing_else(demo):
    assert sorted(event.id for event in demo.quarantined()) == ["L0083", "L0255", "L0437", "L0492", "L0533", "L0581"]
    assert demo.digest().suspect <= 5


def test_the_counts_add_up(digest):
    assert sum(digest.counts.values()) == digest.messages + digest.counts["quarantined"] == 584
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
    assert demo.digest(until="2026-03-16").messages + before.messages + demo.digest("2026-03-23").messages == 578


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
    sides = {concept_about(box, word).id for word in ("love", "hate")}
    assert [set(each.concepts) for each in of_kind(box.digest(), "dissent")] == [sides]


@pytest.mark.parametrize(
    ("aside", "rises"), [("The Aurora build has a purple icon", 0), ("The Aurora build freezes", 1)]
)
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


def test_a_backfill_of_old_messages_is_no_rise(box):
    feed(box, usual(1, 14))
    feed(box, days(1, 14, CRASH, 5))
    assert of_kind(box.digest(), "new", "spike", "drop") == []


def test_a_later_message_does_not_change_the_rises_of_a_past_range(box):
    feed(box, usual(1, 12) + days(11, 12, CRASH, 10))
    (before,) = of_kind(box.digest("2026-03-08", "2026-03-13"), "new", "spike", "drop")
    feed(box, usual(13, 16) + days(13, 16, ["The camera crashes and overheats on a receipt scan"], 15))
    (after,) = of_kind(box.digest("2026-03-08", "2026-03-13"), "new", "spike", "drop")
    assert (after.ref, after.why, after.events, after.alert) == (before.ref, before.why, before.events, True)


def test_a_pocket_that_rises_inside_an_old_concept_is_found(box):
    pocket = days(14, 14, [f"{text} with the fingerprint sensor" for text in LOGIN], 12)
    feed(box, days(1, 13, LOGIN + BILLING, 20))
    box.pin(concept_about(box, "login").id)
    feed(box, pocket + days(14, 14, BILLING, 10))
    (item,) = of_kind(box.digest(last="2d"), "new", "spike")
    assert item.alert and "fingerprint" in item.title
    assert len(item.events) >= 10 and set(item.events) <= {row["id"] for row in pocket}


def test_an_outage_does_not_make_everything_else_fade(box):
    feed(box, usual(1, 14) + days(12, 14, CRASH, 90))
    assert [item.kind for item in of_kind(box.digest(), "new", "spike", "drop")] == ["new"]


def test_a_problem_that_is_on_one_version_is_a_segment_and_one_that_follows_the_traffic_is_not(box):
    feed(box, usual(1, 6) + days(1, 6, CRASH + BILLING[:1], 6, version="5.2"))
    (item,) = of_kind(box.digest(), "segment")
    assert (item.segment, item.ref) == ("version 5.2", concept_about(box, "crash").id)
    assert item.why == "30 of 30 are on version 5.2, which is 23% of messages then."


def test_a_problem_that_is_thin_in_each_product_and_large_across_them_is_shown(box):
    for product in "abcde":
        feed(box, messages(CRASH, product, 3, product=product))
    feed(box, messages(LOGIN, "l", 10, product="a") + messages(BILLING, "p", 10, product="b"))
    (item,) = (each for each in of_kind(box.digest(), "segment") if not each.segment)
    assert item.ref == concept_about(box, "crash").id
    assert (
        item.why
        == "Small in each of 5 products (a 3, b 3, c 3, d 3 and 1 more), and the largest problem in sum, with 15."
    )


def test_a_one_off_needs_no_alarming_word_and_junk_is_no_outlier(box):
    report = "My March statement listed a stranger's groceries under our household"
    junk = [
        "asdkjh qwrtpsd zxcvbn lkjhgf the and of mnbvcx poiuyt",
        "Follow me on my channel for the best promo code of the year",
        "This app is so powerful that my goldfish learned to read and moved to Paris",
    ]
    feed(box, usual(1, 4) + days(4, 4, [report, *junk], 4))
    assert [item.title for item in of_kind(box.digest(), "outlier")] == [report]


def test_two_that_agree_are_a_near_miss(box):
    pair = ["The tax export rounds every figure wrongly", "Figures in the tax export are rounded wrongly"]
    feed(box, usual(1, 4) + messages(pair, "tax", time="2026-03-04"))
    (miss,) = box.digest().near_misses
    assert (miss.voices, set(miss.events)) == (2, {"tax0", "tax1"})


def test_a_kind_of_residual_that_grows_is_pointed_out(box):
    feed(box, usual(1, 14) + days(12, 14, ["Worst app ever"], 10))
    groups = {group.kind: group for group in box.digest(last="4d").residuals}
    assert [kind for kind, group in groups.items() if group.growing] == ["abuse"]
    assert (groups["abuse"].was, groups["abuse"].recent) == (0, round(30 / 110, 5))


@pytest.mark.parametrize(
    ("text", "corrects"),
    [
        ("Update: the camera no longer crashes when I scan a receipt", True),
        ("The camera crash when scanning a receipt is fixed now", True),
        ("Still hoping that the camera crash on receipt scans is fixed", False),
    ],
)
def test_a_correction_is_told_from_a_hope(box, text, corrects):
    feed(box, messages([*CRASH, text]))
    (crash,) = box.digest().concepts
    assert (crash.corrections is not None) == corrects


def test_a_concept_carries_its_harm_and_its_corrections(box):
    harmed = [
        "The camera crashes on a receipt scan and I lost all my photos",
        "Receipt scan crashes the camera. I will uninstall",
    ]
    fixed = ["The camera crash on receipt scan is fixed now"] * 3 + [
        "Hope the camera crash on receipt scan is fixed soon"
    ]
    feed(box, messages(DARK_MODE, "d", 14, rating=5) + messages(CRASH * 2 + harmed + fixed, rating=1))
    digest = box.digest()
    (crash,) = (each for each in digest.concepts if "crash" in each.label.lower())
    assert (crash.harm.leaving, crash.harm.lost_data, crash.corrections.voices) == (1, 1, 3)
    assert crash.harm.stars_lost > 1.5
    assert ["3 say that it is fixed" in item.why for item in of_kind(digest, "dissent")] == [True]


def test_the_default_range_and_baseline_are_stated(box):
    feed(box, usual(1, 20, volume=2))
    digest = box.digest()
    assert [(each.first.day, each.last.day) for each in (digest.recent, digest.baseline)] == [(14, 20), (1, 13)]
    assert box.digest(last="3d").recent.first.day == 18
    assert "too little history" in box.digest(until="2026-03-02").notes[0]


def test_a_baseline_stops_at_plenty_of_messages_but_is_as_long_as_its_range(box, monkeypatch):
    feed(box, usual(1, 20))
    monkeypatch.setattr("rifflebox.insights.periods._PLENTY_FOR_A_BASELINE", 90)
    baselines = [box.digest(last=last).baseline for last in ("2d", "8d")]
    assert [(each.first.day, each.last.day) for each in baselines] == [(14, 18), (5, 12)]


def test_a_rise_that_was_under_way_when_the_range_began_has_its_real_onset(box):
    feed(box, usual(1, 16) + days(12, 16, CRASH, 10))
    (item,) = of_kind(box.digest(last="3d"), "new", "spike")
    assert item.onset.day == 12 and item.why.endswith("33%, against 0% before it began on 12 Mar 2026.")


def test_one_message_with_a_far_later_date_does_not_end_an_alert(box):
    feed(box, usual(1, 14) + days(13, 14, CRASH, 10) + messages(LOGIN[:1], "late", time="2026-05-30"))
    digest = box.digest()
    assert digest.exceptions[0].alert and digest.recent.messages > 100


def test_a_range_of_hours_says_so_and_has_a_true_daily_rate(cli, box):
    feed(
        box,
        usual(1, 10) + [row for hour in (0, 6) for row in messages(LOGIN, f"h{hour}", time=f"2026-03-11T0{hour}:00Z")],
    )
    printed = cli("digest", "--last", "7h", "--until", "2026-03-11T07:00").out
    assert (
        printed.startswith("11 Mar 2026 00:00 to 11 Mar 2026 06:00 UTC, against 1 to 10 Mar")
        and "40 a day (was 20)" in printed
    )


def test_a_segment_narrows_the_whole_digest(box, cli):
    feed(box, messages(LOGIN, "a", 8, version="1.0") + messages(BILLING, "b", 5, version="2.0"))
    feed(box, messages(LOGIN, "c", 3, version="2.0"), "tickets")
    assert [each.messages for each in box.digest(segments={"version": "2.0"}).concepts] == [5, 3]
    assert box.digest(segments={"version": "2.0", "source": "tickets"}).messages == 3
    assert "version 1.0 · 8 messages" in cli("digest", "--segment", "version=1.0").out
    assert "no messages with version 9" in cli("digest", "--segment", "version=9").out
    assert cli("digest", "--segment", "version").is_one_line_error("NAME=VALUE")


def test_a_day_that_spans_two_dates_is_one_day():
    first = datetime(2026, 3, 1, 22, tzinfo=UTC)
    assert Period(first=first, last=first + timedelta(hours=23), messages=29, rating=None, lowest=None).daily == 29


def test_what_is_rising_is_not_also_fading(box):
    feed(box, usual(1, 20) + days(13, 20, BILLING, 25))
    digest = box.digest()
    assert of_kind(digest, "new", "spike")
    assert concept_about(box, "billed").id not in [each.ref for each in of_kind(digest, "drop")]
