"""What a person decides, and undoing it."""

import json
import random
from pathlib import Path

import pytest

from rifflebox import Rifflebox
from rifflebox.consolidation.batch import consolidator
from rifflebox.schemas import InputError, NotFoundError
from tests.support import BILLING, CRASH, DARK_MODE, INJECTION, LOGIN, by_id, concept_about, feed, grouping, messages


@pytest.fixture
def ids(box):
    feed(box, messages(LOGIN, "l") + messages(BILLING, "b") + messages(DARK_MODE, "d") + messages([INJECTION, "ok"]))
    return [concept_about(box, word).id for word in ("login", "billed", "dark")]


def test_a_name_holds_as_the_concept_grows_and_is_unpinned_until_it_is_dropped(box, ids):
    done = box.rename(ids[0], "  Sign-in\nfailures ", by="ana", note="the team's name")
    assert (done.state, done.decided_by, done.note, box.log()[0].actor) == ("applied", "ana", "the team's name", "ana")
    feed(box, messages(LOGIN, "more", 30))
    concept = box.show(ids[0]).concept
    assert (concept.label, concept.pinned, concept.support) == ("Sign-in failures", True, 35)
    box.unpin(ids[0]), box.maintain(), box.apply()
    assert not concept_about(box, "sign-in failures").pinned
    dropped = box.unname(ids[0])
    assert concept_about(box, "login").id == ids[0]
    box.undo(dropped.id)
    assert concept_about(box, "sign-in failures").id == ids[0]


def test_a_merged_id_forwards_and_a_voice_in_both_counts_once(any_box):
    feed(any_box, messages(LOGIN) + [row | {"id": f"b{n}"} for n, row in enumerate(messages(BILLING))])
    feed(any_box, messages(DARK_MODE, "d"))
    login, billing, dark = (concept_about(any_box, word) for word in ("login", "billed", "dark"))
    any_box.merge(billing.id, login.id)
    merged = any_box.show(billing.id).concept
    assert (merged.id, merged.support, merged.messages) == (login.id, 5, 10) and billing.label in merged.aliases
    any_box.merge(billing.id, dark.id)
    assert any_box.show(billing.id).concept.id == dark.id
    assert {each.id: each.merged_into for each in any_box.concepts()} == {
        billing.id: login.id,
        login.id: dark.id,
        dark.id: None,
    }
    assert any_box.verify().ok


def test_counts_stay_right_when_a_merge_lands_while_a_batch_is_being_drafted(any_box, any_store, monkeypatch):
    feed(any_box, messages(LOGIN) + messages(BILLING, "b"))
    login, billing = (concept_about(any_box, word).id for word in ("login", "billed"))
    draft, merges = consolidator.draft, [(billing, login)]

    def overtaken(*arguments):
        drafted = draft(*arguments)
        with Rifflebox(any_store) as person:
            for pair in merges[:1]:
                person.merge(*pair)
        merges.clear()
        return drafted

    monkeypatch.setattr(consolidator, "draft", overtaken)
    feed(any_box, messages(LOGIN + BILLING, "late"))
    assert [(each.id, each.support) for each in any_box.concepts()] == [(login, 20), (billing, 0)]
    assert any_box.verify().ok


@pytest.mark.parametrize("label", [None, "Account trouble"])
def test_undoing_a_merge_leaves_the_name_and_pin_that_a_person_gave_since(box, ids, label):
    merged = box.merge(ids[1], ids[0], label=label)
    box.rename(ids[0], "Sign-in failures")
    box.undo(merged.id)
    concept = box.show(ids[0]).concept
    assert (concept.label, concept.pinned, concept.support) == ("Sign-in failures", True, 5)


def test_undoing_a_merge_gives_each_its_id_back_with_the_evidence_that_came_since(box, ids):
    merged = box.merge(ids[1], ids[0], label="Account trouble")
    feed(box, messages(LOGIN[:2] + BILLING[:3], "late"))
    assert box.undo(merged.commit).state == "undone"
    login, billing = (concept_about(box, word) for word in ("login", "billed"))
    assert [(each.id, each.support, each.pinned) for each in (login, billing)] == [
        (ids[0], 7, False),
        (ids[1], 8, False),
    ]
    assert box.verify().ok


