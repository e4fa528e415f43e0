"""Carrying out a plan. Each round begins with all in good health, and must end so."""

import asyncio
import os
import signal
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

from rifflebox.ledger.ledger import NoStoreError
from rifflebox.schemas.errors import RiffleboxError
from tests.cluster.inputs import OVERSIZED
from tests.processes import Command
from tests.soak import checks, disk
from tests.soak.decisions import Decision, arguments_for, signal_itself
from tests.soak.plan import DECISIONS, OUTAGE, SESSION_SECONDS
from tests.soak.traffic import ROUTES, Traffic

# With over four batches between two maintenance runs, each is planned outside the lock.
POLICY = f"""
batch = {{ size = 50, max_wait_seconds = 1 }}
maintenance.every_messages = 300
worker.alerts_every_seconds = 10
{ROUTES}"""
SIGNALS = {"kill": signal.SIGKILL, "terminate": signal.SIGTERM, "pause": signal.SIGSTOP}
# Three voices make a concept, and their edits take it away again, which must leave a tombstone.
SAID = ["The zeppelin mooring mast wobbles", "Zeppelin mooring mast wobbles badly", "My zeppelin mooring mast wobbles"]
_IN_A_ROUND, _IN_THE_OUTAGE = 80, 640
_POLL_SECONDS = 5


def messages_in(rounds):
    return sum(map(_size, rounds))


