"""Making topics, and asking the broker how they stand."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    OFFSET_INVALID,
    Consumer,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from rifflebox.schemas.errors import DeliveryError
from rifflebox.schemas.topics import COMPACTED, COMPACTION_LAG, SETTINGS, Topic
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.sinks.kafka.clients import explaining_faults, fault, make

_NO_COORDINATOR = (
    KafkaError.NOT_COORDINATOR,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
)
_PATIENCE_SECONDS = 10


class Progress(NamedTuple):
    """Of a consumer group in a partition, in offsets."""

    first: int
    committed: int
    """Negative if the group has none."""
    end: int

    @property
    def lag(self) -> int:
        return max(0, self.end - max(self.committed, self.first))


class Admin:
    """Each call blocks for up to about ten seconds, and raises DeliveryError."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._errors: list[KafkaError] = []
        self._onlookers: dict[str, Consumer] = {}
        self._client = make(AdminClient, broker, {"error_cb": self._errors.append})

    def topics(self) -> dict[str, int]:
        """The number of partitions of each topic that this user may see."""
        self._client.poll(0)
        self._errors.clear()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                found = self._client.list_topics(timeout=2).topics
                return {name: len(each.partitions) for name, each in found.items() if each.partitions}
            except KafkaException as error:
                # The call says only that it timed out. Why is told to the callback.
                self._client.poll(0)
                causes = [each for each in self._errors if each.code() != KafkaError._ALL_BROKERS_DOWN]
                if (causes and len(causes) < len(self._errors)) or time.monotonic() > deadline:
                    raise fault(self._broker, "reach", causes[-1] if causes else error.args[0]) from error

    def require(self, names: Collection[str]) -> dict[str, int]:
        found = self.topics()
        if missing := [name for name in names if name not in found]:
            raise DeliveryError(
                f"Kafka at {self._broker.address} has no topic {', '.join(missing)}, or hides it from this user. "
                "`rifflebox topics create` makes the output topics and those that the policy reads."
            )
        return {name: found[name] for name in names}

    def create(self, wanted: Mapping[str, Mapping[str, str]], partitions: int, replication: int | None) -> list[str]:
        """Returns those that were made. One that exists is left as it is."""
        held = self.topics()
        new = [
            NewTopic(name, partitions, replication or -1, config=dict(settings))
            for name, settings in wanted.items()
            if name not in held
        ]
        outcomes = self._client.create_topics(new, request_timeout=3 * _PATIENCE_SECONDS) if new else {}
        for name, outcome in outcomes.items():
            if (error := outcome.exception()) and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise fault(self._broker, f"create {name} in", error.args[0])
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self.topics().keys() >= wanted.keys() and time.monotonic() < deadline:
            time.sleep(0.1)  # brokers learn of a topic a moment after it is made
        return [name for name, outcome in outcomes.items() if not outcome.exception()]

    def settings(self, topics: Collection[str]) -> dict[str, dict[str, str]]:
        asked = [ConfigResource(ConfigResource.Type.TOPIC, name) for name in topics]
        found = {}
        for resource, outcome in self._client.describe_configs(asked, request_timeout=_PATIENCE_SECONDS).items():
            with explaining_faults(self._broker, f"read the settings of {resource.name} in"):
                found[resource.name] = {name: entry.value for name, entry in outcome.result().items()}
        return found

    def shorten_compaction_lags(self) -> list[str]:
        """Of the compacted topics, where it is longer than ours. Returns those topics. This can lose no state."""
        ours = {self._broker.prefix + topic: SETTINGS[topic][COMPACTION_LAG] for topic in COMPACTED}
        late = [name for name, has in self.settings(ours).items() if int(has[COMPACTION_LAG]) > int(ours[name])]
        for name in late:
            entry = ConfigEntry(COMPACTION_LAG, ours[name], incremental_operation=AlterConfigOpType.SET)
            resource = ConfigResource(ConfigResource.Type.TOPIC, name, incremental_configs=[entry])
            with explaining_faults(self._broker, f"change the settings of {name} in"):
                self._client.incremental_alter_configs([resource], request_timeout=_PATIENCE_SECONDS)[resource].result()
        return late

    def misconfigured(self) -> Iterator[str]:
        """Settings of the output topics under which they would lose state, or keep text for too long."""
        for name, has in self.settings(self._broker.outputs).items():
            topic = self._broker.outputs[name]
            wanted = SETTINGS[topic]["cleanup.policy"]
            if set(wanted.split(",")) != set(has["cleanup.policy"].replace(" ", "").split(",")):
                yield f"{name} has cleanup.policy={has['cleanup.policy']}. Set it to {wanted}."
            elif topic == Topic.INSIGHTS and has["retention.ms"] == "-1":
                yield f"{name} keeps customers' words for ever. Give it a retention.ms."
            elif topic in COMPACTED and int(has[COMPACTION_LAG]) > int(SETTINGS[topic][COMPACTION_LAG]):
                yield f"{name} can keep erased text for over a day. Run `rifflebox topics create` to mend that."

    def partitions_in_use(self, topic: str) -> list[int]:
        """Those that have ever held a record."""
        places = [TopicPartition(topic, number, OFFSET_END) for number in range(self.require([topic])[topic])]
        with self._onlooker("rifflebox-reader", topic) as onlooker:
            ends = onlooker.offsets_for_times(places, _PATIENCE_SECONDS)
        return [each.partition for each in ends if each.offset > 0]

    def lag(self, group: str, topics: Collection[str]) -> dict[tuple[str, int], int]:
        return {place: each.lag for place, each in self.progress(group, topics).items()}

    def progress(self, group: str, topics: Collection[str]) -> dict[tuple[str, int], Progress]:
        places = [(name, number) for name, count in self.require(topics).items() for number in range(count)]

        def offsets(ask: Callable[..., list[TopicPartition]], start: int) -> dict[tuple[str, int], int]:
            found = ask([TopicPartition(*place, start) for place in places], _PATIENCE_SECONDS)
            return {(each.topic, each.partition): each.offset for each in found}

        with self._onlooker(group, f"the group {group}") as onlooker:
            first, end = (offsets(onlooker.offsets_for_times, edge) for edge in (OFFSET_BEGINNING, OFFSET_END))
            done = offsets(partial(_committed, onlooker), OFFSET_INVALID)
        return {place: Progress(first[place], done[place], end[place]) for place in places}

    @contextmanager
    def _onlooker(self, group: str, whose: str) -> Iterator[Consumer]:
        """A consumer that never joins: librdkafka's admin call for offsets aborts the process if a broker restarts."""
        onlooker = self._onlookers.pop(group, None)  # one that fails is not used again
        if onlooker is None:
            onlooker = make(Consumer, self._broker, {"group.id": group, "enable.auto.commit": False})
        while onlooker.poll(0) is not None:
            pass  # only errors arrive here, and they would pile up
        with explaining_faults(self._broker, f"read the offsets of {whose} in"):
            onlooker.list_topics(timeout=_PATIENCE_SECONDS)  # or it would go by old partitions and leaders for minutes
            yield onlooker
        self._onlookers[group] = onlooker


def _committed(onlooker: Consumer, places: list[TopicPartition], seconds: float) -> list[TopicPartition]:
    """A new cluster takes a moment to settle which broker keeps a group, and librdkafka does not wait for it."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return onlooker.committed(places, seconds)
        except KafkaException as error:
            if error.args[0].code() not in _NO_COORDINATOR or time.monotonic() > deadline:
                raise
        time.sleep(0.2)
