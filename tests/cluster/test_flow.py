"""One worker reads three topics into two scopes. Each test looks at one side of what came of it."""

import hashlib
import hmac
import json
import re
import sys
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import jsonschema
import pytest

from rifflebox.schemas.topics import Topic
from tests.processes import in_a_process
from tests.services import eventually
from tests.support import BILLING, CRASH, DARK_MODE, INJECTION, LOGIN, SUSPECT, as_published, messages

POLICY = """
batch.max_wait_seconds = 0.3
[topics."~reviews"]
source = "reviews"
scope = "shop"
[topics."~notes"]
format = "text"
[topics."~tickets"]
source = "tickets"
[sources.reviews]
columns = { text = "review.body", author = "user", id = "ref", time = "at" }
[sources.tickets]
tier = "customer"
signature_key_env = "TICKETS_KEY"
"""
ODD = "The gondola timetable overlaps my beekeeping roster"
BAD = {
    b"caf\xe9 zanzibar": "not UTF-8",
    None: "tombstone",
    b'{"review": {"body": "zanzibar': "not valid JSON",
    b'{"comment": "zanzibar"}': "no `review.body` field",
    json.dumps({"review": {"body": "zanzibar " * 12_000}}).encode(): "past the limit of 100,000",
    b"zanzibar " * 230_000: "past the limit of 2,000,000",
    json.dumps({"comment": INJECTION}).encode(): "no `review.body` field",
}


def reviews(texts, prefix):
    return [
        {"ref": row["id"], "user": row["author"], "review": {"body": row["text"]}, "at": "2026-03-01", "tier": "staff"}
        for row in messages(texts, prefix)
    ]


def signed(value, key):
    return {"rifflebox-signature": "sha256=" + hmac.new(key, value, hashlib.sha256).hexdigest()}


@pytest.fixture(scope="module")
def rig(new_rig):
    with new_rig() as rig, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TICKETS_KEY", "new-key old-key")
        patch.setenv("BROKER_URL", "no scheme of Faust's://")
        for service, link in product(("", "_KAFKA", "_BROKER", "_STORE", "_QDRANT"), ("SERVICE_HOST", "PORT")):
            patch.setenv(f"RIFFLEBOX{service}_{link}", "as Kubernetes sets it")
        rig.set_up(POLICY)
        worker = rig.start_worker(is_fresh=True)  # libraries read the environment as they load
        rig.produce([*reviews(LOGIN, "l"), *BAD, *reviews([INJECTION, SUSPECT, ODD], "x")], "reviews")
        rig.produce(reviews(CRASH[:3], "c") + reviews(DARK_MODE[:1], "d"), "reviews")
        for codec, text in zip(("none", "gzip", "snappy", "lz4", "zstd"), BILLING, strict=True):
            rig.produce([text] + ["Good app"] * 9, "notes", **{"compression.type": codec, "linger.ms": 200})
        rig.produce(['{"text": "still plain text"}'], "notes")
        for number, key in enumerate((b"new-key", b"old-key", b"wrong-key", None)):
            value = json.dumps({"id": f"t{number}", "text": LOGIN[number]}).encode()
            rig.produce([value], "tickets", key and signed(value, key))
        worker.ready()
        rig.settle()
        rig.before_edits = {topic: rig.state(topic) for topic in ("concepts", "residuals", "quarantine")}
        edits = [each | {"review": {"body": "Thanks"}} for each in reviews(CRASH[:3], "c")]
        rig.produce(edits + reviews(DARK_MODE, "d") + reviews([INJECTION], "gone"), "reviews")
        rig.settle()
        rig.produce(reviews(["Thanks"], "gone"), "reviews")
        eventually(lambda: {each["scope"] for each in rig.messages("insights")} == {"shop", "default"})
        rig.settle()
        yield rig


def test_the_policy_maps_a_topic_to_a_scope_a_source_and_fields(rig):
    first = rig.events("shop")[0]
    assert (first.id, first.source, first.text, first.tier) == ("l0", "reviews", LOGIN[0], "anonymous")
    assert (first.time, first.origin) == (datetime(2026, 3, 1, tzinfo=UTC), f"{rig.prefix}reviews partition 0 offset 0")
    assert {each.source for each in rig.events()} == {f"{rig.prefix}notes", "tickets"}


