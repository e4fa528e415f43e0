"""Admitting again the rejected records that a topic still holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rifflebox.ledger import cursors, rejects
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.rows import Origin
from rifflebox.sinks.kafka.broker import Broker, KafkaRecord
from rifflebox.sinks.kafka.reader import read_topic
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.routes import Route

_REJECTS_AT_ONCE = 20_000


class Replayed(NamedTuple):
    topic: str
    admitted: int
    duplicates: int
    rejected: int
    first_rejects: tuple[str, ...]
    gone: int
    """Those that the topic no longer holds."""


def replay(pipeline: Pipeline, route: Route, broker: Broker) -> Replayed:
    admitter, counts, first = pipeline.admitter(route.source, route.policy), Counter[str](), list[str]()
    with pipeline.ledger.read(pipeline.scope) as tx:
        end = cursors.end_of(tx, Log.REJECTS)
    for after in range(0, end, _REJECTS_AT_ONCE):
        with pipeline.ledger.read(pipeline.scope) as tx:
            page = rejects.between(tx, after, after + _REJECTS_AT_ONCE)
        if origins := [each.origin for each in page if each.origin.get("topic") == route.topic]:
            found: list[int] = []
            done = admitter.admit(route.topic, route.read(_records_at(origins, route, broker, found)))
            counts.update(admitted=done.admitted, held=done.duplicates, rejected=done.rejected)
            counts.update(
                gone=len({(each["partition"], each["offset"], each["timestamp"]) for each in origins}) - len(found)
            )
            first = first or list(done.first_rejects)
    return Replayed(route.topic, counts["admitted"], counts["held"], counts["rejected"], tuple(first), counts["gone"])


def _records_at(origins: Sequence[Origin], route: Route, broker: Broker, found: list[int]) -> Iterator[KafkaRecord]:
    stamps: dict[int, dict[int, set[object]]] = defaultdict(lambda: defaultdict(set))
    for origin in origins:
        stamps[int(origin["partition"])][int(origin["offset"])].add(origin["timestamp"])
    within = {partition: range(min(offsets), max(offsets) + 1) for partition, offsets in stamps.items()}
    for record in read_topic(broker, route.topic, within=within):
        if (record.timestamp or 0) in stamps[record.partition].get(record.offset, ()):
            found.append(record.offset)
            yield record
