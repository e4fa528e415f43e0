"""Faust's Kafka consumer, made to hold topics back and to commit without losing a record."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

import aiokafka
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from rifflebox.logs import log
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.streams.worker.offsets import Offsets, Partition
from rifflebox.streams.worker.security import security_settings

RECORDS_AT_ONCE = 200
_COMMIT_PATIENCE_SECONDS = 5
_SECONDS_WHILE_HELD_BACK = 0.1


def client_settings(broker: Broker, group: str) -> dict[str, Any]:
    given = broker.properties
    session = int(given.get("session.timeout.ms", 15_000))
    starts_at_the_end = given.get("auto.offset.reset") in ("latest", "largest", "end")
    return {
        "bootstrap_servers": [each.strip().rpartition("://")[2] for each in broker.address.split(",")],
        "client_id": given["client.id"],
        "group_id": group,
        "partition_assignment_strategy": [RoundRobinPartitionAssignor],
        "enable_auto_commit": False,
        "auto_offset_reset": "latest" if starts_at_the_end else "earliest",
        "isolation_level": "read_committed",  # Faust would read what a producer has aborted
        "max_poll_records": RECORDS_AT_ONCE,
        "max_partition_fetch_bytes": 2**17,  # small, so that partitions take turns; a larger record still comes
        "fetch_max_wait_ms": 250,
        "metadata_max_age_ms": 30_000,
        "session_timeout_ms": session,
        "heartbeat_interval_ms": min(1_000, session // 3),
        "request_timeout_ms": session + 25_000,
        **security_settings(broker),
    }


class SafeConsumer(driver.Consumer):
    def __init__(self, *arguments: Any, settings: Mapping[str, Any], has_room: Callable[[str], bool], **options: Any):
        self.settings, self._has_room = settings, has_room
        self.offsets = Offsets()
        self._sent: dict[Partition, int] = {}
        super().__init__(*arguments, **options)

    async def commit_finished(self) -> None:
        """A commit that fails is made again later. If it never is, the records are read again, and are duplicates."""
        client = self._thread._consumer
        if client is None:
            return
        assigned = self.assignment()
        new = {at: to for at, to in self.offsets.safe().items() if at in assigned and self._sent.get(at) != to}
        if not new:
            return
        # Not through Faust's queue of calls, where a commit that waits for the broker would hold up a rebalance.
        commit = client.commit({aiokafka.TopicPartition(*at): to for at, to in new.items()})
        try:
            sending = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(commit, self._thread.thread_loop))
            await asyncio.wait_for(sending, _COMMIT_PATIENCE_SECONDS)
            self._sent.update(new.items())
        except (KafkaError, TimeoutError) as error:
            log("Offsets were not committed.", "warning", cause=type(error).__name__)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        committed = await super().seek_to_committed()
        for at, offset in committed.items():
            self._sent.pop(at, None)
            if offset is not None and offset >= 0:
                self.offsets.resumed(at, offset)
        return committed

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report a quiet or held-back partition as stuck."""

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        # Held back before the fetch: `pause_partitions` drops records that were already fetched.
        wanted = {each for each in active_partitions or () if self._has_room(each.topic)}
        if not wanted:
            await asyncio.sleep(_SECONDS_WHILE_HELD_BACK)
            return {}
        fetched = await super()._getmany(wanted, timeout if wanted == active_partitions else _SECONDS_WHILE_HELD_BACK)
        for at, records in fetched.items():
            self.offsets.fetched(at, [record.offset for record in records])
            self._read_offset.pop(at, None)  # or Faust drops the records of a topic that was made again
        return fetched

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)


class _Thread(driver.AIOKafkaConsumerThread):
    consumer: SafeConsumer

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> aiokafka.AIOKafkaConsumer:
        return aiokafka.AIOKafkaConsumer(**self.consumer.settings)