def test_a_split_takes_the_named_messages_or_else_finds_the_seam(box, ids):
    box.merge(ids[1], ids[0])
    new = box.split(ids[0]).target
    assert sorted(map(len, grouping(box))) == [5, 5, 5] and box.show(new).concept.pinned
    with pytest.raises(InputError, match="Give it a label"):
        box.split(ids[2], ["d3"])
    assert box.show(box.split(ids[2], ["d3"], label="Night use").target).concept.support == 1
    assert box.verify().ok


def test_a_message_can_be_moved_to_another_concept_or_set_aside_for_good(box, ids):
    feed(box, messages(["The sign-in page wants a code that I never set up", "Two charges, and no refund yet"], "odd"))
    box.move("odd0", ids[2])
    box.move("odd1", ids[2]), box.move("odd1", None)
    feed(box, messages(LOGIN + BILLING, "more", 30))
    box.maintain(), box.apply()
    events = by_id(box)
    assert (events["odd0"].concepts, events["odd1"].status) == ((ids[2],), "residual")
    box.move("odd1", ids[1])
    assert concept_about(box, "billed").support == 21 and box.verify().ok


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_decisions_undone_in_reverse_leaves_what_there_was(box, ids, seed):
    feed(box, messages(CRASH, "c"))
    rng, done = random.Random(seed), []

    def state():
        live = [each for each in box.concepts() if each.messages]
        return {each.id: (each.support, each.pinned) for each in live}, {e.id: e.concepts for e in box.events()}

    before = state()
    while len(done) < 8:
        one, other = rng.choices(sorted(state()[0]), k=2)
        event = rng.choice("lbdc") + str(rng.randrange(5))
        action, *arguments = rng.choice(
            [("merge", one, other), ("split", one), ("move", event, one), ("move", event, None), ("pin", one)]
        )
        try:
            done.append(getattr(box, action)(*arguments))
        except InputError:
            continue
        assert box.verify().problems == ()
    for proposal in reversed(done):
        box.undo(proposal.id)
    assert state() == before and box.verify().problems == ()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["concepts", "merge", "c1", "c1"], "already one concept"),
        (["concepts", "merge", "c1", "c99"], "has no c99"),
        (["concepts", "pin", "login"], "not the id of any concept"),
        (["concepts", "rename", "c1", "\x1b[2J"], "printable"),
        (["concepts", "rename", "c1", "x" * 121], "1 to 120"),
        (["concepts", "move", "m0", "c1"], "does not count now"),
        (["concepts", "move", "m1", "c1"], "no topic"),
        (["concepts", "move", "nobody", "c1"], "has no message"),
        (["concepts", "split", "c1", "m1"], "is not evidence for c1"),
        (["concepts", "pin", "c1", "--by", "apply"], "own steps"),
        (["concepts", "pin", "c1", "--scope", "typo"], "Nothing was ever written"),
        (["concepts", "--scope", "other", "pin", "c1"], "after `pin`"),
        (["undo", "k2"], "applied no proposal"),
        (["proposals", "accept", "p7"], "has no p7"),
    ],
)
def test_a_decision_that_cannot_be_made_gets_one_line_and_changes_nothing(box, ids, cli, arguments, words):
    assert cli(*arguments).is_one_line_error(words)
    assert len(box.log()) == 2


def test_the_commands_say_what_they_did(box, ids, cli):
    assert cli("concepts", "merge", ids[1], ids[0]).out.startswith(f"p1 applied: merge {ids[1]} ")
    assert f"was merged into {ids[0]}" in cli("show", ids[1]).err
    assert "(pinned)" in cli("concepts").out and f"(now {ids[0]})" in cli("concepts", "--all").out
    assert "billed" in cli("show", "p1").out.lower() and "p1" in cli("proposals", "list", "--all").out
    assert cli("undo", "p1", "--format", "json").lines[0]["state"] == "undone"
    assert cli("undo", "p1").is_one_line_error("p1 is undone, not applied")
    assert [each["messages"] for each in cli("themes", "--format", "json").lines] == [5, 5, 5]


