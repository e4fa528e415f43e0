"""What the broker takes and keeps. These need no worker process."""

import random
from contextlib import closing, suppress

import jsonschema
import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from rifflebox.clock import now
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas.errors import DeliveryError
from rifflebox.schemas.messages import json_schema
from rifflebox.schemas.topics import COMPACTED, SETTINGS, Topic
from rifflebox.sinks.kafka.admin import Admin
from rifflebox.sinks.kafka.compaction import Compaction
from rifflebox.sinks.topics import topic_sinks
from tests.cluster.inputs import OVERSIZED
from tests.services import eventually
from tests.support import INJECTION, LOGIN, feed, jobs_of, messages


def settings_of(rig, topic):
    return Admin(rig.broker).settings([rig.prefix + topic])[rig.prefix + topic]


def change(rig, topic, settings):
    admin = AdminClient({"bootstrap.servers": rig.address})
    entries = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in settings.items()]
    resource = ConfigResource("topic", rig.prefix + topic, incremental_configs=entries)
    admin.incremental_alter_configs([resource])[resource].result()
    eventually(lambda: settings_of(rig, topic).items() >= settings.items())


def relay(rig):
    with closing(Ledger(rig.store, create=False)) as ledger:
        relaying = jobs_of(ledger, now, list(topic_sinks(rig.broker).values())).relays
        while any([job() for job in relaying.due_for_topics().values()]):  # noqa: C419  each must run
            pass


@pytest.mark.parametrize("limit", [None, 20_000])
def test_a_record_that_is_too_large_is_cut_and_holds_up_no_other(rig, limit, request):
    rig.set_up(partitions=1)
    if limit:
        request.getfixturevalue("apache_kafka")
        change(rig, "quarantine", {"max.message.bytes": str(limit)})
    noise = "".join(map(chr, random.Random(1).choices(range(0xE0020, 0xE007F), k=len(OVERSIZED["text"]))))
    with rig.box() as box:
        feed(box, [{"id": "before", "text": INJECTION}, {"id": "large", "author": "zed", "text": f"Nice app{noise}"}])
        feed(box, [{"id": "after", "text": f"Hello. {INJECTION}"}])
        relay(rig)
        held = {each["event"]: each for each in rig.state("quarantine").values()}
        assert {own: each["truncated"] for own, each in held.items()} == {
            "before": False,
            "large": True,
            "after": False,
        }
        assert held["large"]["text"].startswith(f"Nice app{noise[:1000]}")
        jsonschema.validate(held["large"], json_schema(Topic.QUARANTINE))
        box.erase(author="zed")
    relay(rig)
    assert {each["event"] for each in rig.state("quarantine").values()} == {"before", "after"}


def test_erased_text_leaves_compacted_topics_on_which_nothing_more_is_written(apache_kafka, rig, cli):
    """The topics have the settings of version 0.1.0, but for a lag of 2 seconds in place of a day."""
    rig.set_up(partitions=3)
    for topic in COMPACTED:
        change(rig, topic, {"max.compaction.lag.ms": "2000"})
    said = ["My marmoset ate the invoice", f"Marmoset. {INJECTION}"]
    with rig.box() as box:
        feed(box, [*messages(LOGIN), *({"author": "zed", "text": text} for text in said)])
        relay(rig)
        assert [len(rig.state(topic)) for topic in COMPACTED] == [1, 1, 1]
        box.erase(author="zed")
        for row in messages(LOGIN):
            box.erase(author=row["author"])
    relay(rig)
    compaction = Compaction(rig.broker, "default")

    def is_gone():
        compaction.roll_segments()
        return not any(record.value for topic in COMPACTED for record in rig.records(topic))

    eventually(is_gone, 120, "compaction")
    assert b"default/e0" in {record.key for record in rig.records("quarantine")}
    assert "e0" not in cli("tail", "quarantine", *rig.kafka_options).out


def test_topics_create_bounds_the_input_and_shortens_the_lag_of_topics_that_exist(apache_kafka, rig, cli):
    rig.set_up()
    kept = settings_of(rig, "feedback")
    assert kept["cleanup.policy"] == "delete" and int(kept["retention.ms"]) + int(kept["segment.ms"]) == 8 * 86_400_000
    change(rig, "feedback", {"retention.ms": "-1"})
    for topic, lag in (("quarantine", 86_400_000), ("concepts", 1000)):
        change(rig, topic, {"max.compaction.lag.ms": str(lag)})
    assert "quarantine can keep erased text for over a day" in cli("doctor", *rig.options).out
    assert cli("topics", "create", *rig.options).out.count("shortened") == 1
    eventually(lambda: settings_of(rig, "quarantine").items() >= SETTINGS[Topic.QUARANTINE].items())
    assert settings_of(rig, "concepts")["max.compaction.lag.ms"] == "1000"
    assert "feedback keeps raw text for ever" in cli("doctor", *rig.options).out


def test_lag_follows_a_change_to_the_cluster_at_once(rig, apache_kafka):
    rig.set_up(partitions=1)
    admin, topic = Admin(rig.broker), rig.prefix + "feedback"

    def lag():
        with suppress(DeliveryError):  # a new partition has no leader yet
            return admin.lag("readers", [topic])

    assert eventually(lag) == {(topic, 0): 0}
    client = AdminClient({"bootstrap.servers": rig.address})
    client.create_partitions([NewPartitions(topic, 2)])[topic].result()
    eventually(lambda: lag() == {(topic, 0): 0, (topic, 1): 0}, 30)
