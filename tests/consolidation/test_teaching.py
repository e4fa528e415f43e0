"""Defining a concept, correcting one, and auditing its count."""

from pathlib import Path

import pytest

from rifflebox import Rifflebox
from rifflebox.schemas import InputError, NotFoundError
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, SUSPECT, copy_of, feed, messages

PARCEL, LATE = "My parcel arrived a week late", "The delivery of my parcel was late"
RESET = "The password reset e-mail never arrives"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    rows = (
        messages(LOGIN, "l", 10) + messages(BILLING, "bill", 10) + messages(DARK_MODE, "d", 30) + messages(CRASH, "cam")
    )
    with Rifflebox(folder := tmp_path_factory.mktemp("teaching")) as box:
        feed(box, rows + messages([PARCEL], "parcel") + messages([RESET], "reset") + messages(["Thanks", SUSPECT], "x"))
    return folder


@pytest.fixture
def box(built, store):
    with copy_of(built, store) as opened:
        yield opened
        assert opened.verify().problems == ()


def concept_of(box, event):
    return next(iter(box.show(event).event.concepts), None)


def held_by(box, concept):
    return {each.id for each in box.events() if concept in each.concepts}


def ids(prefix, count):
    return {f"{prefix}{n}" for n in range(count)}


def state(box):
    concepts = {each.id: (each.messages, each.pinned) for each in box.concepts() if each.messages}
    themes = {each.id: (each.label, each.messages, each.other) for each in box.themes()}
    return concepts, themes, {each.id: (each.concepts, each.themes) for each in box.events()}


def test_a_definition_fills_from_the_history_and_takes_what_comes_later(box):
    found = box.define("Parcels arrive late", examples=["My parcel came late"], theme="Delivery")
    assert (found.messages, [each.quote.event for each in found.matches]) == (1, ["parcel0"])
    assert box.show(found.theme).label == "Delivery"
    assert found.borderline and not any(each.is_counted for each in found.borderline)
    feed(box, messages([LATE, *LOGIN], "late"))
    assert held_by(box, found.id) == {"parcel0", "late0"}
    again = box.define("parcels arrive late", examples=["My parcel came late"], theme="Delivery")
    assert (again.id, again.change) == (found.id, None)


@pytest.mark.parametrize("theme", [None, "Access"])
def test_a_definition_is_undone_whole_with_what_it_was_taught(box, theme):
    before, login = state(box), concept_of(box, "l0")
    found = box.define("Login fails", examples=["I cannot log in"], theme=theme)
    assert held_by(box, found.id) >= ids("l", 10) and box.show(login).concept.id == found.id
    box.teach(found.id, right=["cam0"])
    box.undo(found.change.id)
    assert state(box) == before


def test_a_definition_takes_nothing_that_a_person_placed_or_pinned(box):
    box.pin(billing := concept_of(box, "bill0"))
    assert box.define("Charged twice", examples=BILLING[:2]).messages == 0
    box.move("parcel0", login := concept_of(box, "l0"))
    assert box.define("Parcels arrive late", examples=[PARCEL]).messages == 0
    assert (concept_of(box, "bill0"), concept_of(box, "parcel0")) == (billing, login)
    successor = box.define("Cannot log in", examples=LOGIN[:2]).id
    assert box.show(login).concept.id == concept_of(box, "parcel0") == successor


def test_a_definition_does_not_take_its_denial(box):
    feed(box, messages(["Login works fine on my phone", "The login never fails on my phone"], "fine"))
    assert held_by(box, box.define("Login fails", examples=LOGIN[:2]).id).isdisjoint(ids("fine", 2))


def test_marks_move_their_look_alikes_and_are_undone_latest_first(box):
    feed(box, messages([RESET], "copy"))
    key = box.define("Login fails", examples=["I cannot log in"]).id
    before = held_by(box, key)
    first = box.teach(key, right=["reset0"])
    assert held_by(box, key) >= {"reset0", "copy0"} and first.messages == len(held_by(box, key))
    second = box.teach(key, right=["l0"], wrong=["l1"])
    assert held_by(box, key) & {"l0", "l5", "l1", "l6"} == {"l0", "l5"}
    assert not {"l0", "l1", "reset0"} & {each.quote.event for each in (*second.matches, *second.borderline)}
    feed(box, messages(LOGIN[:2], "late"))
    assert held_by(box, key) & ids("late", 2) == {"late0"}
    with pytest.raises(InputError, match=f"changed again by {second.change.id}"):
        box.undo(first.change.id)
    box.undo(second.change.id), box.undo(first.change.id)
    assert held_by(box, key) - ids("late", 2) == before


def test_marks_that_empty_a_concept_can_be_undone(box):
    before = state(box)
    found = box.teach(concept_of(box, "cam0"), wrong=ids("cam", 5))
    assert (found.messages, found.matches) == (0, ())
    box.undo(found.change.id)
    assert state(box) == before


