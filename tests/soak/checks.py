"""What must be true whatever has struck."""

import json
from collections import Counter
from contextlib import suppress

from tests.cluster.inputs import OVERSIZED
from tests.processes import in_a_process
from tests.soak.traffic import DOUBTFUL, mark_of
from tests.support import as_published, everything_in, sql

_GONE = ("retracted", "archived")


def decisions_are_whole(rig, traffic, decisions):
    """Each is in the log once if it was confirmed, and has all of its effect or none. Returns those that were made."""
    with rig.box() as box:
        logged = Counter(each.note for each in box.log() if each.note)
        applied = Counter(each.note for each in box.proposals(None) if each.note)
        events, concepts = list(box.events()), {each.id: each for each in box.concepts()}
    made = [each for each in decisions if logged[each.note]]
    assert logged == Counter(each.note for each in made), logged
    assert not (lost := [each for each in decisions if each.code == 0 and each not in made]), lost
    assert applied == Counter(each.note for each in made if each.step.target == "curation"), applied
    for each in made:
        if each.arguments[1] == "rename" and each.round == decisions[-1].round:
            named = concepts[each.arguments[2]]
            assert named.label == each.arguments[3] or named.state in _GONE, (each, named)

    erased = {each.round - 1 for each in made if each.step.target == "erasure"}
    rolled_back = {each.arguments[2]: each.round for each in made if each.step.target == "rollback"}
    for event in events:
        sent = traffic.rounds.get(event.id)
        assert (event.status == "erased") == (event.id.startswith("a") and sent in erased), event
        is_rolled_back = event.source in DOUBTFUL and sent < rolled_back.get(event.source, 0)
        assert (event.status == "retracted") == is_rolled_back, event
    return made


def each_record_is_there_once(rig, traffic):
    """A record that was sent again is known by its first place, and an edit is a version of its own."""
    first, read = {}, 0
    for record in (each for source in ("feedback", *DOUBTFUL) for each in rig.records(source)):
        place = record.topic, record.partition, record.offset
        first.setdefault(record.value if record.key else place, place)
        read += 1
    assert read == traffic.count
    origins = [each for table in ("events", "rejects") for (each,) in sql(rig.store, f"SELECT origin FROM {table}")]
    places = Counter((each["topic"], each["partition"], each["offset"]) for each in origins)
    assert places == Counter(first.values()), (places - Counter(first.values()), Counter(first.values()) - places)
    return f"Of {read:,} records, {read - len(first):,} were repeats, and each of the others is in the ledger once."


def what_was_withdrawn_is_gone(rig, traffic, made):
    erased = {each.round - 1 for each in made if each.step.target == "erasure"}
    kept = set(traffic.rounds.values()) - erased
    # What a topic's replay leaves is what its compaction leaves.
    published = json.dumps([rig.state(topic) for topic in ("concepts", "residuals", "quarantine")]).lower()
    for text in (everything_in(rig.store), published):
        assert {each for each in erased | kept if mark_of(each) in text} == kept

    with rig.box() as box:
        events, concepts, digest = list(box.events()), box.concepts(), box.digest("2000-01-01")
    withdrawn = [each for each in events if each.status in ("retracted", "erased")]
    assert not [each for each in withdrawn if each.concepts or each.themes]
    counted = Counter(concept for each in events for concept in each.concepts)
    assert +Counter({each.id: each.messages for each in concepts if not each.merged_into}) == counted
    assert {each.id for each in withdrawn}.isdisjoint(event for each in digest.exceptions for event in each.events)
    return (
        f"The {len(erased)} erased authors' words are nowhere, and {len(withdrawn):,} withdrawn messages count nowhere."
    )


def verify_passes(rig):
    verified = in_a_process("verify", "--store", rig.store)
    assert verified.code == 0, verified
    return verified.out.strip()


def topics_replay_to_the_ledger(rig):
    with rig.box() as box:
        events, rejects, concepts, log = list(box.events()), list(box.rejects()), box.concepts(), box.log()
    live = {f"default/{each.id}": as_published(each) for each in concepts if each.state not in _GONE}
    assert len(live) < len(concepts)
    replayed = {key: message["concept"] for key, message in rig.state("concepts").items()}
    assert replayed == live, {
        key: (replayed.get(key), live.get(key)) for key in replayed | live if replayed.get(key) != live.get(key)
    }
    for topic, status in (("residuals", "residual"), ("quarantine", "quarantined")):
        differing = set(rig.state(topic)) ^ {f"default/{each.ref}" for each in events if each.status == status}
        assert not differing, (topic, differing)
    (large,) = (each for each in rig.state("quarantine").values() if each["event"] == OVERSIZED["id"])
    assert large["truncated"] and OVERSIZED["text"].startswith(large["text"])
    assert {each["commit"]["hash"] for each in rig.messages("diffs")} == {each.hash for each in log}
    assert sorted(each["origin"] for each in rig.messages("dead-letters")) == sorted(each.origin for each in rejects)
    return f"Replaying `concepts` gives exactly the ledger's {len(live):,}, and the other topics agree too."


def no_error_was_unexpected(rig):
    """A worker explains each fault of a server in words of its own, and so needs no traceback."""
    for worker in rig.workers:
        for line in worker.output.splitlines():
            with suppress(json.JSONDecodeError):  # one that cannot start says why in plain text
                assert json.loads(line)["message"] != "An unexpected error.", line
    return f"None of the {len(rig.workers)} workers logged an unexpected error."
