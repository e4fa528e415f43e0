"""The one list of jobs, hosted and drained, with no Kafka."""

import json
import threading
from contextlib import closing

import pytest

from rifflebox import Rifflebox
from rifflebox.api.demo import example_file
from rifflebox.clock import now
from rifflebox.consolidation.maintenance.maintainer import Maintainer
from rifflebox.consolidation.schedule import last_mark
from rifflebox.ledger import published
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import overview
from rifflebox.schemas import Policy
from rifflebox.schemas.errors import DeliveryError, StoreError
from rifflebox.streams.health import Health
from rifflebox.streams.scheduler import Job, JobThread
from tests.cluster.inputs import ending_at, feedback
from tests.console.world import serving
from tests.services import eventually
from tests.services.receiver import Receiver
from tests.support import LOGIN, feed, jobs_of, messages, sql


def one_round(jobs, *names):
    chosen = [job for job in jobs.listed() if job.name in names]
    return sum(step() for job in chosen for step in job.due().values())


def rising(moment):
    """The example, whose last days hold a rise."""
    return ending_at(moment, sorted(feedback(example_file(), 584), key=lambda row: row["time"]))


def posted(receiver):
    return [json.loads(each.body)["type"] for each in receiver.requests if each.status == 200]


@pytest.fixture
def ledger(store):
    with closing(Ledger(store, create=True)) as opened:
        yield opened


def test_run_leaves_an_alert_for_the_next_time_while_its_webhook_is_down(cli, csv_file, tmp_path):
    file, policy = csv_file(rising(now())), tmp_path / "policy.toml"
    with Receiver(503) as receiver:
        policy.write_text(f'webhooks.team.url = "{receiver.url}"\nwebhooks.unset.url_env = "UNSET_URL"')
        done = cli("run", file, "--policy", policy)
        assert done.code == 0 and "`team` answered 503" in done.err and "Set UNSET_URL" in done.err
        receiver.status = 200
        assert cli("run", file, "--dry-run").code == 0 and posted(receiver) == []
        for _ in range(2):
            assert "`team`" not in cli("run", file).err
        assert posted(receiver) == ["alert"]


def test_a_server_posts_alerts_and_digests_to_a_webhook_that_was_added_while_it_ran(store):
    with Receiver() as plain, Receiver() as slack, serving(store), Rifflebox(store) as box:
        hooks = {"plain": {"url": plain.url}, "slack": {"url": slack.url, "format": "slack", "digests": True}}
        box.set_policy(Policy(webhooks=hooks, batch={"max_wait_seconds": 0.2}))
        box.admit(rising(now()))
        eventually(lambda: plain.requests and any(b"Digest of 578 messages" in each.body for each in slack.requests))
        assert set(posted(plain)) == {"alert"}


def test_a_run_makes_no_digest_that_nothing_would_receive(demo_store):
    assert sql(demo_store, "SELECT count(*) FROM insights WHERE kind = 'digest'") == [(0,)]


def test_digests_and_alerts_follow_their_timers_and_an_alert_is_raised_once(ledger, box, store, clock):
    hook = {"url_env": "UNSET_URL", "digests": True}
    box.set_policy(Policy(worker={"alerts_every_seconds": 60}, batch={"max_wait_seconds": 0}, webhooks={"team": hook}))
    rows, seen = rising(clock()), []

    def after(new_rows=(), **waiting):
        """By a new host each time, since the timers belong to the scope."""
        jobs = jobs_of(ledger, clock)
        box.admit(list(new_rows))
        while one_round(jobs, "consolidate"):
            pass
        clock.advance(**waiting)
        one_round(jobs, "detect", "digest")
        with ledger.read("default") as tx:
            new = [json.loads(body) for body in published.bodies(tx, len(seen), 100)]
        seen.extend(new)
        return [each["type"] for each in new]

    assert after(rows[:420], seconds=1) == []
    assert after(seconds=5) == ["digest"]
    assert after(rows[420:570], seconds=30) == []
    assert after(seconds=31) == ["alert"]
    assert after(rows[570:], seconds=61) == []
    assert after(hours=1) == ["digest"]
    assert "list" in seen[1]["alert"]["quotes"][0]["text"] and seen[-1]["digest"]["messages"] == 578

    for days, kept in ((6, 3), (2, 0)):
        clock.advance(days=days)
        one_round(jobs_of(ledger, clock), "upkeep")
        assert sql(store, "SELECT count(*) FROM texts WHERE role = 'insight'") == [(kept,)]
    assert box.verify().ok


