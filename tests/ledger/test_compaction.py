import json
import shutil
from contextlib import closing, suppress
from pathlib import Path

import pytest

from rifflebox import Rifflebox
from rifflebox.api import stores
from rifflebox.consolidation.index import spans
from rifflebox.ledger import changes, compaction
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import InputError, Policy, StoreError
from rifflebox.streams.jobs.compaction import due_compactions
from rifflebox.streams.jobs.context import Context, stored_policies
from tests.support import BILLING, CRASH, LOGIN, built_once, concept_about, copy_of, feed, messages, sql

LATER = "2100-01-01"
HISTORY = ("placements", "concepts", "texts")


def fill(box):
    """With a merge, a rollback and an erasure, and batches between them that only add to the counts."""
    feed(box, messages(LOGIN + BILLING, time="2026-03-01"))
    feed(box, messages(CRASH, "crash", time="2026-03-01"), source="spam")
    for day in range(2, 7):
        feed(box, messages(LOGIN[day % 5 :][:1], f"day{day}-", time=f"2026-03-0{day}"))
    box.merge(concept_about(box, "camera").id, concept_about(box, "login").id)
    feed(box, messages(BILLING, "more", time="2026-03-09"), source="doubtful")
    box.rollback(source="doubtful")
    box.erase(events=["m5"])


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    def build(folder):
        with Rifflebox(folder) as box:
            fill(box)

    return built_once(tmp_path_factory, "history", build)


@pytest.fixture
def box(filled, store):
    with copy_of(filled, store) as opened:
        stores.detach(store)
        yield opened


def rows_in(store):
    return [sql(store, f"SELECT count(*) FROM {table}")[0][0] for table in HISTORY]


def points_in(index):
    (cursor,) = index.glob("*/cursor*")
    return json.loads(cursor.read_bytes())[-1]


def shown(box):
    periods = ({}, {"since": "2026-03-03", "until": "2026-03-06"})
    digests = [box.digest(**each).model_dump(include={"counts", "themes", "exceptions"}) for each in periods]
    return list(box.events()), [box.show(each.id) for each in box.concepts()], digests


def test_compacting_deletes_what_its_dry_run_said_and_changes_nothing_that_is_shown(any_box, any_store, monkeypatch):
    monkeypatch.setattr(compaction, "_LINES_IN_A_STEP", 150)
    fill(any_box)
    before, held, log = shown(any_box), rows_in(any_store), any_box.log()
    diffs = [any_box.show(each.id) for each in log[:6]]
    would = any_box.compact(before=LATER, dry_run=True)
    assert (rows_in(any_store), any_box.log()) == (held, log)

    assert any_box.compact(before=LATER) == would.model_copy(update={"dry_run": False})
    gone = [was - now for was, now in zip(held, rows_in(any_store), strict=True)]
    assert gone == [would.placements, would.revisions, would.phrases] and all(gone)
    assert [each.cause for each in any_box.log(limit=2)] == ["compact", "compact"]
    assert shown(any_box) == before and [any_box.show(each.id) for each in log[:6]] == diffs
    assert any_box.verify().ok
    assert any_box.compact(before=LATER).is_empty


@pytest.mark.parametrize(
    "decide",
    [
        lambda box: box.undo(box.proposals("applied")[0].id),
        lambda box: box.undo(next(each.id for each in box.log() if each.cause == "rollback")),
        lambda box: box.rollback(source="spam"),
        lambda box: box.erase(events=["m0", "m1", "crash0"]),
    ],
    ids=["undoing a merge", "undoing a rollback", "rollback", "erasure"],
)
def test_a_decision_about_compacted_history_does_what_it_would_have_done(box, filled, tmp_path, decide):
    def outcome(box):
        decide(box)
        concepts = [(each.label, each.key_phrases, each.state, each.support) for each in box.concepts()]
        return concepts, [(each.status, each.concepts) for each in box.events()]

    box.compact(before=LATER)
    with copy_of(filled, tmp_path / "whole") as whole:
        stores.detach(str(tmp_path / "whole"))  # or it would share the other's decisions
        assert outcome(box) == outcome(whole)
    box.compact(before=LATER)
    assert box.verify().ok


