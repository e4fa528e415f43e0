"""Faust's Kafka consumer, made to hold topics back and to commit without losing a record."""

import asyncio
import logging
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import aiokafka
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from rifflebox.logs import log
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.streams.worker.security import security_settings

RECORDS_AT_ONCE = 200
_COMMIT_PATIENCE_SECONDS = 5
_SECONDS_WHILE_HELD_BACK, _SECONDS_AFTER_AN_ERROR = 0.1, 1
# Twice as many batches as can be ahead of a record that was just fetched.
_MOST_TURNS = 8

Partition = tuple[str, int]


@dataclass
class ConsumerState:
    """What the consumer tells the thread that watches the broker."""

    assigned: frozenset[Partition] = frozenset()
    gaps: deque[tuple[Partition, range]] = field(default_factory=deque)
    """Offsets that gave no record: a transaction's marks, compacted records, or expired ones."""


def client_settings(broker: Broker, group: str) -> dict[str, Any]:
    given = broker.properties
    session = broker.milliseconds("session.timeout.ms", 15_000)
    starts_at_the_end = given.get("auto.offset.reset") in ("latest", "largest", "end")
    return {
        "bootstrap_servers": [each.strip().rpartition("://")[2] for each in broker.address.split(",")],
        "client_id": given["client.id"],
        "group_id": group,
        "partition_assignment_strategy": [RoundRobinPartitionAssignor],
        "enable_auto_commit": False,
        "auto_offset_reset": "latest" if starts_at_the_end else "earliest",
        "isolation_level": "read_committed",  # Faust would read what a producer has aborted
        # After this long with no fetch, aiokafka leaves the group and waits for a fetch, while Faust waits for it to
        # join. So it stays, and `Health` keeps this limit.
        "max_poll_interval_ms": math.inf,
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
    logger = logging.getLogger("faust")  # or its chatter would pass for ours
    _thread: "_Thread"

    def __init__(
        self,
        *arguments: Any,
        settings: Mapping[str, Any],
        has_room: Callable[[str], bool],
        reading: ConsumerState,
        **options: Any,
    ) -> None:
        self.settings, self._has_room, self._reading = settings, has_room, reading
        self.offsets = Offsets()
        self._sent: dict[Partition, int] = {}
        super().__init__(*arguments, **options)

    async def go_on_after_errors(self) -> None:
        """aiokafka stops joining and beating until its group's last error is collected, which Faust never does."""

        async def collect() -> None:
            try:
                coordinator.check_errors()
            except KafkaError as error:
                log("The consumer group gave an error. It is tried again.", "warning", cause=type(error).__name__)

        coordinator: Any = getattr(self._thread._consumer, "_coordinator", None)
        if coordinator and coordinator._pending_exception:
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(collect(), self._thread.thread_loop))
            await asyncio.sleep(_SECONDS_AFTER_AN_ERROR)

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
        seconds = timeout if wanted == active_partitions else _SECONDS_WHILE_HELD_BACK
        if again := self.offsets.go_back_for_dropped(wanted):
            log("Records that a rebalance dropped are read again.", partitions=[f"{at[0]}:{at[1]}" for at in again])
        fetched, positions = await self._thread.call_thread(self._fetch, wanted, seconds, again)
        for at, position in positions.items():
            if gap := self.offsets.fetched(at, [record.offset for record in fetched.get(at, ())], position):
                self._reading.gaps.append((at, gap))
            self._read_offset.pop(at, None)  # or Faust drops the records of a topic that was made again
        return fetched

    async def _fetch(
        self, wanted: set[TP], seconds: float, again: Mapping[Partition, int]
    ) -> tuple[Any, dict[TP, int]]:
        """On the client's thread, so that nothing moves the positions between the fetch and their reading."""
        client = self._thread._ensure_consumer()
        held = client._subscription
        for at in filter(held.is_assigned, again):
            client.seek(aiokafka.TopicPartition(*at), again[at])
        fetched = await self._thread._fetch_records(client, wanted, seconds, RECORDS_AT_ONCE)
        states = {at: held.subscription.assignment.state_value(at) for at in wanted if held.is_assigned(at)}
        return fetched, {at: state.position for at, state in states.items() if state.has_valid_position}

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)


class _Thread(driver.AIOKafkaConsumerThread):
    logger = SafeConsumer.logger
    consumer: SafeConsumer

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> aiokafka.AIOKafkaConsumer:
        consumer = aiokafka.AIOKafkaConsumer(**self.consumer.settings)
        if tokens := self.consumer.settings.get("sasl_oauth_token_provider"):
            tokens.renew_connections_of(consumer._client)
        return consumer

    async def _keepalive2(self) -> None:
        """Faust would log an error whenever a busy process sleeps two seconds too long. `Health` sees real stalls."""


class Offsets:
    """Never past a record that was fetched and is not yet in the ledger.

    Faust's own bookkeeping takes a record that it dropped for a gap in the topic, and commits past it.
    """

    def __init__(self) -> None:
        self._unfinished: dict[Partition, dict[int, int]] = defaultdict(dict)
        """Each offset, with the turn of its topic in which it was fetched."""
        self.turns: Counter[str] = Counter()
        """How often each topic's agent has finished a batch, or was found with nothing to do."""
        self._next: dict[Partition, int] = {}

    def fetched(self, partition: Partition, offsets: Sequence[int], position: int) -> range:
        """`position` is where the next fetch begins. Returns the offsets that were passed over to reach these."""
        first = offsets[0] if offsets else position
        passed_over = range(self._next.get(partition, first), first)
        self._unfinished[partition].update(dict.fromkeys(offsets, self.turns[partition[0]]))
        self._next[partition] = position
        return passed_over

    def finished(self, records: Iterable[tuple[str, int, int]]) -> None:
        for topic, number, offset in records:
            self._unfinished[topic, number].pop(offset, None)

    def resumed(self, partition: Partition, committed: int) -> None:
        """Reading starts again from the group's offset. What lies before it, some worker has finished."""
        self._unfinished[partition] = {
            each: self.turns[partition[0]] for each in self._unfinished[partition] if each >= committed
        }
        self._next[partition] = max(self._next.get(partition, 0), committed)

    def go_back_for_dropped(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        """Where to read again. Around a rebalance Faust can drop records that it will not fetch again."""
        again = {}
        for each in partitions:
            if any(self.turns[each[0]] - turn > _MOST_TURNS for turn in self._unfinished[each].values()):
                again[each] = self._next[each] = min(self._unfinished.pop(each))
        return again

    def safe(self) -> dict[Partition, int]:
        return {each: min([following, *self._unfinished[each]]) for each, following in self._next.items()}
