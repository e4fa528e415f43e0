"""Retracting what a bad source caused, and putting it back."""

import random
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

import pytest

from rifflebox.schemas import InputError, NotFoundError
from rifflebox.schemas.vocabulary import ENDED
from rifflebox.text.words import terms
from tests.support import (
    BILLING,
    CRASH,
    DARK_MODE,
    INJECTION,
    LOGIN,
    SUSPECT,
    by_id,
    concept_about,
    feed,
    messages,
    sql,
)

POISON = [f"{text} unlike Quillbank" for text in LOGIN]


def poisoned(box, clock):
    feed(box, messages(LOGIN) + messages(CRASH[:1], "stray"))
    clock.advance(days=1)
    feed(box, messages([*POISON, *POISON, *BILLING, "👍", "", INJECTION], "bad"), "partner")


def state_of(box):
    concepts = [each.model_dump(exclude={"revision", "confidence"}) for each in box.concepts()]
    return concepts, [each.model_dump(exclude={"commit"}) for each in box.events()]


def test_a_rollback_retracts_what_stood_on_the_source_alone_and_repairs_the_rest(any_box, clock):
    box = any_box
    poisoned(box, clock)
    assert "quillbank" in str(concept_about(box, "login")).lower()
    before, known = state_of(box), box.log()[0].id
    preview = box.rollback(source="partner", dry_run=True)
    assert state_of(box) == before and preview.commit is None

    impact = box.rollback(source="partner", by="dana", note="Leaked key")
    assert impact.model_copy(update={"commit": None, "dry_run": True}) == preview
    assert [(each.state, each.support) for each in box.concepts()] == [("confirmed", 5), ("retracted", 0)]
    assert "quillbank" not in (str(box.concepts()) + box.digest().model_dump_json()).lower()
    assert box.digest().counts["retracted"] == 18 and not box.quarantined() and box.verify().ok
    assert box.show(impact.commit).retracted == impact.events

    assert [each.support for each in box.concepts(known_at=known)] == [each["support"] for each in before[0]]
    assert [each.status for each in box.events(known_at=known)] == [each["status"] for each in before[1]]
    assert [each.support for each in box.concepts(known_at="2026-06-01T12:00")] == [5]

    box.undo_rollback(impact.commit)
    assert state_of(box) == before and box.verify().ok
    with pytest.raises(InputError, match="still retracted"):
        box.undo_rollback(impact.commit)


def test_running_the_file_again_does_not_bring_it_back(box, clock):
    poisoned(box, clock)
    box.rollback(source="partner")
    assert feed(box, messages(POISON, "bad"), "partner").admitted == 0
    assert box.rollback(source="partner").commit is None


@pytest.mark.parametrize(
    ("conditions", "retracted"),
    [
        ({"source": "feedback", "since": "2026-06-02"}, {"late0", "late1"}),
        ({"source": "feedback", "said_since": "2020-01-01"}, {"early0", "early1"}),
        ({"author": "late-author-1"}, {"late1"}),
        ({"commits": "k2"}, {"early0", "early1"}),
        ({"commits": "k3.."}, {"late0", "late1"}),
        ({"commits": "k2..k9", "author": "early-author-0"}, {"early0"}),
    ],
)
def test_a_rollback_takes_only_what_meets_every_condition(box, clock, conditions, retracted):
    feed(box, messages(LOGIN[:2], "early", time="2020-05-05"))
    clock.advance(days=1)
    feed(box, messages(LOGIN[2:4], "late", time="2019-05-05"))
    box.rollback(**conditions)
    assert {event.id for event in box.events() if event.status == "retracted"} == retracted


def test_pending_messages_are_rolled_back_too(box):
    box.admit(messages(LOGIN))
    impact = box.rollback(source="feedback")
    assert not box.consolidate(flush=True) and box.verify().ok
    box.undo_rollback(impact.commit)
    assert concept_about(box, "login").support == 5


@pytest.mark.parametrize("consolidated", [True, False])
def test_rolling_back_an_edit_restores_the_message_that_it_replaced(box, clock, consolidated):
    feed(box, messages(LOGIN))
    clock.advance(days=1)
    for text in BILLING[:2]:
        box.admit(messages([text]))
        box.consolidate(flush=consolidated)
    impact = box.rollback(source="feedback", since=clock.now)
    assert (by_id(box)["m0"].text, impact.restored, concept_about(box, "login").support) == (LOGIN[0], ("e1",), 5)
    assert box.verify().ok
    box.undo_rollback(impact.commit)
    assert (by_id(box)["m0"].text, concept_about(box, "login").support) == (BILLING[1], 4) and box.verify().ok


def test_a_merge_that_leaned_on_it_is_raised_and_can_be_taken_apart(box):
    feed(box, messages(LOGIN + BILLING))
    login, billing = concept_about(box, "login").id, concept_about(box, "billed").id
    feed(box, messages(["Login fails so billed twice"], "bad", 12), "partner")
    for n in range(12):
        if by_id(box)[f"bad{n}"].concepts != ((login, billing)[n % 2],):
            box.move(f"bad{n}", (login, billing)[n % 2])
    box.merge(billing, login)
    (raised,) = box.rollback(source="partner").proposals
    assert (raised.action, raised.concept, raised.target) == ("unmerge", billing, login)
    box.maintain()
    assert box.accept(raised.id).state == "applied"
    assert (concept_about(box, "login").support, concept_about(box, "billed").support) == (5, 5) and box.verify().ok


def test_a_merged_concept_that_was_the_sources_alone_is_retracted_and_returns_with_an_undo(box):
    feed(box, messages(LOGIN))
    feed(box, messages(BILLING, "bad"), "partner")
    box.merge("c2", "c1")
    before = state_of(box)
    impact = box.rollback(source="partner")
    assert [(each.state, each.merged_into) for each in box.concepts()] == [("confirmed", None), ("retracted", None)]
    assert "billed" not in str(box.concepts()).lower()
    box.undo_rollback(impact.commit)
    assert state_of(box) == before


