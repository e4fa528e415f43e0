"""Rollback and erasure, as the topics' consumers see them."""

import json

from tests.services import eventually
from tests.support import BILLING, INJECTION, LOGIN, messages


def test_rollback_and_erasure_reach_the_topics_and_a_replay_brings_nothing_back(rig, cli):
    rig.set_up('batch.max_wait_seconds = 0.5\ntopics."~feedback".source = "shop"\ntopics."~b".source = "partner"')
    own = [{"author": "zed", "text": text} for text in ("My marmoset ate the invoice", f"Marmoset. {INJECTION}")]
    rig.produce([*messages(LOGIN), *own, {"author": "zed", "text": ["marmoset"]}])
    rig.produce(messages(BILLING, "bad"), "b")
    worker = rig.start_worker().ready()
    rig.settle()
    eventually(lambda: "marmoset" in json.dumps(rig.messages("insights")).lower(), what="a digest that quotes them")
    assert [len(rig.state(topic)) for topic in ("concepts", "residuals", "quarantine")] == [2, 1, 1]

    with rig.box() as box:
        erasure, rollback = box.erase(author="zed"), box.rollback(source="partner")
    rig.settle()
    assert [len(rig.state(topic)) for topic in ("concepts", "residuals", "quarantine")] == [1, 0, 0]
    diffs = {each["commit"]["id"]: each for each in rig.messages("diffs")}
    assert diffs[erasure.commit]["erased"] == list(erasure.events)
    assert diffs[rollback.commit]["retracted"] == list(rollback.events)
    insights = rig.messages("insights")
    withdrawn = {key for each in insights for key in each.get("withdrawn", ())}
    assert {each["id"] for each in insights if "marmoset" in json.dumps(each).lower()} <= withdrawn

    assert worker.stop() == 0
    rig.produce(own)
    assert cli("replay", *rig.options).code == 0
    again = rig.start_worker("--group", f"{rig.prefix}from-the-start").ready()
    eventually(lambda: again.metric("records_total", outcome="duplicate") == 15, what="the topics to be read again")
    with rig.box() as box:
        assert sorted(event.status for event in box.events()) == ["attached"] * 5 + ["erased"] * 2 + ["retracted"] * 5
        assert not list(box.rejects()) and box.verify().ok
