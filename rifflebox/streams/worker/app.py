"""The Faust app: one agent for each topic, which hands its records to the intake."""

import asyncio
import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import faust
from faust.app.base import BootStrategy

from rifflebox.logs import log
from rifflebox.sinks.kafka.broker import KafkaRecord
from rifflebox.streams.health import Health, backoff
from rifflebox.streams.routes import Route
from rifflebox.streams.worker.consumer import RECORDS_AT_ONCE, ConsumerState, SafeConsumer
from rifflebox.streams.worker.intake import Intake

_TICK_SECONDS = 0.25
_STOP_PATIENCE_SECONDS = 8


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False
    enable_web = False


class _App(faust.App):
    BootStrategy = _ConsumerOnly
    logger = logging.getLogger("faust")  # or its chatter would pass for ours

    def _create_directories(self) -> None:
        """It has no tables, and so needs no folder."""


class WorkerApp:
    """Make it inside the event loop."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        routes: Sequence[Route],
        intake: Intake,
        reading: ConsumerState,
        health: Health,
        stop: threading.Event,
    ) -> None:
        self._intake, self._reading, self._health, self._stop = intake, reading, health, stop
        self._streams: dict[str, faust.StreamT[Any]] = {}
        self._admitting = 0
        self._in_hand: set[str] = set()
        # One thread, which topics share in turn: the model already uses every core.
        self._thread = ThreadPoolExecutor(1, "admit")
        self._app = _App(
            settings["group_id"],
            broker="kafka://",
            env={},  # or variables such as BROKER_URL would configure it
            loop=asyncio.get_running_loop(),
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            stream_wait_empty=False,  # a rebalance does not wait for a database that is down
            stream_recovery_delay=0,
            key_serializer="raw",  # a value that Faust could not decode would stall its agent
            value_serializer="raw",
        )
        consumer = partial(SafeConsumer, settings=settings, has_room=self._has_room, reading=reading)
        self._app.transport.Consumer = consumer  # type: ignore[assignment,misc]
        self._app.on_partitions_assigned.connect(self._assigned)
        for route in routes:
            topic = self._app.topic(route.topic, acks=False)  # SafeConsumer commits
            self._app.agent(topic, name=route.topic, concurrency=1)(partial(self._agent, route))

    async def run(self) -> BaseException | None:
        """Until told to stop, or until Faust crashes; then returns why it did."""
        starting = asyncio.create_task(self._app.start())
        while not self._stop.is_set() and not self._app.should_stop and not (starting.done() and starting.exception()):
            is_joined = starting.done() and not self._app.rebalancing
            self._health.report("group", None if is_joined else "It is joining its consumer group.")
            self._health.waiting("group", not is_joined)
            with self._health.working("consume"):
                await self._consumer.go_on_after_errors()
                if is_joined:
                    await self._consumer.commit_finished()
                    idle = (topic for topic in self._streams.keys() - self._in_hand if not self._queued(topic))
                    self._consumer.offsets.turns.update(idle)
            await asyncio.sleep(_TICK_SECONDS)
        crash = self._app._crash_reason or (starting.exception() if starting.done() else None)
        while self._admitting:
            await asyncio.sleep(0.05)
        if not crash:
            await self._consumer.commit_finished()
        await asyncio.wait([asyncio.create_task(self._app.stop())], timeout=_STOP_PATIENCE_SECONDS)
        starting.cancel()
        return crash

    @property
    def _consumer(self) -> SafeConsumer:
        assert isinstance(self._app.consumer, SafeConsumer)
        return self._app.consumer

    def _has_room(self, topic: str) -> bool:
        return topic in self._streams and self._queued(topic) < RECORDS_AT_ONCE

    def _queued(self, topic: str) -> int:
        return int(self._streams[topic].channel.queue.qsize())  # type: ignore[attr-defined]

    async def _assigned(self, *signalled: Any, **_: Any) -> None:
        self._reading.assigned = frozenset(signalled[1])
        log("Partitions were assigned.", partitions=[f"{topic}:{number}" for topic, number in sorted(signalled[1])])

    async def _agent(self, route: Route, stream: Any) -> None:
        self._streams[route.topic] = stream
        async for events in stream.noack_take(RECORDS_AT_ONCE, within=_TICK_SECONDS):
            self._in_hand.add(route.topic)
            await self._admit(route, [_record(event.message) for event in events])
            self._in_hand.discard(route.topic)
            self._consumer.offsets.turns[route.topic] += 1

    async def _admit(self, route: Route, records: Sequence[KafkaRecord]) -> None:
        """Tries until they are durable. No exception leaves: Faust would restart the agent without its batch."""
        task, failures = f"admit {route.topic}", 0
        while not (self._stop.is_set() or self._app.should_stop):
            self._admitting += 1
            try:
                with self._health.working(task):
                    is_taken = await asyncio.wrap_future(self._thread.submit(self._intake.take, route, records))
                    self._health.report(task, None)  # to hold a topic back is no fault
                if is_taken:
                    self._consumer.offsets.finished(record[:3] for record in records)
                    return
                failures = 0
            except Exception as error:  # noqa: BLE001
                self._health.failed(task, error)
                failures += 1
            finally:
                self._admitting -= 1
            await asyncio.sleep(backoff(failures))


def _record(message: Any) -> KafkaRecord:
    stamp = round(message.timestamp * 1000) if (message.timestamp or 0) > 0 else None
    return KafkaRecord(
        message.topic, message.partition, message.offset, stamp, message.key, message.value, message.headers or ()
    )
