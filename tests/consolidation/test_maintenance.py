"""Proposing and applying, on the model-written example."""

import csv
from collections import Counter

import pytest

from rifflebox import Rifflebox
from rifflebox.api.demo import example_file
from rifflebox.consolidation.maintenance import regroup, sample
from rifflebox.schemas import InputError, Policy
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, by_id, concept_about, copy_of, feed, grouping, messages, sql

with example_file().open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.DictReader(file))
BY_HAND = Policy(maintenance={"apply": []})


@pytest.fixture(scope="module")
def waiting_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waiting")
    with Rifflebox(folder, policy=BY_HAND) as box:
        feed(box, ROWS[:400])
    return folder


@pytest.fixture
def manual(waiting_store, store):
    with copy_of(waiting_store, store) as box:
        yield box


@pytest.fixture
def demo(demo_store, store):
    with copy_of(demo_store, store) as box:
        yield box


def first(box, action, state="open"):
    return next(each for each in reversed(box.proposals(state)) if each.action == action)


def test_maintain_only_proposes_and_does_not_repeat_itself(manual):
    before, waiting = grouping(manual), manual.proposals()
    assert waiting and all(each.rationale and each.author == "maintain" for each in waiting)
    assert [each for each in manual.maintain() if each.action != "move"] == []
    assert manual.apply() == [] and grouping(manual) == before


def test_apply_takes_what_the_policy_allows_each_in_a_commit_of_its_own(manual, store):
    with Rifflebox(store, policy=Policy(maintenance={"apply": ["promote"]})) as box:
        applied = box.apply()
    assert {each.action for each in applied} == {"promote"} and "promote" not in {p.action for p in manual.proposals()}
    assert len({each.commit for each in applied}) == len(applied) and manual.verify().ok
    with Rifflebox(store, policy=Policy(maintenance={"most_moves": 1})) as box:
        assert all(each.action in ("boilerplate", "topical") for each in box.apply())


def test_a_rejected_proposal_returns_only_with_new_evidence(manual):
    def events_of(proposal):
        return {span.event for span in manual.show(proposal.id, limit=None).evidence}

    for each in manual.proposals():
        manual.reject(each.id)
    refused = max((each for each in manual.proposals("rejected") if each.action == "promote"), key=lambda p: p.spans)
    assert manual.maintain() == []
    own = events_of(refused)
    again = [row | {"id": f"again-{row['id']}", "author": f"again-{row['id']}"} for row in ROWS if row["id"] in own]
    feed(manual, [row | {"text": f"{row['text']} Really."} for row in again])
    assert any(own & events_of(each) for each in manual.proposals()) or any(by_id(manual)[key].concepts for key in own)


@pytest.mark.parametrize("is_undone", [False, True])
def test_no_batch_makes_a_concept_of_a_group_that_a_person_refused(manual, is_undone):
    groups = {
        each.id: manual.show(each.id, limit=None).evidence for each in manual.proposals() if each.action == "promote"
    }
    known = {each.id for each in manual.concepts()}
    for key in groups:
        done = manual.accept(key) if is_undone else manual.reject(key)
        known.add((manual.undo(done.id) if done.state == "applied" else done).target)
    feed(manual, messages([span.text for spans in groups.values() for span in spans[:1] * 3], "again"))
    assert len(groups) > 2 and {each.id for each in manual.concepts()} <= known


def test_an_edited_proposal_waits_for_a_person_and_is_applied_as_edited(manual, store):
    proposal = first(manual, "promote")
    left_out, *others = (span.event for span in manual.show(proposal.id, limit=None).evidence)
    assert manual.edit(proposal.id, label="Our name", without=[left_out]).spans == len(others) - others.count(left_out)
    for other in (each for each in manual.proposals() if each.id != proposal.id):
        manual.reject(other.id)
    with Rifflebox(store, policy=Policy()) as box:
        assert box.apply() == []
    with pytest.raises(InputError, match="Only a merge has a survivor"):
        manual.edit(proposal.id, into="c1")
    concept = manual.show(manual.accept(proposal.id).target).concept
    assert (concept.label, concept.pinned) == ("Our name", True) and concept.id not in by_id(manual)[left_out].concepts


def test_every_applied_proposal_can_be_undone_and_is_not_made_again(demo):
    applied = demo.proposals("applied")
    assert {"promote", "move"} <= {each.action for each in applied}
    demo.maintain(), demo.apply()
    latest = first(demo, "promote", "applied")
    own = {span.event for span in demo.show(latest.target, limit=None).evidence}
    demo.undo(latest.id)
    assert all(latest.target not in by_id(demo)[key].concepts for key in own)
    for each in demo.proposals("applied"):
        demo.undo(each.id)
    assert demo.verify().problems == ()


def test_a_pair_that_a_person_split_is_never_merged_again(demo):
    whole = concept_about(demo, "dark mode")
    events = [span.event for span in demo.show(whole.id, limit=None).evidence]
    part = demo.split(whole.id, events[::2]).target
    demo.unpin(whole.id), demo.unpin(part)
    before = {key: demo.show(key).concept.messages for key in (whole.id, part)}
    for _ in range(2):
        proposed = demo.maintain()
        demo.apply()
        assert not any({each.concept, each.target} == {whole.id, part} for each in proposed)
    assert all(demo.show(key).concept.messages >= size - 1 for key, size in before.items()) and demo.verify().ok


