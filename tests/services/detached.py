"""A server's process that outlives whoever started it. Its id and its log are kept in its folder."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.services import eventually


def start(name, folder, command, ready):
    """Wait until its log says `ready`. The command must name the folder, by which the process is known again."""
    log = Path(folder, "log")
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    Path(folder, "pid").write_text(str(process.pid))
    eventually(lambda: ready.encode() in log.read_bytes() or process.poll() is not None, 180, name)
    if process.poll() is not None:
        raise RuntimeError(f"{name} did not start:\n{log.read_text()[-3000:]}")


def send_signal(folder, number):
    if pid := _pid(folder):
        os.kill(pid, number)


def kill(name, folder):
    if pid := _pid(folder):
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        eventually(lambda: not _pid(folder), what=f"{name} to end")


def _pid(folder):
    """Only while that process is still this server."""
    with suppress(FileNotFoundError):
        pid = Path(folder, "pid").read_text()
        running = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True).stdout
        return int(pid) if folder in running else None
    return None
