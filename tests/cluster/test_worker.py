"""Workers under strain: held back, blocked, stopped, misconfigured."""

import json
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from rifflebox.api.demo import example_file
from rifflebox.clock import now
from rifflebox.ledger import commits
from rifflebox.ledger.ledger import Ledger
from rifflebox.streams.worker.consumer import SafeConsumer
from tests.cluster.inputs import ending_at, feedback
from tests.services import eventually, free_ports
from tests.services.receiver import Receiver
from tests.support import BILLING, LOGIN, messages


def drop_the_first_fetch():
    """As Faust can around a rebalance."""
    real = SafeConsumer._getmany

    async def dropping(*arguments, **options):
        if any((await real(*arguments, **options)).values()):
            SafeConsumer._getmany = real
        return {}

    SafeConsumer._getmany = dropping


def test_records_that_faust_drops_are_read_again_with_no_restart(rig):
    rig.set_up()
    rig.produce(messages(LOGIN))
    worker = rig.start_worker(first=drop_the_first_fetch).ready()
    eventually(lambda: not rig.unread())
    assert [each.text for each in rig.events()] == LOGIN and len(worker.logged("are read again")) == 1


def test_offsets_wait_for_the_ledger_and_a_stop_commits_them_and_leaves_the_group(rig):
    rig.set_up()
    first = rig.start_worker().ready()
    with closing(Ledger(rig.store, create=False)) as ledger, ledger.write("default") as tx:
        commits.lock_counter(tx, "events")
        rig.produce(messages(LOGIN))
        time.sleep(3)  # many times the interval between commits
        assert rig.unread() == 5
        first.kill()
    second = rig.start_worker().ready()
    rig.produce(messages(BILLING, "b", count=3_000))
    eventually(lambda: second.metric("records_total", outcome="admitted") > 5)
    assert second.stop() == 0 and second.logged("has stopped")
    held = rig.events()
    assert [each.text for each in held[:5]] == LOGIN
    assert len(held) + rig.unread() == 3_005


def test_a_full_inbox_holds_back_its_own_topic_and_no_other(rig):
    rig.set_up(
        """
        batch = { size = 200, max_wait_seconds = 0.2 }
        worker.max_pending = 300
        topics."~backfill".scope = "old"
        topics."~live".scope = "new"
        """
    )
    rig.configure("max.poll.interval.ms = 4000")
    with closing(Ledger(rig.store, create=True)) as ledger, ledger.lock("old"):
        rig.produce(messages(LOGIN, count=2_500), "backfill")
        worker = rig.start_worker()
        eventually(lambda: worker.metric("held_back", topic=f"{rig.prefix}backfill"))
        rig.produce(messages(BILLING), "live")
        eventually(lambda: [each["scope"] for each in rig.state("concepts").values()] == ["new"])
        assert 300 <= len(rig.events("old")) < 500
        eventually(lambda: worker.metric("lag_records") == 2_500 - worker.metric("pending_events", scope="old"))
        time.sleep(4)  # longer than the interval
        assert not worker.problems() and worker.get("/healthz")[0] == 200
    rig.settle()
    assert [each.id for each in rig.events("old")] == [f"m{n}" for n in range(2_500)]


def test_when_nearly_all_is_dead_lettered_it_says_why_and_replay_admits_them_once_the_policy_is_mended(rig, cli):
    rig.set_up()
    worker = rig.start_worker().ready()
    rows = [{"author": f"person{n}@example.com", "wortlaut": LOGIN[n % 5]} for n in range(30)]
    rig.produce([*rows, b"\xff"])
    (reason,) = eventually(worker.problems).values()
    assert "dead letters" in reason and "no `text` field" in reason
    rig.settle()
    assert worker.get("/healthz")[0] == 200

    assert "0 admitted, 31 still rejected" in cli("replay", *rig.options).out
    rig.write_policy('sources.feedback.columns.text = "wortlaut"')
    done = cli("replay", *rig.options)
    assert done.code == 1 and "30 admitted, 1 still rejected" in done.out and "offset 30: it holds bytes" in done.out
    assert "0 admitted, 1 still rejected" in cli("replay", *rig.options).out
    rig.settle()
    with rig.box() as box:
        # Read from the topic: in the rejects' own text, every author is "[email]".
        assert ([each.support for each in box.concepts()], len(list(box.rejects()))) == ([30], 1)
    eventually(lambda: not worker.problems())

    rig.produce(rows)
    eventually(worker.problems)
    rig.produce(messages(BILLING, count=40))
    eventually(lambda: not worker.problems())


def test_a_sent_file_raises_each_alert_once_and_a_webhook_that_is_down_holds_up_nothing(
    rig, cli, csv_file, monkeypatch
):
    file = csv_file(ending_at(now(), feedback(example_file(), 584)))
    with Receiver() as up, Receiver(503) as down:
        monkeypatch.setenv("DOWN_URL", f"{down.url}/secret-path")
        rig.set_up(
            f"""
            batch.max_wait_seconds = 0.5
            worker = {{ alerts_every_seconds = 0, digest_every_seconds = 0 }}
            webhooks.up.url = "{up.url}"
            webhooks.down = {{ url_env = "DOWN_URL", format = "slack" }}
            webhooks.elsewhere = {{ url = "{up.url}", scopes = ["another"] }}
            """,
            partitions=1,
        )
        workers = [rig.start_worker(), rig.start_worker()]
        for _ in range(2):
            assert "Sent 584 messages" in cli("send", file, *rig.options).out
        eventually(lambda: up.requests and len(down.requests) > 1)
        rig.settle()
        eventually(lambda: any(each.get("digest", {}).get("messages") == 578 for each in rig.messages("insights")))
        alerts = [each for each in rig.messages("insights") if each["type"] == "alert"]
        eventually(lambda: [json.loads(each.body) for each in up.requests] == alerts)
        # By its messages, since a rise may be seen before they have a concept.
        assert set(Counter(own for each in alerts for own in each["alert"]["events"]).values()) == {1}
        assert any("list" in json.dumps(each["alert"]["quotes"]) for each in alerts)
        assert not any(worker.ready().problems() or "secret-path" in worker.output for worker in workers)
        down.status = 200
        eventually(lambda: down.requests[-1].status == 200, 180)
    assert len(rig.events()) == 584


