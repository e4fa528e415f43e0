"""Acknowledging, marks and watched phrases."""

import pytest

from tests.support import CRASH, LOGIN, concept_about, days, feed, messages, of_kind, usual


@pytest.fixture
def alert(box):
    feed(box, usual(1, 12) + days(11, 12, CRASH, 5))
    (item,) = of_kind(box.digest(), "new", "spike")
    return item


def test_an_acknowledged_alert_stays_quiet_while_it_holds_and_returns_when_it_grows(box, alert):
    box.acknowledge(alert.ref, by="dana")
    feed(box, usual(13, 13) + days(13, 13, CRASH, 5))
    digest = box.digest()
    assert of_kind(digest, "new", "spike") == []
    assert [(each.ref, each.state, each.alert) for each in digest.quiet] == [(alert.ref, "acknowledged", False)]

    feed(box, usual(14, 14) + days(14, 14, CRASH, 40))
    (back,) = of_kind(box.digest(), "new", "spike")
    assert back.alert and "It was acknowledged, and has grown again" in back.why


def test_a_muted_item_is_not_named_until_it_is_unmuted_and_both_are_logged(cli, box, alert):
    assert "crash" in cli("mute", alert.ref, "--by", "dana", "--note", "known").out.lower()
    printed = cli("digest").out
    assert "ACT NOW" not in printed and "1 ignored item." in printed
    cli("unmute", alert.ref)
    assert "ACT NOW" in cli("digest").out
    assert {(each.actor, each.cause) for each in box.log(people=True)} >= {("dana", "mute"), ("operator", "unmute")}
    assert box.verify().ok


def test_compare_shows_the_fall_and_who_is_still_affected(cli, any_box):
    stragglers = days(8, 14, CRASH[:4], 1, version="0.9")
    feed(any_box, usual(1, 14) + days(1, 7, CRASH, 10, version="1.0") + stragglers)
    any_box.mark("1.1", "2026-03-08")
    found = any_box.compare()
    crash, *others = found.concepts
    assert (crash.id, crash.outcome, crash.before, crash.after) == (concept_about(any_box, "crash").id, "fell", 70, 7)
    assert (found.before, found.after, crash.share_after) == (210, 147, round(7 / 147, 5))
    assert [(each.segment, each.voices) for each in crash.still_affected] == [("version 0.9", 7)]
    assert others and {each.outcome for each in others} == {"unclear"}
    assert [each.name for each in any_box.digest().marks] == ["1.1"]


def test_an_outage_after_a_mark_does_not_pass_for_a_fix_of_the_rest(cli, box):
    feed(box, usual(1, 14) + days(8, 14, CRASH, 50))
    printed = cli("compare", "2026-03-08").out
    assert "ROSE" in printed and "FELL" not in printed


def test_a_watched_phrase_is_counted_in_all_its_forms_and_as_text(cli, box):
    texts = ["Battery drain is bad", "It eats BATTERIES", "The batteryless remote is fine", "c++ (beta) is broken"]
    feed(box, messages(LOGIN + texts))
    cli("watch", "Battery")
    cli("watch", "c++ (beta)")
    assert {each.phrase: each.messages for each in box.digest().watches} == {"battery": 2, "c++ (beta)": 1}
    assert "battery: 2 messages: 22%" in cli("digest").out
    cli("watch", "battery", "--remove")
    assert box.watches() == ["c++ (beta)"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ack", "c99"], ["no exception", "same range"]),
        (["unmute", "c1"], ["not muted"]),
        (["compare"], ["no such mark", "rifflebox mark"]),
        (["compare", "2020-01-01"], ["No message is dated", "before"]),
        (["compare", "2026-03-02", "c99"], ["no live c99"]),
        (["mark", "1.1", "--at", "soon"], ["'soon' as a time for --at."]),
        (["mark", "1.1", "--remove"], ["no mark"]),
        (["watch", " "], ["1 to 120"]),
        (["digest", "--last", "week"], ["7d"]),
        (["digest", "--last", "7d", "--since", "2026-03-01"], ["either"]),
    ],
)
def test_a_mistake_gets_one_line(cli, box, arguments, words):
    feed(box, usual(1, 2))
    assert cli(*arguments).is_one_line_error(*words)


def test_a_fix_that_did_nothing_is_judged_from_the_onset_and_a_phrase_can_be_compared(box):
    feed(box, usual(1, 14) + days(9, 14, CRASH, 10))
    for each in box.compare("2026-03-12", [concept_about(box, "crash").id, "receipt"]).concepts:
        assert (each.outcome, each.onset.day, each.share_before, each.share_after) == ("unclear", 9, 0.33333, 0.33333)


def test_an_acknowledged_outage_returns_when_it_is_many_times_as_large(box):
    feed(box, usual(1, 10) + days(11, 11, CRASH, 10))
    box.acknowledge(box.digest().exceptions[0].ref)
    feed(box, days(12, 12, CRASH, 45))
    assert "55 messages, against 10 then" in box.digest().exceptions[0].why