class Soak:
    def __init__(self, rig, brokers, postgres, rows):
        self.rig, self.brokers, self.postgres = rig, brokers, postgres
        self.traffic, self.workers, self.decisions = Traffic(rig, rows), [], []
        self.started, self.concepts = time.monotonic(), []

    def run(self, rounds):
        rig = self.rig
        rig.configure(f"session.timeout.ms = {SESSION_SECONDS * 1000}\nmax.poll.interval.ms = {_POLL_SECONDS * 1000}")
        rig.set_up(POLICY, partitions=3)
        self.workers = [rig.start_worker(), rig.start_worker()]
        asyncio.run(self._rounds(rounds))
        rig.settle(600)
        assert [worker.stop() for worker in self.workers] == [0] * len(self.workers)
        while rig.unsettled():  # maintenance may commit while the workers stop, and the next worker sends that
            worker = rig.start_worker().ready()
            rig.settle()
            assert worker.stop() == 0

        made = checks.decisions_are_whole(rig, self.traffic, self.decisions)
        outcomes = Counter(
            "confirmed" if it.code == 0 else "whole" if it in made else "absent" for it in self.decisions
        )
        self._say(f"Each confirmed decision is there once, and each other whole or absent: {dict(outcomes)}.")
        self._say(checks.each_record_is_there_once(rig, self.traffic))
        self._say(checks.what_was_withdrawn_is_gone(rig, self.traffic, made))
        self._say(checks.verify_passes(rig))
        self._say(checks.topics_replay_to_the_ledger(rig))
        self._say(checks.no_error_was_unexpected(rig))

    async def _rounds(self, rounds):
        await self._recovered()
        for texts in (SAID, ["Thanks"] * len(SAID)):
            for number, text in enumerate(texts):
                self.traffic.send("feedback", {"id": f"z{number}", "author": f"z{number}", "text": text})
            await _until(
                lambda: self.traffic.is_delivered() and not self.rig.unread() + self.rig.unsettled(), "a batch"
            )
        self.traffic.send("feedback", OVERSIZED)
        for number, steps in enumerate(rounds):
            self._say(f"Round {number + 1} of {len(rounds)}: {', '.join(map(str, steps))}.")
            if any(step.target in DECISIONS for step in steps):
                self.concepts = await _until(self._largest_concepts, "two concepts")
            async with asyncio.TaskGroup() as tasks:
                for step in steps:
                    tasks.create_task(self._take(step, number))
                tasks.create_task(self._send(self.traffic.of_round(number, _size(steps)), steps[-1].at if steps else 0))
            await self._recovered()
            checks.decisions_are_whole(self.rig, self.traffic, self.decisions)

    async def _send(self, records, seconds):
        """Spread over the round, so that every fault finds work in hand."""
        for record in records:
            self.traffic.send(*record)
            await asyncio.sleep(seconds / len(records))

    async def _take(self, step, round_number):
        await asyncio.sleep(step.at)
        if step.target in DECISIONS:
            return await self._decide(step, round_number)
        strike = {"worker": self._worker, "group": self._group, "broker": self._broker, "database": self._database}
        return await strike[step.target](step)

    async def _worker(self, step):
        if step.fault == "pause":
            return await _pause(partial(os.kill, self.workers[step.number].process.pid), step.seconds)
        await _end(self.workers[step.number], step.fault)
        self.workers[step.number] = self.rig.start_worker()
        return None

    async def _group(self, _):
        """A third worker joins, or leaves again."""
        if len(self.workers) == 2:
            self.workers.append(self.rig.start_worker())
        else:
            await _end(self.workers.pop(), "terminate")

    async def _broker(self, step):
        broker = self.brokers[step.number]
        if step.fault == "pause":
            return await _pause(broker.send_signal, step.seconds)
        broker.send_signal(SIGNALS[step.fault])
        await asyncio.sleep(step.seconds)
        await asyncio.to_thread(broker.crash)  # it cannot hand over while the others are down
        return await asyncio.to_thread(broker.start)

    async def _database(self, step):
        postgres = self.postgres
        if step.fault == "pause":
            await _pause(partial(postgres.send_signal, to_all=True), step.seconds)
        elif step.fault == "full disk":
            for _ in range(10):  # again and again, since it frees some room itself
                ballast = disk.fill(Path(postgres.folder).parent)
                await asyncio.sleep(step.seconds / 5)
            ballast.unlink()
        elif step.fault == "terminate":  # it takes no new connection, and waits for the others to end
            postgres.send_signal(signal.SIGTERM)
            await asyncio.sleep(step.seconds)
            await asyncio.to_thread(postgres.stop, "fast")
        else:
            postgres.send_signal(signal.SIGKILL, to_all=True)
            await asyncio.sleep(step.seconds)
        if step.fault == "outage":  # so much is sent meanwhile that the workers' queues fill, and they stop fetching
            await _until(partial(self._all_answer, 503), "health to fail")
            assert all(worker.problems() for worker in self.workers)
        await _until(self._database_is_up, "the database")

    async def _decide(self, step, round_number):
        arguments = arguments_for(step, round_number, self.concepts)
        log = self.rig.folder / f"{step.target}-{round_number}.log"
        first = step.fault and partial(signal_itself, SIGNALS[step.fault], step.pick)
        with Command([*arguments, "--store", self.rig.store], log, log, first) as command:
            await _until(lambda: command.poll() is not None or _is_paused(command.pid), "the command")
            if command.poll() is None:
                await _pause(partial(os.kill, command.pid), step.seconds)
                await _until(lambda: command.poll() is not None, "the command to go on")
            assert "Traceback" not in log.read_text() and (command.poll() <= 0 or "Error: " in log.read_text()), log
            self.decisions.append(Decision(round_number, step, arguments, command.poll()))

    async def _recovered(self):
        """Only a worker that could not start is started again. The others must mend by themselves."""

        def all_have_started():
            for number, worker in enumerate(self.workers):
                if worker.process.poll() is not None:
                    assert not _has_started(worker) and "\nError: " in f"\n{worker.output}", worker.output[-3000:]
                    self.workers[number] = self.rig.start_worker()
            return all(map(_has_started, self.workers))

        await _until(self._database_is_up, "the database")
        await _until(self.traffic.is_delivered, "Kafka to take what was sent")
        await _until(lambda: all_have_started() and not self.rig.unread(), "all that was sent to be admitted")
        await _until(lambda: all_have_started() and self._all_answer(200), "health to come back")

    def _database_is_up(self):
        """It ends by itself if it has no room for its log."""
        if not self.postgres.processes():
            with suppress(RuntimeError):  # its last processes may not have gone yet
                self.postgres.start()
        with self.rig.box() as box, suppress(NoStoreError):
            box.log(limit=1)
        return True

    def _all_answer(self, status):
        return all(worker.get("/healthz")[0] == status for worker in self.workers)

    def _largest_concepts(self):
        with self.rig.box() as box:
            live = [each for each in box.concepts() if each.state not in ("merged", "archived", "retracted")]
        return len(live) > 1 and [each.id for each in sorted(live, key=lambda each: -each.support)[:20]]

    def _say(self, line):
        print(f"{time.monotonic() - self.started:5.0f} s  {line}", flush=True)


def _size(steps):
    return _IN_THE_OUTAGE if steps == OUTAGE else _IN_A_ROUND


def _has_started(worker):
    return "The worker has started." in worker.output


def _is_paused(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")
    return False


async def _end(worker, fault):
    assert worker.process.poll() is None, worker.output[-3000:]
    os.kill(worker.process.pid, SIGNALS[fault])
    await _until(lambda: worker.process.poll() is not None, "a worker to end", 60)
    assert worker.process.poll() == (0 if fault == "terminate" else -signal.SIGKILL), worker.output[-3000:]


async def _pause(send_signal, seconds):
    send_signal(signal.SIGSTOP)
    try:
        await asyncio.sleep(seconds)
    finally:
        send_signal(signal.SIGCONT)


async def _until(condition, what, seconds=300):
    """As `eventually`, while the other steps go on and a server may be down."""
    deadline, pause, cause = time.monotonic() + seconds, 0.05, None
    while time.monotonic() < deadline:
        try:
            if result := condition():
                return result
        except RiffleboxError as error:
            cause = error
        await asyncio.sleep(pause := min(1.3 * pause, 0.5))
    raise TimeoutError(f"Gave up waiting for {what}.") from cause
