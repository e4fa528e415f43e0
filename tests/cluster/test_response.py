"""Rollback, erasure and a restore, as the topics' consumers and a webhook see them."""

import json
import random
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from rifflebox import Rifflebox
from tests.services import eventually
from tests.services.receiver import Receiver
from tests.support import BILLING, CRASH, DARK_MODE, INJECTION, LOGIN, everything_in, feed, messages

POLICY = """
batch.max_wait_seconds = 0.5
worker = {{ alerts_every_seconds = 0, digest_every_seconds = 0 }}
topics."~feedback".source = "shop"
topics."~b".source = "partner"
webhooks.team.url = "{url}"
"""
EXPORT = ["Export to PDF is broken", "The PDF export is broken today", "PDF export fails", "My PDF export is broken"]


@contextmanager
def on_the_workers_machine(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RIFFLEBOX_JOURNAL", str(folder / "journal"))
        yield


def lately(rows, first, last):
    """Said between that many hours ago."""
    now, step = datetime.now(UTC), (first - last) / len(rows)
    return [row | {"time": (now - timedelta(hours=first - n * step)).isoformat()} for n, row in enumerate(rows)]


def says(what, word):
    return word in json.dumps(what).lower()


def posted(receiver):
    return [json.loads(each.body) for each in receiver.requests]


def withdrawn(rig):
    return {key for each in rig.messages("insights") for key in each.get("withdrawn", ())}


def standing(rig, receiver):
    sent, taken_back = posted(receiver), withdrawn(rig)
    return [each for each in sent if each["id"] not in taken_back]


def statuses(rig):
    return {event.id: event.status for event in rig.events() if event.status != "erased"}


def test_erasure_and_rollback_reach_the_topics_and_the_webhook_and_outlast_a_restore(rig, new_rig, cli, tmp_path):
    usual = messages(LOGIN + BILLING + DARK_MODE, count=180)
    random.Random(0).shuffle(usual)
    own = [
        "My marmoset ate the invoice",
        f"Marmoset. {INJECTION}",
        "The camera crashes when my marmoset scans a receipt",
    ]
    own = [{"author": "zed", "text": text} for text in own] + [
        {"author": "zed", "text": "marmoset", "rating": "5" * 300}
    ]
    with Receiver() as team:
        rig.set_up(POLICY.format(url=team.url), partitions=1)
        rig.produce([*lately(usual, 240, 4), *lately(own[:2], 5, 4)])
        with on_the_workers_machine(tmp_path):
            worker = rig.start_worker().ready()
        rig.settle()
        assert cli("store", "copy", rig.store, "backup").code == 0

        # Two rises begin. Zed is part of one, and the partner has made up the other.
        rig.produce(lately(messages(CRASH, "crash", 20) + own[2:], 3, 0))
        rig.produce(lately(messages(EXPORT, "bad", 20), 3, 0), "b")
        eventually(lambda: says(posted(team), "camera") and says(posted(team), "pdf"), what="both alerts")
        eventually(lambda: says(rig.messages("insights"), "marmoset"), what="a digest that quotes Zed")
        rig.settle()
        assert all(says(rig.state(topic), "marmoset") for topic in ("residuals", "quarantine"))
        before = posted(team)

        with rig.box() as box:
            box.block("partner")
            rollback, erasure = box.rollback(source="partner"), box.erase(author="zed")
        # The worker may send more between the three decisions, and the next one takes that back.
        rig.settle()
        eventually(lambda: says(standing(rig, team), "camera"), what="the rise that stands to be told again")
        assert not any(says(standing(rig, team), word) for word in ("marmoset", "pdf"))
        assert {each["id"] for each in before} <= withdrawn(rig)
        assert {each["id"] for each in rig.messages("insights") if says(each, "marmoset")} <= withdrawn(rig)
        states = [rig.state(topic) for topic in ("concepts", "residuals", "quarantine")]
        assert says(states, "camera") and not says(states, "marmoset") and not says(states, "pdf")
        diffs = {each["commit"]["id"]: each for each in rig.messages("diffs")}
        assert diffs[erasure.commit]["erased"] == list(erasure.events) and len(erasure.events) == 3
        assert diffs[rollback.commit]["retracted"] == list(rollback.events) and len(rollback.events) == 20
        assert cli("replay", *rig.options).code == 0 and "marmoset" not in everything_in(rig.store)
        eventually(lambda: len(list(tmp_path.glob("journal/*/*.json"))) == 3, what="the worker's journal to fill")
        expected, told = statuses(rig), len(team.requests)
        assert worker.stop() == 0

        with new_rig() as empty, on_the_workers_machine(tmp_path):
            rig.store = empty.store
            assert "3 decisions" in cli("store", "copy", "backup", rig.store).out
            assert cli("topics", "resend", *rig.options).code == 0
            worker = rig.start_worker().ready()
            rig.settle()
            eventually(lambda: says(posted(team)[told:], "camera"), what="the restored store's alert")
            assert not any(says(posted(team)[told:], word) for word in ("marmoset", "pdf"))
            assert statuses(rig) == expected and "marmoset" not in everything_in(rig.store)
            assert not says([rig.state(topic) for topic in ("concepts", "residuals", "quarantine")], "pdf")
            with rig.box() as box:
                assert not list(box.rejects()) and box.verify().ok
                assert [each.name for each in box.sources() if each.blocked] == ["partner"]
            assert worker.stop() == 0


def test_a_worker_does_not_start_with_a_retention_limit_that_nobody_agreed_to(rig, clock):
    rig.set_up("retention.days = 1")
    with Rifflebox(rig.store, clock=clock) as box:  # long ago
        feed(box, messages(LOGIN))
    worker = rig.start_worker()
    assert worker.process.wait(120) == 1 and "would erase 5 messages" in worker.output
    assert [each.text for each in rig.events()] == LOGIN