def test_look_alikes_follow_a_move_now_and_later_until_it_is_undone(box):
    login, billing = concept_of(box, "l0"), concept_of(box, "bill0")
    moved = box.move("l1", billing)
    feed(box, messages([LOGIN[1], "The login never fails on my phone"], "late"))
    box.maintain(), box.apply()
    assert held_by(box, billing) >= {"l1", "l6", "late0"}
    assert [each.rule for each in box.show("late1").spans] == ["denies"]
    box.undo(moved.id)
    feed(box, messages(LOGIN[1:2], "last"))
    assert held_by(box, billing) == ids("bill", 10) and held_by(box, login) >= ids("l", 10) | {"late0", "last0"}


def test_a_message_that_was_withdrawn_teaches_nothing(box):
    box.move("parcel0", billing := concept_of(box, "bill0"))
    box.rollback(author="parcel-author-0")
    feed(box, messages([PARCEL], "late"))
    assert held_by(box, billing) == ids("bill", 10)


def test_a_move_between_two_concepts_bars_nothing_once_they_are_merged(box):
    box.move("parcel0", login := concept_of(box, "l0"))
    box.move("parcel0", billing := concept_of(box, "bill0"))
    box.merge(login, billing)
    feed(box, messages([PARCEL], "late"))
    assert concept_of(box, "late0") == billing


def test_an_audit_keeps_its_sample_changes_no_count_and_estimates_as_by_hand(box):
    key, before = concept_of(box, "d0"), state(box)
    drawn = box.audit(key, size=10)
    inside, outside = ([it.quote.ref for it in drawn.cases if it.is_counted == side] for side in (True, False))
    assert (drawn.messages, len(inside), len(outside), drawn.estimate) == (30, 10, 5, None)
    assert (
        drawn.near_misses == sum(each.status == "attached" or each.reason == "unmatched" for each in box.events()) - 30
    )

    # 8 of 10, drawn from 30: z² = 1.96² * 20/29 = 2.649, so Wilson's interval is 0.7372 ± 0.1936.
    found = box.audit(key, right=inside[:8], wrong=inside[8:], size=10).estimate
    assert (found.precision, found.precision_range) == (0.8, (0.544, 0.931))
    assert (found.messages, found.messages_range) == (24, (16, 28))

    done = box.audit(key, right=outside[:1], wrong=outside[1:], size=10)
    assert [each.quote.ref for each in done.cases] == inside + outside
    assert done.estimate.messages == round(24 + done.near_misses / 5)
    assert state(box) == before
    feed(box, messages(DARK_MODE, "late"))
    assert held_by(box, key) == ids("d", 30) | ids("late", 5)


def test_an_audit_of_every_message_has_no_range(box):
    found = box.audit(concept_of(box, "cam0"), right=ids("cam", 4), wrong=["cam4"]).estimate
    assert (found.precision_range, found.messages_range) == ((0.8, 0.8), (4, 4))


def test_a_taxonomy_files_its_concepts_under_its_themes(box):
    before = state(box)
    Path("taxonomy.csv").write_text(
        "name,examples,Theme\nCannot sign in,Login fails,Account\nDouble charges,I was billed twice,account\n"
    )
    made = box.import_concepts("taxonomy.csv")
    (theme,) = (each for each in box.themes() if each.label.lower() == "account")
    assert {each.label: each.messages for each in theme.concepts} == {"Cannot sign in": 10, "Double charges": 10}
    assert box.import_concepts("taxonomy.csv") == []
    for each in reversed(made):
        box.undo(each.id)
    assert state(box) == before


def test_what_cannot_be_done_says_why_and_changes_nothing(box):
    key, commits = concept_of(box, "l0"), box.log()
    Path("taxonomy.csv").write_text(f"name,theme\nFine,\nLong,{'x' * 121}\n")
    for words, act in [
        ("1 to 120", lambda: box.define(" ")),
        ("theme's title", lambda: box.define("Late", theme="t1")),
        ("limit is 100 examples", lambda: box.define("Late", examples=["late"] * 101)),
        ("row 3.*`theme`", lambda: box.import_concepts("taxonomy.csv")),
        ("both right and wrong", lambda: box.teach(key, right=["l0"], wrong=["l0"])),
        ("has no message 'nobody'", lambda: box.teach(key, right=["nobody"])),
        ("no topic", lambda: box.teach(key, right=["bill0", "x0"])),
        ("has no c99", lambda: box.audit("c99")),
        ("from 1 to 200", lambda: box.audit(key, size=0)),
        (f"already in {key}", lambda: box.move("l0", key)),
        (f"not in {key}", lambda: box.move("bill0", None, out_of=key)),
    ]:
        with pytest.raises((InputError, NotFoundError), match=words):
            act()
    assert box.log() == commits