TAXONOMY = """Name,Description,Examples
Sign-in,Cannot log in,Login does not work|I cannot log in
Delivery,The parcel is late,
Sign-in,,The login page fails
"""


def test_a_taxonomy_takes_what_it_covers_and_the_rest_is_still_discovered(any_box):
    Path("taxonomy.csv").write_text(TAXONOMY)
    sign_in, delivery = (each.target for each in any_box.import_concepts("taxonomy.csv"))
    feed(any_box, messages(LOGIN + BILLING))
    assert [
        (each.label, each.support, each.seeded) for each in any_box.concepts() if each.id in (sign_in, delivery)
    ] == [
        ("Sign-in", 5, True),
        ("Delivery", 0, True),
    ]
    assert concept_about(any_box, "billed").support == 5 and any_box.verify().ok
    assert any_box.import_concepts("taxonomy.csv") == []


def test_a_taxonomy_that_comes_later_takes_over_and_can_be_updated_and_undone(box, ids):
    Path("taxonomy.csv").write_text(TAXONOMY)
    sign_in = box.import_concepts("taxonomy.csv")[0].target
    assert box.show(ids[0]).concept.id == sign_in
    Path("new.jsonl").write_text(json.dumps({"name": "sign-in", "description": "Access", "examples": ["Locked out"]}))
    (update,) = box.import_concepts("new.jsonl")
    assert (update.target, box.show(sign_in).description) == (sign_in, "Access")
    box.undo(update.id)
    assert box.show(sign_in).description == "Cannot log in" and box.verify().ok


@pytest.mark.parametrize(
    ("text", "words"),
    [("title\nLogin\n", "needs a `name` column"), ("name,description\n,Nameless\n", "row 2"), ("name\n", "no concept")],
)
def test_a_bad_taxonomy_is_refused_whole(box, text, words):
    Path("taxonomy.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        box.import_concepts("taxonomy.csv")
    assert not Path(".rifflebox").exists()


def test_an_unknown_proposal_is_not_found(box, ids):
    with pytest.raises(NotFoundError):
        box.show("p1")


def test_undoing_an_import_gives_back_the_concepts_that_it_absorbed(box, ids):
    Path("taxonomy.csv").write_text(TAXONOMY)
    imported, _ = box.import_concepts("taxonomy.csv")
    assert box.show(ids[0]).concept.id == imported.target
    box.undo(imported.id)
    concept = concept_about(box, "login")
    assert (concept.id, concept.support, concept.pinned) == (ids[0], 5, False) and box.verify().ok


def test_names_are_distinct_and_are_undone_latest_first(box, ids):
    one, two = box.rename(ids[0], "First"), box.rename(ids[0], "Second")
    with pytest.raises(InputError, match=f"{ids[0]} already has that label"):
        box.rename(ids[1], "second")
    with pytest.raises(InputError, match=f"changed again by {two.id}"):
        box.undo(one.id)
    box.undo(two.id)
    assert box.show(ids[0]).concept.label == "First"
    box.undo(one.id)
    assert not concept_about(box, "login").pinned


def test_a_name_that_a_person_gave_outlasts_the_evidence(box, ids):
    box.rename(ids[0], "Sign-in")
    feed(box, messages(["Thanks"] * 5, "l"))
    concept = box.show(ids[0]).concept
    assert (concept.state, concept.label, concept.key_phrases) == ("retracted", "Sign-in", ())


def test_a_part_split_off_after_a_merge_goes_home_when_both_are_undone_in_order(box, ids):
    before = grouping(box)
    merged = box.merge(ids[1], ids[0])
    split = box.split(ids[0], ["b0", "b1"])
    box.undo(merged.id), box.undo(split.id)
    assert grouping(box) == before and box.verify().ok
