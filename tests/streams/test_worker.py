"""The parts of a worker that need no broker."""

import json
import logging
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rifflebox import Rifflebox, logs
from rifflebox.insights.digest.messages import new_alerts
from rifflebox.ledger import commits, cursors
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import selection
from rifflebox.schemas import Finding, Policy, PolicyError
from rifflebox.schemas.messages import QuarantineMessage
from rifflebox.schemas.topics import Topic
from rifflebox.sinks.kafka.broker import Broker, KafkaRecord
from rifflebox.sinks.payloads import payload, shortened
from rifflebox.sinks.relay import Relay, Sink
from rifflebox.sinks.topics import topic_sinks
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.routes import routes
from rifflebox.streams.worker.consumer import Offsets
from tests.support import LOGIN, feed, messages

BROKER = Broker({})
AT = ("topic", 0)


def route(policy=""):
    return routes(Policy.from_toml(policy), "default", BROKER)[0]


def record(value, offset=0):
    raw = json.dumps(value).encode() if isinstance(value, dict) else value
    return KafkaRecord("topic", 0, offset, 1_767_225_600_000, None, raw, ())


@pytest.fixture
def ledger(any_store):
    with closing(Ledger(any_store, create=True)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("form", "value", "read"),
    [
        ("auto", b'\xef\xbb\xbf {"Text": "hi"}', "hi"),
        ("auto", b"[urgent] it broke", "[urgent] it broke"),
        ("auto", b"", ""),
        ("auto", b'[{"text": "hi"}]', "it is not a JSON object"),
        ("auto", b"\x00\x00\x00\x00\x07\x04hi", "it is binary"),
        ("auto", b'{"a":' * 100, "it nests deeper"),
        ("json", b"hi", "it is not valid JSON"),
        ("text", b"{not json", "{not json"),
    ],
)
def test_a_value_is_json_or_text_or_a_reject(form, value, read):
    (row,) = route(f'topics.topic.format = "{form}"').read([record(value)])
    if read.startswith("it "):
        assert row.reason.startswith(read)
    else:
        assert (row.message.text, row.message.time) == (read, "1767225600000")


@pytest.mark.parametrize("cut", [1, 2, 5])
def test_where_a_topic_is_cut_into_batches_and_how_often_it_is_read_changes_nothing(store, clock, cut):
    values = [{"id": "7", "text": "Slow"}, {"id": "7", "text": "Slow now"}, b"Good app", b"Good app", b"\xff", b"\xff"]
    records = [record(value, offset) for offset, value in enumerate(values)]
    with closing(Ledger(store, create=True)) as ledger:
        admitter = Pipeline.start(ledger, "default", None, clock).admitter("feedback", route().policy)
        for start in (*range(0, len(records), cut), 1, 3):
            admitter.admit("topic", route().read(records[start : start + cut]))
    with Rifflebox(store) as box:
        assert [each.text for each in box.events()] == ["Slow now", "Good app", "Good app"]
        assert [each.origin for each in box.rejects()] == [f"topic partition 0 offset {n}" for n in (4, 5)]


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.sampled_from(["fetch", "fetch", "finish", "finish", "drop", "commit", "rebalance", "other", "wait"]),
        max_size=40,
    )
)
def test_no_offset_is_committed_past_a_record_that_is_not_durable(steps):
    topic = [offset for offset in range(400) if offset % 7 not in (3, 4)]  # with gaps, as compaction leaves them
    offsets, durable, in_hand, position, committed = Offsets(), set(), [], 0, 0
    for step in [*steps, "rebalance", "fetch", *["finish"] * 45]:
        if step == "fetch":
            in_hand.append([each for each in topic if each >= position][:3])
            position = in_hand[-1][-1] + 1
            offsets.fetched(AT, in_hand[-1], position)
        elif step == "finish" and in_hand:
            durable.update(in_hand[0])
            offsets.finished((*AT, each) for each in in_hand.pop(0))
        elif step == "drop" and in_hand:
            in_hand.pop(0)
        elif step == "wait":
            offsets.turns[AT[0]] += 5
            position = offsets.go_back_for_dropped([AT]).get(AT, position)
        elif step == "commit":
            committed = offsets.safe().get(AT, committed)
        elif step in ("rebalance", "other"):
            if step == "other":  # another worker had the partition meanwhile
                durable.update(range(committed, committed + 5))
                committed += 5
            offsets.resumed(AT, committed)
            position = committed
        assert durable >= {each for each in topic if each < offsets.safe().get(AT, 0)}
    assert offsets.safe()[AT] > committed


def test_the_variables_that_kubernetes_sets_for_services_are_not_settings(monkeypatch):
    links = ("SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_TCP_CLIENTS", "PORT", "PORT_9092_TCP", "PORT_53_UDP_ADDR")
    before = Broker.load(None, None).properties
    for service in ("RIFFLEBOX", "RIFFLEBOX_KAFKA", "RIFFLEBOX_KAFKA_BOOTSTRAP", "RIFFLEBOX_KAFKA_SSL"):
        for link in links:
            monkeypatch.setenv(f"{service}_{link}", "tcp://127.0.0.1:1")
    monkeypatch.setenv("RIFFLEBOX_KAFKA_SASL_KERBEROS_SERVICE_NAME", "kafka")
    assert Broker.load(None, None).properties == before | {"sasl.kerberos.service.name": "kafka"}