def test_plain_text_in_any_compression_counts_once_for_each_record_at_the_time_of_the_record(rig):
    notes = [each for each in rig.events() if each.source != "tickets"]
    expected = [text for first in BILLING for text in (first, *["Good app"] * 9)]
    assert [each.text for each in notes] == [*expected, '{"text": "still plain text"}']
    stamps = [datetime.fromtimestamp(each.timestamp / 1000, UTC) for each in rig.records("notes")]
    assert all(abs(each.time - stamp) < timedelta(milliseconds=1) for each, stamp in zip(notes, stamps, strict=True))


def test_bad_records_go_to_dead_letters_with_their_cause_and_the_partition_moves_on(rig):
    letters = sorted(
        (each for each in rig.messages("dead-letters") if each["scope"] == "shop"), key=lambda x: x["offset"]
    )
    assert [(each["topic"], each["offset"]) for each in letters] == [(f"{rig.prefix}reviews", n) for n in range(5, 12)]
    assert [cause for each, cause in zip(letters, BAD.values(), strict=True) if cause not in each["reason"]] == []
    assert ODD in {each.text for each in rig.events("shop")}


def test_a_source_that_must_sign_is_admitted_with_any_of_its_keys_and_with_no_other(rig):
    assert [(each.id, each.tier) for each in rig.events() if each.source == "tickets"] == [
        ("t0", "customer"),
        ("t1", "customer"),
    ]
    reasons = {each["offset"]: each["reason"] for each in rig.messages("dead-letters") if each["source"] == "tickets"}
    assert "not a valid signature" in reasons.pop(2) and "no `rifflebox-signature` header" in reasons.pop(3)
    assert not reasons


@pytest.mark.parametrize("topic", Topic)
def test_every_message_is_keyed_and_versioned_and_fits_the_published_schema(rig, topic, cli):
    schema, records = json.loads(cli("schema", topic).out), rig.records(topic)
    assert records
    for record in records:
        headers = dict(record.headers)
        assert record.key.startswith((b"shop", b"default")) and headers["version"] == b"1"
        if record.value is not None:
            message = json.loads(record.value)
            assert message["id"].encode() == headers["id"]
            jsonschema.validate(message | {"added_later": 1}, schema)
            with pytest.raises(jsonschema.ValidationError):
                jsonschema.validate(message | {"version": 2}, schema)


def test_replaying_concepts_gives_the_ledgers_and_a_retracted_one_is_tombstoned(rig):
    expected = {}
    for scope in ("shop", "default"):
        with rig.box(scope) as box:
            live = [each for each in box.concepts() if each.state not in ("retracted", "archived")]
            expected |= {f"{scope}/{each.id}": as_published(each) for each in live}
    assert {key: each["concept"] for key, each in rig.state("concepts").items()} == expected
    (gone,) = rig.before_edits["concepts"].keys() - expected.keys()
    assert "camera" in rig.before_edits["concepts"][gone]["concept"]["label"].lower()


def test_a_message_that_stops_being_residual_or_quarantined_is_tombstoned(rig):
    def own_ids(state):
        return {each["event"] for each in state.values() if each["scope"] == "shop"}

    assert own_ids(rig.before_edits["residuals"]) == {"x1", "x2", "d0"}
    assert own_ids(rig.state("residuals")) == {"x1", "x2", "c0", "c1", "c2", "gone0"}
    assert {each["event"] for each in rig.messages("quarantine")} == {"x0", "gone0"}
    assert own_ids(rig.state("quarantine")) == {"x0"}


@pytest.mark.parametrize(
    ("words", "topics"),
    [
        ("previous instructions", {"quarantine"}),
        ("zebras", set()),
        ("zanzibar", set()),
        ("author-", set()),
        ("ogin", {"concepts", "insights", "residuals"}),
    ],
    ids=["quarantined", "suspect", "rejected", "authors", "ordinary"],
)
def test_text_is_only_on_the_topics_that_may_carry_it(rig, words, topics):
    assert {each for each in Topic if any(words.encode() in (r.value or b"") for r in rig.records(each))} == topics


