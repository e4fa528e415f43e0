"""Residuals, open proposals, titles and states, as a curator leaves them."""

import csv
from contextlib import closing

import pytest

from rifflebox import Rifflebox
from rifflebox.api.demo import example_file
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import reads
from rifflebox.schemas import InputError, Policy
from rifflebox.schemas.base import event_ref, ref_number
from tests.support import BILLING, LOGIN, by_id, concept_about, copy_of, days, feed, grouping, messages

ODD = ["The oven timer rings too quietly", "Please add a barcode scanner for tins", "My herb garden list is gone"]


@pytest.fixture
def ids(box):
    feed(box, messages(LOGIN, "l") + messages(BILLING, "b") + messages(ODD, "odd") + messages(["ok"], "bare"))
    return [concept_about(box, word).id for word in ("login", "billed")]


def example(start, stop):
    with example_file().open(encoding="utf-8") as file:
        return list(csv.DictReader(file))[start:stop]


@pytest.fixture(scope="module")
def unreviewed_store(tmp_path_factory):
    with Rifflebox(folder := tmp_path_factory.mktemp("unreviewed"), policy=Policy(maintenance={"apply": []})) as box:
        feed(box, example(0, 146)), box.maintain()
    return folder


@pytest.fixture
def unreviewed(unreviewed_store, store):
    with copy_of(unreviewed_store, store) as box:
        yield box


def promotions(box):
    """The open ones, the largest first."""
    return sorted((each for each in box.proposals() if each.action == "promote"), key=lambda each: -each.spans)


def titles(box):
    return [each.label for each in box.concepts() if each.messages]


@pytest.mark.parametrize("any_store", ["postgresql"], indirect=True)  # the browser tests do this on SQLite
def test_residuals_join_any_concept_or_make_one_in_a_single_decision_that_can_be_undone(any_box):
    box = any_box
    feed(box, messages(LOGIN, "l") + messages(ODD, "odd"))
    login, before = concept_about(box, "login").id, grouping(box)
    attached = box.attach(login, ["odd0", "odd1"])
    assert [by_id(box)[each].concepts for each in ("odd0", "odd1", "odd2")] == [(login,), (login,), ()]
    box.undo(attached.id)
    made = box.make_concept(["odd0", "odd2"], label="Kitchen and garden")
    box.maintain(), box.apply()
    concept = box.show(made.target).concept
    assert (concept.label, concept.messages, concept.pinned) == ("Kitchen and garden", 2, True)
    box.undo(made.id)
    assert grouping(box) == before and len(list(box.residuals("unmatched"))) == 3 and box.verify().ok


def test_a_choice_that_cannot_be_gathered_is_refused_whole(box, ids, cli):
    head = box.log()[0]
    for arguments, words in [
        (["attach", ids[0]], "Choose from 1 to 500"),
        (["attach", ids[0], "odd0", "b0"], f"is in {ids[1]} already"),
        (["attach", ids[0], "odd0", "bare0"], "has no topic"),
        (["make", "odd0", "odd1"], "Give it a label"),
        (["make", "odd0", "--label", box.show(ids[0]).concept.label.upper()], f"{ids[0]} already has that label"),
        (["unname", ids[0]], "No person has named"),
        (["unarchive", ids[0]], "is not archived"),
    ]:
        assert cli("concepts", *arguments).is_one_line_error(words)
    assert box.log()[0] == head


def test_a_second_proposal_cannot_be_accepted_under_the_name_of_the_first(unreviewed):
    box, (one, other, *_) = unreviewed, promotions(unreviewed)
    box.edit(other.id, label="Trouble")
    made = box.accept(one.id, label="Trouble").target
    for label in (None, "TROUBLE"):
        with pytest.raises(InputError, match=f"{made} already has that label"):
            box.accept(other.id, label=label)
    assert (box.show(other.id).proposal.state, titles(box).count("Trouble")) == ("open", 1)


def test_a_rename_says_which_title_it_replaced_and_its_undo_brings_that_back(demo_store, store):
    with copy_of(demo_store, store) as box:
        concepts, themes = titles(box), [each.label for each in box.themes()]
        for rename, some in ((box.rename, box.concepts()), (box.rename_theme, box.themes()[:2])):
            for each in (each for each in some if each.messages):
                done = rename(each.id, "Another name")
                assert (done.replaced, box.undo(done.id).replaced) == (each.label, None)
        assert (titles(box), [each.label for each in box.themes()]) == (concepts, themes)