def test_a_proposal_about_a_pinned_concept_waits_for_a_person(demo):
    dark, scanner = concept_about(demo, "dark mode"), concept_about(demo, "barcode")
    demo.merge(scanner.id, dark.id)
    demo.maintain(), demo.apply()
    assert demo.show(dark.id).concept.messages >= max(dark.messages, scanner.messages) + 20
    splits = {each.id for each in demo.proposals() if each.concept == dark.id and each.action == "split"}
    demo.unpin(dark.id)
    assert splits & {each.id for each in demo.apply()}
    assert demo.show(dark.id).concept.messages <= max(dark.messages, scanner.messages) + 5


def test_most_messages_keep_their_concept_when_the_data_doubles(box):
    feed(box, ROWS[:292])
    before = {key: event.concepts[0] for key, event in by_id(box).items() if event.concepts}
    feed(box, ROWS[292:])
    after, now = by_id(box), {ref: box.show(ref).concept.id for ref in set(before.values())}
    assert sum(after[key].concepts[:1] == (now[ref],) for key, ref in before.items()) >= 0.8 * len(before) > 100
    labels = Counter(each.label.lower() for each in box.concepts() if each.messages)
    assert max(labels.values()) == 1 and {each.kind for each in box.concepts()} <= {
        "problem",
        "request",
        "praise",
        "remark",
        "question",
    }


def test_granularity_gives_fewer_or_more_concepts(tmp_path):
    counts = []
    for granularity in (0.25, 4):
        with Rifflebox(tmp_path / str(granularity), policy=Policy(concepts={"granularity": granularity})) as box:
            feed(box, ROWS)
            counts.append(len(grouping(box)))
    assert counts[0] * 1.5 < counts[1]


def test_a_maintenance_run_is_fired_by_activity_or_by_time_and_not_by_nothing(box, clock):
    def runs():
        return [each.cause for each in reversed(box.log()) if each.actor == "maintain"]

    box.admit(ROWS[:200]), box.consolidate()
    box.admit(ROWS[200:205])
    clock.advance(seconds=60)
    box.consolidate()
    assert runs() == ["activity"]
    for _ in range(2):
        clock.advance(seconds=600)
        box.consolidate()
    assert runs() == ["activity", "max-wait"]


def test_a_maintenance_run_looks_at_a_bounded_sample_however_much_there_is(demo, monkeypatch):
    for limit, value in (("_OF_THE_POOL", 20), ("FULL_SAMPLE", 60), ("_MOST_OF_ONE", 10)):
        monkeypatch.setattr(sample, limit, value)
    sizes, find = [], regroup.communities.find
    monkeypatch.setattr(regroup.communities, "find", lambda *given: sizes.append(len(given[1])) or find(*given))
    demo.maintain(), demo.apply()
    assert 40 <= sizes[0] <= 20 + 60 + 10 and demo.verify().ok


def test_a_sentence_that_recurs_across_unrelated_topics_is_learned_as_boilerplate(box):
    asides = ["The logo is a green leaf.", "Your logo is a leaf in green.", "The app's logo is a green leaf."]
    topics = LOGIN + BILLING + CRASH + DARK_MODE
    feed(box, messages([f"{topics[n % 20]}\n{asides[n % 3]}" for n in range(60)]))
    aside, digest = concept_about(box, "leaf"), box.digest()
    assert [each.id for each in box.concepts() if each.boilerplate] == [aside.id] == [e.id for e in digest.boilerplate]
    assert len(digest.concepts) == 4 and all(event.concepts[0] != aside.id for event in box.events())
    box.undo(first(box, "boilerplate", "applied").id)
    assert box.maintain() == [] and not box.show(aside.id).concept.boilerplate


def test_themes_put_every_concept_under_one_heading_and_no_two_have_one_title(demo):
    themes, concepts = demo.themes(), [each.id for each in demo.concepts() if each.messages and not each.boilerplate]
    assert sorted(part.id for theme in themes for part in theme.concepts) == sorted(concepts)
    assert 3 <= len({theme.label for theme in themes}) == len(themes) < len(concepts)


def test_a_merge_whose_concept_has_gone_elsewhere_is_outdated_and_one_bad_id_stops_no_other(demo, store, cli):
    whole, scanner = concept_about(demo, "dark mode"), concept_about(demo, "barcode")
    events = [span.event for span in demo.show(whole.id, limit=None).evidence]
    twin = demo.split(whole.id, events[:3], label="Twin")
    for event in set(events[3:12]) - set(events[:3]):
        demo.move(event, twin.target, out_of=whole.id)
    sql(store, "UPDATE proposals SET decided_by = 'apply' WHERE action = 'split'")  # as if maintenance had split it
    stale = next(each for each in demo.maintain() if each.action == "merge")
    demo.merge(stale.concept, scanner.id)
    done = cli("proposals", "accept", "p9999", stale.id)
    assert done.is_one_line_error("has no p9999") and done.out.startswith(f"{stale.id} outdated")
    assert demo.show(scanner.id).concept.id == scanner.id != demo.show(stale.target).concept.id


def test_arranging_has_the_last_word_on_every_title_and_checks_what_a_merge_has_grown(demo, store):
    titled = dict(sql(store, "SELECT owner_id, opened FROM texts WHERE role = 'label' AND closed IS NULL"))
    arranged = {number for (number,) in sql(store, "SELECT number FROM commits WHERE actor = 'arrange'")}
    live = {titled[int(each.id[1:])] for each in demo.concepts() if each.messages and not each.boilerplate}
    assert live <= arranged
    merges = sql(store, "SELECT target_id, opened FROM proposals WHERE action = 'merge' AND state = 'applied'")
    assert merges and all(titled[key] > number for key, number in merges)