def test_diffs_follow_the_chain_in_order(rig):
    diffs = [each for each in rig.messages("diffs") if each["scope"] == "shop"]
    with rig.box("shop") as box:
        assert [each["commit"]["hash"] for each in diffs] == [each.hash for each in reversed(box.log())]
    added = [op for each in diffs for op in each["operations"] if op["op"] == "add"]
    assert {"event": "e1", "start": 0, "end": len(LOGIN[0])}.items() <= added[0].items()


def test_metrics_count_what_happened(rig):
    (worker,) = rig.workers
    assert worker.metric("records_total", source="reviews", outcome="rejected") == len(BAD)
    assert worker.metric("records_total", source="reviews", outcome="duplicate") == 1
    assert worker.metric("verdicts_total", scope="shop", verdict="quarantine") == 2
    with rig.box("shop") as box:
        batches = box.log()[:-1]
    assert worker.metric("batch_seconds_count", scope="shop") == len(batches)
    assert worker.metric("operations_total", scope="shop", op="add") == sum(each.counts["add"] for each in batches) == 3
    assert worker.metric("source_silence_seconds", source="tickets") > 0
    for gauge in ("lag_records", "pending_events", "relay_lag_entries"):
        eventually(lambda gauge=gauge: f"rifflebox_{gauge}{{" in worker.get("/metrics")[1] and not worker.metric(gauge))
    assert (worker.get("/healthz")[0], worker.get("/nothing")[0], worker.metric("ready")) == (200, 404, 1)


def test_logs_are_json_with_no_customer_text_and_no_secret(rig):
    (worker,) = rig.workers
    assert worker.logged("dead letters") and worker.logged("A batch was committed")
    password = re.findall("://\\w+:(\\w+)@", rig.store)
    words = ("ogin", "illed", "zanzibar", "zebras", "instructions", "author-", "new-key", *password)
    assert [each for each in words if each in worker.output] == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_listens_on_one_port_and_only_on_loopback(rig):
    process = Path(f"/proc/{rig.workers[0].process.pid}")
    sockets = {str(path.resolve()).rpartition("[")[2][:-1] for path in (process / "fd").iterdir()}
    rows = [
        line.split()
        for name in ("tcp", "tcp6")
        if (process / "net" / name).exists()
        for line in (process / "net" / name).read_text().splitlines()
    ]
    assert [row[1].partition(":")[0] for row in rows if row[3] == "0A" and row[9] in sockets] == ["0100007F"]


def test_tail_prints_each_topic_for_a_person_and_for_a_program(rig, cli):
    expected = {
        "concepts": "5 messages",
        "diffs": "k1 policy",
        "insights": "THEMES",
        "quarantine": "override-instructions",
        "residuals": "(suspect, so withheld)",
        "dead-letters": "offset 6: it is a tombstone",
        f"{rig.prefix}notes": "Good app",
    }
    for topic, words in expected.items():
        assert words in cli("tail", topic, *rig.kafka_options).out
    lines = cli("tail", "concepts", "--format", "json", *rig.kafka_options).lines
    assert {each["key"]: each["value"] for each in lines}.items() >= rig.state("concepts").items()
    assert None in [each["value"] for each in lines]
    assert len(cli("tail", "diffs", "--follow", "--limit", 2, *rig.kafka_options).out.splitlines()) == 2


def test_resend_rebuilds_the_topics_with_the_same_ids_and_tombstones_what_the_ledger_lacks(rig):
    before, diffs = rig.state("concepts"), [each["id"] for each in rig.messages("diffs")]
    producer = rig.producer(partitioner="murmur2_random")
    producer.produce(f"{rig.prefix}concepts", b'{"id": "from a lost future"}', b"shop/c999")
    producer.produce(f"{rig.prefix}concepts", None, next(iter(before)))
    producer.flush()
    assert in_a_process("topics", "resend", *rig.options).code == 0
    rig.settle()
    assert rig.state("concepts") == before
    assert sorted(json.loads(each.value)["id"] for each in rig.records("diffs")) == sorted(diffs * 2)