def test_aborted_records_are_not_read_and_a_topic_that_is_made_again_is_read_afresh(apache_kafka, rig):
    rig.set_up(partitions=1)
    topic, producer = f"{rig.prefix}feedback", rig.producer(**{"transactional.id": rig.prefix})
    rig.start_worker().ready()
    producer.init_transactions()
    for number, text in enumerate(LOGIN):
        producer.begin_transaction()
        producer.produce(topic, text)
        producer.flush()
        producer.abort_transaction() if number % 2 else producer.commit_transaction()
    rig.settle()
    assert [each.text for each in rig.events()] == LOGIN[::2]

    admin = AdminClient({"bootstrap.servers": rig.address})
    admin.delete_topics([topic])[topic].result()
    eventually(lambda: rig.cluster.create_topics(1, None)[topic])
    rig.produce(LOGIN[:1])
    eventually(lambda: len(rig.events()) == 4)
    assert not rig.workers[0].logged("expired")


def test_records_that_expire_unread_are_logged_and_counted(apache_kafka, rig):
    rig.set_up(partitions=1)
    topic, admin = f"{rig.prefix}feedback", AdminClient({"bootstrap.servers": rig.address})
    worker = rig.start_worker()
    rig.produce(LOGIN)
    worker.ready()
    rig.settle()
    # The second is a group with no offsets, as after a restore.
    for first, options in ((5, []), (10, ["--group", f"{rig.prefix}new"])):
        assert worker.stop() == 0
        rig.produce(BILLING)
        (deleted,) = admin.delete_records([TopicPartition(topic, 0, first + 3)]).values()
        deleted.result()
        worker = rig.start_worker(*options)
        eventually(lambda worker=worker: worker.metric("records_total", outcome="admitted") == 2)
        (line,) = eventually(lambda worker=worker: worker.logged("expired"))
        assert (line["level"], line["topic"], line["first"], line["last"]) == ("error", topic, first, first + 2)
        assert worker.metric("expired_records_total", topic=topic) == 3


@pytest.mark.parametrize("login", ["PLAIN", "SCRAM-SHA-512", "certificate"])
def test_tls_and_sasl_settings_serve_both_clients(apache_kafka, rig, login, monkeypatch, csv_file, cli):
    rig.set_up()
    files = Path(apache_kafka.folder)
    settings = {"ssl.ca.location": files / "certificate.pem"}
    if login == "certificate":
        settings |= {"ssl.certificate.location": files / "certificate.pem", "ssl.key.location": files / "key.pem"}
        port, settings["security.protocol"] = apache_kafka.tls, "SSL"
    else:
        settings |= {"security.protocol": "SASL_SSL", "sasl.mechanism": login, "sasl.username": "tester"}
        port = apache_kafka.sasl
        monkeypatch.setenv("RIFFLEBOX_KAFKA_SASL_PASSWORD", apache_kafka.password)
    rig.address = f"127.0.0.1:{port}"
    rig.config_file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    worker = rig.start_worker()
    assert cli("send", csv_file(messages(LOGIN)), *rig.options).code == 0
    eventually(lambda: worker.logged("has started") and rig.state("concepts"))
    assert apache_kafka.password not in worker.output

    if login != "certificate":
        monkeypatch.setenv("RIFFLEBOX_KAFKA_SASL_PASSWORD", "wrong")
        assert cli("tail", "diffs", *rig.kafka_options).is_one_line_error("uthentication", "--kafka-config")
    rig.config_file.write_text("security.protocol=SSL")
    assert cli("tail", "diffs", *rig.kafka_options).is_one_line_error("certificate verify failed")


@pytest.mark.parametrize(
    ("policy", "options", "words"),
    [
        ('topics."~absent" = {}', [], ["absent", "topics create"]),
        ('topics."~diffs" = {}', [], ["own output"]),
        ('sources.feedback.signature_key_env = "UNSET_KEY"', [], ["Set UNSET_KEY"]),
        ('webhooks.team.url_env = "UNSET_URL"', [], ["Set UNSET_URL"]),
        ("", ["--broker", "127.0.0.1:{}"], ["Cannot reach Kafka", "refused"]),
        ("", ["--qdrant", "http://127.0.0.1:{}"], ["Qdrant server"]),
        ("", ["--listen", "nowhere"], ["HOST:PORT"]),
    ],
    ids=["topic", "loop", "key", "webhook", "broker", "qdrant", "listen"],
)
def test_a_worker_that_cannot_start_says_why(rig, policy, options, words):
    rig.set_up()
    rig.write_policy(policy)
    worker = rig.start_worker(*(each.format(*free_ports(1)) for each in options))
    assert worker.process.wait(60) == 1
    (line,) = worker.output.splitlines()
    assert [word for word in words if word not in line] == []
