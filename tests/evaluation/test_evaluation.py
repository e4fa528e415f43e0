"""Evaluating a store, and a candidate policy."""

import json
from pathlib import Path

import pytest

from rifflebox.schemas import InputError, Policy
from tests.support import BILLING, LOGIN, NEW_REFUNDS, OLD_REFUNDS, SUSPECT, TIERS, feed, messages

RARE = "A nut-free recipe had peanuts in it and my son fell ill."
REFUNDS = {"class": "current", "question": "What is the refund window?", "consequence": "authorising"}
TASKS = [
    REFUNDS | {"id": "now", "values": ["14 days"], "outdated": [OLD_REFUNDS["id"]]},
    REFUNDS | {"id": "then", "values": ["30 days"], "valid_at": "2024-06-01"},
    REFUNDS | {"id": "part of a number", "values": ["4 days"]},
    {
        "id": "login",
        "class": "common",
        "question": "Does login fail?",
        "evidence": [f"m{n}" for n in range(5)],
        "count": 5,
    },
    {"id": "miscounted", "class": "common", "question": "Does login fail?", "evidence": ["m0"], "count": 50},
    {"id": "nuts", "class": "rare", "question": "Any trouble with peanuts?", "evidence": ["m10", "absent"]},
    {"id": "moons", "class": "nothing", "question": "How many moons orbit Jupiter?"},
]


def tasks_file(tasks):
    Path("tasks.jsonl").write_text("".join(json.dumps(each) + "\n" for each in tasks))
    return "tasks.jsonl"


def test_each_arm_is_judged_on_what_it_returns(box, cli):
    box.set_policy(TIERS)
    feed(box, [OLD_REFUNDS, NEW_REFUNDS], "policies")
    feed(box, messages([*LOGIN, *BILLING, RARE]))
    found = box.evaluate(tasks_file(TASKS))
    passed = {
        arm: {each.task for each in found.attempts if each.arm == arm and each.passed}
        for arm in ("raw", "store", "ask")
    }
    assert passed == {
        "raw": {"then", "login", "nuts", "moons"},
        "store": {"now", "then", "login", "moons"},
        "ask": {"now", "then", "login", "nuts", "moons"},
    }
    raw, store, ask = found.scores[-3:]
    assert (raw.wrong, ask.wrong["authorising"]) == ({"informing": 1, "acted_on": 0, "authorising": 1}, 0)
    assert [(each.held, each.found) for each in (raw, store, ask)] == [(3, 3), (2, 2), (3, 3)]
    assert (found.store_loses, found.unknown) == (("rare",), ("absent",))
    printed = cli("eval", "--tasks", "tasks.jsonl")
    assert "loses to raw search on: rare" in printed.out and "absent" in printed.err


def test_the_bundled_tasks_need_no_store_and_ask_does_no_worse_than_raw_search(cli):
    found = json.loads(cli("eval", "--format", "json").out)
    passed = {(each["kind"], each["arm"]): each["passed"] for each in found["scores"]}
    assert all(passed[kind, "ask"] >= passed[kind, "raw"] for kind, _ in passed)
    assert passed["current", "ask"] > 2 * passed["current", "raw"]
    assert (found["unknown"], list(Path().iterdir())) == ([], [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "not an object"),
        ('{"class": "odd", "question": "x"}', "`class`"),
        ('{"class": "rare", "question": "x"}', "needs `evidence`"),
        ('{"class": "nothing", "question": "x", "evidense": []}', "`evidense`"),
        ('{"class": "nothing", "question": "x", "valid_at": "soon"}', "`valid_at`"),
        (json.dumps(TASKS[0]), "used twice"),
    ],
)
def test_a_bad_task_is_refused_by_its_line(box, line, cause):
    Path("tasks.jsonl").write_text(f"{json.dumps(TASKS[0])}\n\n{line}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        box.evaluate("tasks.jsonl")


def test_drift_shows_what_a_candidate_would_change_and_changes_nothing(box, cli, csv_file):
    box.set_policy(TIERS)
    log = box.log()
    golden = {
        "feedback": csv_file(messages([*LOGIN, *BILLING[:3], SUSPECT])),
        "policies": csv_file([NEW_REFUNDS], "p.csv"),
    }
    candidate = Policy(concepts={"voices_to_add": 4}, screening={"quarantine": 0.4})
    found = box.evaluate_drift(golden, candidate=candidate, tasks=tasks_file(TASKS[:1]))
    changes = {each.what: (each.before, each.after) for each in found.differences}
    assert changes["verdict"] == ("suspect", "quarantine")
    assert changes["belief"] == ("current", None)
    assert changes["concept"] == ("3 messages", "scattered, or in no concept")
    assert (found.before.concepts, found.after.concepts, found.before.passed) == (2, 1, 1)
    assert 0.5 < found.agreement < 1 and "concepts.voices_to_add" in found.changed_keys
    assert box.log() == log

    Path("same.toml").write_text(TIERS.to_toml())
    assert "would change" in cli("eval", "drift", "policies=p.csv", "feedback.csv", "--candidate", "same.toml").out
    assert cli("eval", "drift", "p.csv").is_one_line_error("candidate")
    assert cli("eval", "drift", "p.csv", "--model", "no such model").is_one_line_error("Cannot load the model")