def test_a_scope_with_a_backlog_gets_one_batch_a_round_like_any_other(any_store, clock):
    counts = {"backfill": 50, "live": 5, "quiet": 1}
    for scope, count in counts.items():
        with Rifflebox(any_store, scope=scope, policy=Policy(batch={"size": 5}), clock=clock) as box:
            box.admit(messages(LOGIN, count=count))

    def waiting():
        with ledger.read_across() as tx:
            return [each.events for each in overview.backlogs(tx, counts).values()]

    with closing(Ledger(any_store, create=False)) as ledger, closing((jobs := jobs_of(ledger, clock)).consolidation):
        assert one_round(jobs, "consolidate") and waiting() == [45, 0, 1]
        clock.advance(seconds=60)
        with ledger.lock("backfill"):
            assert one_round(jobs, "consolidate") and waiting() == [45, 0, 0]


def test_a_maintenance_run_that_keeps_failing_does_not_stop_the_batches(ledger, box, clock, monkeypatch):
    box.admit(messages(LOGIN, count=400))
    monkeypatch.setattr(Maintainer, "maintain", lambda *_, **__: 1 / 0)
    health, jobs = Health(), jobs_of(ledger, clock)
    thread = JobThread(next(job for job in jobs.listed() if job.name == "consolidate"), health, threading.Event())
    with closing(jobs.consolidation):
        assert thread.one_round() and thread.one_round()
    assert {each.status for each in box.events()} == {"attached"}
    assert list(health.troubles(vital=True)) == ["consolidate default maintenance"]


def test_maintenance_runs_fall_at_fixed_counts():
    marks = sorted({last_mark(taken, Policy()) for taken in range(0, 50_000, 100)})
    assert marks[:9] == [0, 200, 400, 600, 800, 1_200, 1_600, 2_200, 3_000]
    assert marks[-5:] == [12_800, 19_200, 28_800, 38_800, 48_800]


def test_after_a_short_batch_the_next_ends_where_it_would_have(box):
    feed(box, messages(LOGIN, count=30))
    box.admit(messages(LOGIN, "later", 200))
    assert [(each.cause, each.counts["events"]) for each in box.consolidate()] == [("batch-full", 170)]


def test_maintain_enforces_retention(box, clock):
    box.set_policy(Policy(retention={"days": 1}))
    feed(box, messages(LOGIN))
    clock.advance(days=2)
    box.maintain()
    assert {each.status for each in box.events()} == {"erased"}


def test_a_job_that_fails_is_reported_and_tried_later_while_the_others_go_on():
    ran, health = [], Health()

    def failing():
        ran.append("bad")
        raise ValueError("a customer's words")

    jobs = {"bad": failing, "good": lambda: ran.append("good") or True}
    runner = JobThread(Job("job", lambda: jobs, longest_backoff=60), health, threading.Event())
    runner._failing["job bad"] = (20, 0)
    assert runner.one_round() and runner.one_round()
    assert ran == ["bad", "good", "good"]
    assert health.troubles(vital=True) == {"job bad": "It failed with ValueError."}
    del jobs["bad"]  # as when another worker has done it
    runner.one_round()
    assert health.troubles(vital=True) == health.stuck() == {}


def test_health_fails_while_work_waits_on_a_task_that_fails_or_never_takes_it_up():
    now = [0]
    health = Health(300, lambda: now[0])

    def stuck_after(seconds):
        now[0] += seconds
        return set(health.stuck())

    health.waiting("idle", True)
    for expected in (set(), {"idle", "failing"}):
        health.failed("failing", StoreError("It is down."))
        health.failed("webhook", DeliveryError("It is down."), vital=False)
        assert stuck_after(200) == expected
    with health.working("failing"):
        assert stuck_after(0) == {"idle", "failing"}
    health.report("failing", None)
    with health.working("idle"):
        assert stuck_after(800) == set()
        assert stuck_after(200) == {"idle"}
        health.report("idle", None)
    assert stuck_after(10_000) == set()