def test_a_view_from_before_the_checkpoint_is_refused(box, store, cli):
    last, first = box.log()[2:4]
    then = box.concepts(known_at=last.id)
    before = box.log()[1].time.isoformat()
    assert cli("compact", "--before", before, "--store", store).code == 1, "It asks first."
    assert f"as it stood before {last.id}" in cli("compact", "--before", before, "--yes", "--store", store).out
    assert box.concepts(known_at=last.id) == then
    for moment in (first.id, first.time):
        with pytest.raises(InputError, match=f"compacted.*Ask for {last.id} or later"):
            box.digest(known_at=moment)


TAMPERING = [
    "UPDATE placements SET rule = 'other' WHERE event_id = 1",
    "DELETE FROM concepts WHERE revision = 1 AND closed IS NOT NULL",
    "UPDATE statuses SET closed = closed - 1 WHERE closed IS NOT NULL",
    "UPDATE commits SET actor = 'eve' WHERE number = 2",
]


@pytest.mark.parametrize("tampering", [*TAMPERING, "DELETE FROM checkpoints", "UPDATE checkpoints SET number = 999"])
def test_verify_finds_tampering_with_compacted_history_even_after_more_is_compacted(box, store, tampering):
    box.compact(before=box.log()[0].time)
    sql(store, tampering)
    with suppress(StoreError):
        box.compact(before=LATER)
    assert any("changed" in each for each in box.verify().problems)


def test_history_that_was_tampered_with_is_not_sealed(box, store):
    sql(store, TAMPERING[0])
    with pytest.raises(StoreError, match="was changed, so it is not compacted"):
        box.compact(before=LATER)


def test_an_index_that_is_behind_the_checkpoint_still_loses_what_was_erased(box, store, tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "FEWEST_EVENTS", 1)
    box.ask("login fails")
    shutil.copytree(index := Path(store, "span-index"), tmp_path / "behind")
    held = points_in(index)
    box.erase(events=["m0"])
    box.compact(before=LATER)
    shutil.rmtree(index, ignore_errors=True)
    shutil.copytree(tmp_path / "behind", index)
    box.ask("login fails")
    assert points_in(index) == held - 1


def test_the_policy_compacts_only_what_is_older_than_its_limit_and_then_rests(store, clock):
    def compactions():
        while steps := due_compactions(context):
            steps["default"]()
        return [(each.actor, each.about) for each in box.log() if each.cause == "compact"]

    with Rifflebox(store, policy=Policy(retention={"history_days": 30}), clock=clock) as box:
        feed(box, messages(LOGIN))
        old = box.log()[0].id
        with closing(Ledger(store, create=False)) as ledger:
            context = Context(ledger, stored_policies(ledger), clock)
            clock.advance(days=29)
            feed(box, messages(BILLING, "later"))
            assert compactions() == []
            clock.advance(days=2)
            assert compactions() == [("retention", f"history up to {old}")]
            clock.advance(days=31)
            box.consolidate(flush=True)
            assert box.log()[0].cause == "compact" and len(compactions()) == 2
            clock.advance(days=31)
            assert not due_compactions(context)


def test_only_the_sketches_that_a_batch_can_look_at_are_kept(store, monkeypatch):
    monkeypatch.setattr(changes, "LOOK_BACK", 2)
    long = " and then ".join(LOGIN + BILLING)
    with Rifflebox(store) as box:
        for number in range(1, 5):
            feed(box, messages([f"{long} {number}"], f"long{number}-"))
    assert sorted(sql(store, "SELECT DISTINCT event_id FROM sketches")) == [(3,), (4,)]
