"""Making librdkafka's clients, and explaining their faults."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from rifflebox.schemas.errors import DeliveryError, InputError, brief
from rifflebox.sinks.kafka.broker import Broker

C = TypeVar("C")
MISSING = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC, KafkaError._UNKNOWN_PARTITION)
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_FORBIDDEN = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)


class TooLargeError(DeliveryError):
    """A record, or the batch that it was in, is larger than the client or the topic takes."""


def make(kind: Callable[[dict[str, Any]], C], broker: Broker, needed: Mapping[str, Any]) -> C:
    """What is `needed` overrides the user's settings."""
    try:
        return kind(
            {**broker.properties, "bootstrap.servers": broker.address, "allow.auto.create.topics": False, **needed}
        )
    except KafkaException as error:
        raise InputError(f"Mend the Kafka settings: {_cause(error.args[0])}.") from error


def fault(broker: Broker, doing: str, error: KafkaError) -> DeliveryError:
    if error.code() in MISSING:
        advice = "Make it with `rifflebox topics create`"
    elif error.code() in _FORBIDDEN:
        advice = "Grant this user the right to do so"
    elif error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL):
        advice = "Check the TLS and SASL settings in --kafka-config"
    elif error.code() < 0:
        advice = "Check that it is up, and --broker and --kafka-config"
    else:
        advice = "Check the broker's and the topic's settings"
    kind = TooLargeError if error.code() in _TOO_LARGE else DeliveryError
    return kind(f"Cannot {doing} Kafka at {broker.address} ({_cause(error)}). {advice}.")


@contextmanager
def explaining_faults(broker: Broker, doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise fault(broker, doing, error.args[0]) from error


def _cause(error: KafkaError) -> str:
    return brief(error.str().partition(" (after ")[0])