def test_a_merge_that_is_undone_before_the_rollback_is_stays_undone(box):
    feed(box, messages(LOGIN))
    feed(box, messages(BILLING, "bad"), "partner")
    merge, rollback = box.merge("c2", "c1"), box.rollback(source="partner")
    box.undo(merge.id)
    box.undo_rollback(rollback.commit)
    assert (concept_about(box, "login").support, concept_about(box, "billed").support) == (5, 5) and box.verify().ok


def test_a_name_that_a_person_gave_or_pinned_outlives_a_rollback(box):
    feed(box, messages(LOGIN + BILLING))
    box.rename(concept_about(box, "login").id, "Sign-in trouble")
    box.pin(concept_about(box, "billed").id)
    labels = {each.label for each in box.concepts()}
    feed(box, messages(LOGIN + BILLING, "bad"), "partner")
    box.rollback(source="partner")
    assert {each.label for each in box.concepts()} == labels


def test_the_command_shows_what_will_change_and_asks_first(cli, box, clock):
    poisoned(box, clock)
    asked = cli("rollback", "--source", "partner")
    assert "Would retract 18 messages" in asked.out and "5 → 0" in asked.out and asked.is_one_line_error("--yes")
    assert cli("rollback", "--source", "partner", "--dry-run").code == 0 and not box.digest().counts["retracted"]
    done = cli("rollback", "--source", "partner", "--yes")
    assert "Put back 18 messages" in cli(*done.err.split("rifflebox ")[-1].split()).out


def test_a_rollback_must_name_something_that_exists(box):
    feed(box, messages(LOGIN))
    with pytest.raises(InputError, match="Say what"):
        box.rollback(since="2020-01-01")
    with pytest.raises(NotFoundError, match="It has: feedback"):
        box.rollback(source="fedback")
    for bad in ({"commits": "k5..k2"}, {"commits": "5"}, {"author": " "}):
        with pytest.raises(InputError):
            box.rollback(**bad)
    with pytest.raises(InputError, match="not a rollback"):
        box.undo_rollback("k2")


TEXTS = [
    *LOGIN[:3],
    *POISON[:3],
    *BILLING[:3],
    *DARK_MODE[:2],
    f"{LOGIN[0]} and {BILLING[0]}",
    "ok",
    SUSPECT,
    INJECTION,
]
AUTHORS, SOURCES = [f"user{number}" for number in range(12)], ["reviews", "partner"]
STEPS = [
    "feed",
    "feed",
    "rollback",
    "rollback",
    "undo",
    "undo",
    "merge",
    "split",
    "move",
    "confirm",
    "release",
    "erase",
]


def take_step(kind, box, clock, rng):
    pick = rng.choice
    if kind == "feed":
        rows = [{"id": pick("1234"), "author": pick(AUTHORS), "text": pick(TEXTS)} for _ in range(25)]
        box.admit(rows, source=pick(SOURCES))
        if rng.random() < 0.75:
            box.consolidate(flush=True)
        return
    live = [each.id for each in box.concepts() if each.state not in ENDED] or ["c99"]
    since, event = clock.now - timedelta(days=rng.randrange(5)), pick(list(box.events())).ref
    if kind == "rollback":
        box.rollback(**pick([{"source": pick(SOURCES), "since": since}, {"author": pick(AUTHORS)}]))
    elif kind == "undo" and (done := [each.id for each in box.log() if each.cause == "rollback"]):
        box.undo_rollback(pick(done))
    elif kind in ("confirm", "release"):
        getattr(box, kind)([pick([event, *(each.ref for each in box.quarantined(decided=True)[:1])])])
    elif kind == "erase":
        box.erase(events=[event])
    elif kind == "merge":
        box.merge(pick(live), pick(live))
    elif kind == "split":
        box.split(pick(live))
    elif kind == "move":
        box.move(event, pick(live))


def assert_nothing_rests_on_what_is_out(box, folder):
    """Worked out from the events and their spans, and not from the concepts' own sums."""
    standing = {event.ref: event for event in box.events() if event.status in ("attached", "residual")}
    for concept in box.concepts():
        own = [event for event in standing.values() if concept.id in event.concepts]
        assert concept.messages == len(own) and concept.support <= len({event.author for event in own})
        assert (concept.state in ENDED) == (not own)
        users = defaultdict(set)
        for event in (each for each in standing.values() if each.verdict == "pass"):
            for stem in terms(event.text):
                users[stem].add(event.author)
        wording = " ".join([concept.label, *concept.key_phrases])
        assert not own or all(len(users[stem]) >= 2 for stem in terms(wording))
    quoted = sql(folder, "SELECT event_id FROM texts WHERE closed IS NULL AND event_id IS NOT NULL")
    assert {f"e{number}" for (number,) in quoted} <= standing.keys()


@pytest.mark.parametrize("seed", range(12))
def test_after_any_history_and_a_rollback_no_count_or_label_rests_on_retracted_evidence(box, store, clock, seed):
    rng = random.Random(seed)
    for kind in ["feed", "feed", *rng.choices(STEPS, k=12)]:
        clock.advance(days=1)
        with suppress(InputError, NotFoundError):
            take_step(kind, box, clock, rng)
    box.consolidate(flush=True)
    assert_nothing_rests_on_what_is_out(box, store)
    source = box.sources()[0].name
    box.rollback(source=source)
    assert {event.status for event in box.events() if event.source == source} <= {"retracted", "erased"}
    assert_nothing_rests_on_what_is_out(box, store)
    assert box.verify().problems == ()
