"""Real processes that are killed, that share a store, and that run out of disk."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import pytest

from rifflebox import Progress, Rifflebox
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import StoreError
from rifflebox.streams.admit import pool
from tests.processes import Command, die_after, in_a_process
from tests.services import eventually
from tests.support import BILLING, DARK_MODE, LOGIN, messages, sql, write_csv

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture
def feedback(csv_file):
    """With no ids and many equal rows, which is where a resumed run could miscount."""
    rows = [{"text": row["text"]} for row in messages([*LOGIN, *BILLING, *DARK_MODE, "ok"], count=640)]
    return csv_file(rows)


def assert_counted_once(store):
    with Rifflebox(store) as box:
        counts = box.digest().counts
        assert (counts["attached"], counts["residual"], sum(counts.values())) == (600, 40, 640)
        assert [concept.support for concept in box.concepts()] == [200, 200, 200]
        found = box.verify()
        assert (found.problems, found.index_checked) == ((), True)


def test_killed_at_each_step_of_a_run_and_run_again_it_counts_every_message_once(any_store, feedback, cli):
    for step in [
        ("rifflebox.ledger.migrate", "upgrade", 1),
        ("rifflebox.ledger.inbox", "add_events", 1),
        ("rifflebox.consolidation.batch.consolidator", "commit_with_beliefs", 1),
        ("rifflebox.consolidation.index.edge:EdgeIndex", "_create", 1),
        ("rifflebox.consolidation.index.edge:EdgeIndex", "update", 2),
        ("rifflebox.streams.admit.admitter:Admitter", "take", 1),
    ]:
        done = in_a_process("run", feedback, "--store", any_store, first=partial(die_after, *step))
        assert done.code == -signal.SIGKILL, (step, done.err)
    assert cli("run", feedback, "--store", any_store).code == 0
    assert_counted_once(any_store)


def test_killed_at_random_moments_and_run_again_it_counts_every_message_once(store, feedback, cli):
    def commits():
        with suppress(StoreError), Rifflebox(store) as box:
            return len(box.log())
        return 0

    Path("policy.toml").write_text("batch.size = 1")
    rng = random.Random(9)
    for _ in range(4):
        before = commits()
        with Command(["run", feedback, "--policy", "policy.toml"], "out", "err") as process:
            eventually(lambda before=before: commits() > before or process.poll() is not None)
            time.sleep(rng.uniform(0, 0.15))
        assert process.poll() == -signal.SIGKILL
    Path("policy.toml").write_text("batch.size = 200")
    assert cli("run", feedback, "--policy", "policy.toml").code == 0
    assert_counted_once(store)


def test_a_second_process_reads_while_one_writes(any_box, any_store, feedback):
    seen = []

    class Reader(Progress):
        def advanced(self, rows):
            if not seen:
                seen.extend(in_a_process(*each, "--store", any_store) for each in (["export", "events"], ["verify"]))

    any_box.run(feedback, progress=Reader())
    exported, verified = seen
    assert (exported.code, len(exported.lines), verified.code) == (0, 200, 0)
    assert "was not checked" in verified.out


def test_a_second_writer_says_that_it_waits_and_then_takes_the_lock(any_store, feedback):
    logs = [Path("first"), Path("second")]
    with closing(Ledger(any_store, create=True)) as ledger, ledger.lock("default"):
        writers = [Command(["run", feedback, "--store", any_store], os.devnull, log) for log in logs]
        eventually(lambda: all("Waiting for it to finish" in log.read_text() for log in logs))
    assert [writer.wait() for writer in writers] == [0, 0]
    reports = sorted(log.read_text().splitlines()[-1] for log in logs)
    assert [report.rpartition(": ")[2] for report in reports] == ["640 already stored.", "640 new."]
    assert_counted_once(any_store)


@pytest.fixture
def disk(tmp_path):
    """A small disk of its own, and a way to change its options."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder]
    if sys.platform != "linux" or os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs a tmpfs: run as root on Linux")
    yield lambda options: subprocess.run(["mount", "-o", f"remount,{options}", folder], check=True)
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("free", [0, 150_000, 1_000_000])
def test_a_full_disk_gets_a_clear_error_and_leaves_the_store_whole(disk, feedback, cli, free):
    with Rifflebox("disk/store") as box:
        box.run(write_csv(Path("start.csv"), [{"text": text} for text in LOGIN]))
    room = os.statvfs("disk")
    Path("disk/ballast").write_bytes(bytes(room.f_bavail * room.f_frsize - free))
    assert in_a_process("run", feedback, "--store", "disk/store").is_one_line_error("Free some disk space")
    Path("disk/ballast").unlink()
    assert cli("verify", "--store", "disk/store").code == 0
    assert cli("run", feedback, "--store", "disk/store").code == 0
    assert_counted_once("disk/store")


def test_a_read_only_disk_gets_a_clear_error_and_can_still_be_read(disk, feedback, cli):
    with Rifflebox("disk/store") as box:
        box.run(write_csv(Path("start.csv"), [{"text": text} for text in LOGIN]))
    disk("ro")
    for store in ("disk/store", "disk/new"):
        assert cli("run", feedback, "--store", store).is_one_line_error(store, "read-only")
    assert len(cli("export", "events", "--store", "disk/store").lines) == 5
    assert cli("verify", "--store", "disk/store").code == 0
    disk("rw")
    assert cli("run", feedback, "--store", "disk/store").code == 0
    assert_counted_once("disk/store")


@pytest.mark.parametrize("is_broken", [False, True], ids=["working", "failing"])
def test_the_pool_changes_nothing_that_is_stored(tmp_path, feedback, monkeypatch, is_broken):
    def stored(name):
        with Rifflebox(tmp_path / name) as box:
            box.run(feedback)
        tables = ("spans", "vectors", "placements", "statuses")
        return [sql(str(tmp_path / name), f"SELECT * FROM {table} ORDER BY 2, 3") for table in tables]

    def asking(self, task):
        answers.append(ask(self, task))
        return answers[-1]

    alone, answers, ask = stored("alone"), [], pool.Pool._ask
    monkeypatch.setattr(pool, "processes_for", lambda _: 1)
    monkeypatch.setattr(pool.Pool, "_ask", asking)
    if is_broken:
        monkeypatch.setattr(pool, "_start", partial(os._exit, 1))
    assert stored("pooled") == alone
    assert {each is None for each in answers} == {is_broken}


UNGUARDED = """
import multiprocessing, os, signal, sys
from rifflebox import Progress, Rifflebox
from rifflebox.streams.admit import pool

class Killed(Progress):
    def {when}(self, *_):
        print(*(each.pid for each in multiprocessing.active_children()), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

open("starts", "a").write("once")
pool.processes_for = lambda _: 1
Rifflebox().run(sys.argv[1], progress=Killed())
"""


@pytest.mark.parametrize("when", ["started", "finished"], ids=["as it starts", "when it is idle"])
def test_the_pool_ends_with_a_killed_run_and_never_runs_the_callers_script(feedback, when):
    def is_running(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
        return state and not state.startswith("Z")

    Path("script.py").write_text(UNGUARDED.format(when=when))
    done = subprocess.run([sys.executable, "script.py", feedback], capture_output=True, text=True, timeout=300)
    (pid,) = done.stdout.split()
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, "")
    eventually(lambda: not is_running(pid), what="the pool's process to end")
    assert Path("starts").read_text() == "once"