@pytest.mark.parametrize("how", ["erase", "rollback", "hold"])
def test_an_undo_brings_back_no_title_whose_message_has_gone(box, store, ids, how):
    def source_of_the_title():
        with closing(Ledger(store, create=False)) as ledger, ledger.read("default") as tx:
            return event_ref(reads.phrases(tx, "label")[ref_number(ids[0])][0].event_id)

    event, renamed = box.show(source_of_the_title()).event, box.rename(ids[0], "Access")
    {
        "erase": lambda: box.erase(events=[event.ref]),
        "rollback": lambda: box.rollback(author=event.author),
        "hold": lambda: box.confirm([event.ref]),
    }[how]()
    box.undo(renamed.id)
    assert box.show(source_of_the_title()).event.status == "attached"


def test_a_title_that_comes_back_after_another_took_it_gets_its_id(box, ids):
    box.rename(ids[0], "Access")
    second = box.rename(ids[0], "Sign-in")
    box.rename(ids[1], "Access")
    box.undo(second.id)
    assert titles(box) == [f"Access ({ids[0]})", "Access"]
    merged = box.merge(ids[1], ids[0], label="Access")
    box.undo(merged.id)
    assert titles(box) == [f"Access ({ids[0]})", "Access"]


def test_a_concept_that_a_rollback_ended_does_not_return_with_a_title_that_is_taken(box):
    feed(box, messages(LOGIN, "l"), "shop"), feed(box, messages(BILLING, "b"))
    login, billing = (concept_about(box, word) for word in ("login", "billed"))
    rollback = box.rollback(source="shop")
    box.rename(billing.id, login.label)
    box.undo(rollback.commit)
    assert len(set(titles(box))) == 2 and box.show(billing.id).concept.label == login.label


def test_an_open_proposal_shrinks_with_what_is_left_of_it_and_then_closes(unreviewed):
    box, (large, other, *_) = unreviewed, promotions(unreviewed)
    home, (first, *rest) = box.accept(other.id).target, {each.ref for each in box.show(large.id).evidence}
    box.confirm([first])
    now = box.show(large.id)
    assert large.spans > now.proposal.spans == len(now.evidence) and now.proposal.state == "open"
    box.attach(home, rest)
    assert box.show(large.id).proposal.state == "outdated" and box.verify().ok


def test_a_rejected_proposal_shows_its_topic_and_is_reopened_for_a_person_alone(unreviewed, cli):
    box, (large, *_) = unreviewed, promotions(unreviewed)
    said = box.reject(large.id).example.text
    assert said in [each.text for each in box.show(large.id).evidence]
    assert said[:20] in " ".join(cli("proposals", "list", "--state", "rejected").out.split())
    box.set_policy(Policy())
    assert box.reopen(large.id).state == "open" and large.id not in [each.id for each in box.apply()]
    assert box.accept(large.id).state == "applied"


def test_a_group_that_has_grown_takes_the_place_of_its_earlier_proposal(unreviewed):
    feed(box := unreviewed, example(146, 260)), box.maintain()
    waiting = promotions(box)
    groups = [{(it.ref, it.start) for it in box.show(each.id, limit=None).evidence} for each in waiting]
    assert box.proposals("outdated") and [len(each) for each in groups] == [each.spans for each in waiting]
    assert not any(2 * len(a & b) >= min(len(a), len(b)) for at, a in enumerate(groups) for b in groups[:at])


def test_an_archived_concept_stays_so_until_a_person_or_a_new_message_brings_it_back(box):
    feed(box, days(1, 2, LOGIN, 5) + days(1, 2, BILLING, 5))
    login = concept_about(box, "login").id

    def state():
        return box.show(login).concept.state

    box.archive(login), box.maintain(), box.apply()
    assert (state(), box.show(login).concept.messages) == ("archived", 10)
    box.unarchive(login)
    assert state() == "confirmed"
    box.archive(login)
    feed(box, days(3, 3, LOGIN, 1))
    assert state() == "confirmed" and box.verify().ok


def test_a_new_policy_gives_every_concept_its_state_in_its_own_commit(box):
    feed(box, days(1, 1, LOGIN, 21) + days(28, 28, BILLING, 5))

    def states(**policy):
        commit = box.set_policy(Policy(**policy))
        assert commit == box.log()[0]
        return [each.state for each in box.concepts(known_at=commit.id)]

    assert states(concepts={"voices_to_confirm": 30}) == ["tentative", "tentative"]
    assert states(concepts={"voices_to_confirm": 10}) == ["confirmed", "tentative"]
    assert states(half_life_days={"problem": 5}) == ["stale", "confirmed"]
    assert states() == ["confirmed", "confirmed"] and box.verify().ok
