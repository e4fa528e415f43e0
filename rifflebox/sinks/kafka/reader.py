"""Reading a topic outside any consumer group."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaError, TopicPartition

from rifflebox.sinks.kafka.admin import Admin
from rifflebox.sinks.kafka.broker import Broker, KafkaRecord
from rifflebox.sinks.kafka.clients import MISSING, explaining_faults, fault, make

_PATIENCE_SECONDS = 30
_READING = {
    "group.id": "rifflebox-reader",  # the client wants one; it is never joined
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 8_192,
}


def read_topic(
    broker: Broker,
    topic: str,
    *,
    follow: bool = False,
    only_new: bool = False,
    within: Mapping[int, range] | None = None,
) -> Iterator[KafkaRecord]:
    """From the start to the end, or with `follow` for ever. `within` keeps to these partitions and offsets."""
    partitions = Admin(broker).require([topic])[topic]
    starts = {
        number: within[number].start if within else OFFSET_END if only_new else OFFSET_BEGINNING
        for number in range(partitions)
        if within is None or number in within
    }
    unfinished, heard = set(starts), time.monotonic()
    with explaining_faults(broker, f"read {topic} from"), closing(make(Consumer, broker, _READING)) as consumer:
        consumer.assign([TopicPartition(topic, number, offset) for number, offset in starts.items()])
        while follow or unfinished:
            message = consumer.poll(0.2)
            if message is None:
                if not follow and time.monotonic() - heard > _PATIENCE_SECONDS:
                    raise fault(broker, f"read {topic} from", KafkaError(KafkaError._TIMED_OUT))
                continue
            error, number, offset = message.error(), message.partition() or 0, message.offset() or 0
            if error and (error.code() in (*MISSING, KafkaError.TOPIC_AUTHORIZATION_FAILED) or error.fatal()):
                raise fault(broker, f"read {topic} from", error)
            if not error and (within is None or offset in within[number]):
                yield _record(message)
            is_past = not error and within is not None and offset + 1 >= within[number].stop
            if is_past:
                consumer.pause([TopicPartition(topic, number)])
            if is_past or (error and error.code() == KafkaError._PARTITION_EOF):
                unfinished.discard(number)
            heard = time.monotonic()


def _record(message: Any) -> KafkaRecord:
    place, stamp = (message.topic(), message.partition(), message.offset()), message.timestamp()[1]
    return KafkaRecord(*place, stamp if stamp > 0 else None, message.key(), message.value(), message.headers() or ())