@pytest.mark.parametrize("ending", ["delivered", "timed out"])
def test_a_relay_that_lost_the_lock_unawares_leaves_no_stale_state_on_the_topic(ledger, any_box, clock, ending):
    topic, concepts = [], topic_sinks(BROKER)[Topic.CONCEPTS]
    successor = Relay(ledger, replace(concepts, deliver=topic.extend), clock)

    def late(records):
        if not topic:
            feed(any_box, messages(LOGIN[:1], "later"))
            successor._send_page("default")
            topic.extend(records)
            if ending == "timed out":
                raise TimeoutError

    feed(any_box, messages(LOGIN))
    with ledger.write("default") as tx:
        cursors.create(tx, concepts.name, clock())
    with suppress(TimeoutError):
        Relay(ledger, replace(concepts, deliver=late), clock).relay_page("default")
    successor.relay_page("default")
    sent = [json.loads(each.value) for each in topic]
    assert [each["concept"]["support"] for each in sent] == [6, 5, 6]
    assert sent[0] == sent[2] and sent[0]["id"] != sent[1]["id"]
    assert successor.relay_page("default") is None


def test_one_relay_at_a_time_has_a_sink_in_a_scope(ledger, any_box, clock):
    feed(any_box, messages(LOGIN))
    inner = []
    sink = Sink("sink", Log.COMMITS, 10, lambda *_: ["message"], lambda _: inner.append(other.relay_page("default")))
    other = Relay(ledger, sink, clock)
    with ledger.write("default") as tx:
        cursors.create(tx, "sink", clock())
    assert (Relay(ledger, sink, clock).relay_page("default"), inner) == (1, [None])


def test_a_long_diff_is_cut_into_parts_that_fit_a_record(box, store):
    feed(box, [{"id": str(n), "text": "Thanks a lot for this.\n\n" * 500} for n in range(9)])
    with closing(Ledger(store, create=False)) as ledger, ledger.read("default") as tx:
        records = topic_sinks(BROKER)[Topic.DIFFS].render(tx, 1, 2)
    parts = [json.loads(each.value) for each in records]
    assert [(each["part"], each["parts"]) for each in parts] == [(1, 3), (2, 3), (3, 3)]
    assert sum(len(each["operations"]) for each in parts) == 4_500
    assert len({each["id"] for each in parts}) == 3 and max(len(each.value) for each in records) < 500_000


def test_whatever_a_message_holds_it_can_be_written_and_fits_a_record(clock):
    finding = Finding(rule="rule", score=1, start=0, end=1, field="half a pair \ud83d")
    about = dict.fromkeys(("id", "scope", "commit", "ref", "event", "source", "origin"), "\U000e0041" * 256)
    message = QuarantineMessage(
        **about, time=clock(), said=None, risk=1, campaign=None, findings=[finding] * 50_000, text="\x01" * 100_000
    )
    for value, most in ((payload(message), 900_000), (shortened(payload(message), 0), 25_000)):
        sent = QuarantineMessage.model_validate_json(value)
        assert len(value) <= most and sent.truncated and sent.model_dump().items() >= about.items()
        assert sent.findings[0].field == "half a pair ?"


def test_a_rise_is_an_alert_only_while_its_messages_are_being_said(demo_store):
    with closing(Ledger(demo_store, create=False)) as ledger, ledger.read("default") as tx:
        times = [selection.now(tx) + timedelta(days=n) for n in (0, 1, 3, 1000)]
        raised = [len(list(new_alerts(tx, Policy().digest, commits.head(tx), now))) for now in times]
    assert raised == [1, 1, 0, 0]


def test_a_librarys_log_keeps_its_wording_and_loses_its_values(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "captureWarnings", lambda _: None)
    logs.log_as_json()
    try:
        raise KeyError("zanzibar")
    except KeyError as error:
        for _ in range(3):
            logging.getLogger("faust").exception("Dropped %r at %d: %r\nzanzibar", b"zanzibar", 7, error)
    (line,) = capsys.readouterr().err.splitlines()
    assert "zanzibar" not in line
    assert (json.loads(line)["message"], json.loads(line)["error"]) == ("Dropped '…' at 7: 'KeyError'", "KeyError")


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("[topics.app.reviews]", "in quotes"),
        ('[topics."two words"]', "letters, digits"),
        ('topics.a.scope = ""', "printable"),
        ('topics.a.formats = "json"', "Did you mean `format`"),
        ("[webhooks.team]", "either `url` or `url_env`"),
        ('webhooks.team.url = "file:///etc/hosts"', "http://"),
        ('sources.a.signature_key_env = "the-secret-itself"', "name an environment variable"),
    ],
)
def test_a_mistake_in_the_policy_is_named(policy, words):
    with pytest.raises(PolicyError, match=words):
        Policy.from_toml(policy)
