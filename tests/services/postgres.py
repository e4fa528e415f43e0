import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.services import MissingError, free_ports


@dataclass(frozen=True)
class Postgres:
    folder: str
    port: int
    password: str
    is_durable: bool = False
    """Whether it waits for the disk, as it must in a benchmark."""

    @classmethod
    def create(cls, *, is_durable=False, within=None):
        _programs()
        folder = tempfile.mkdtemp(prefix="rifflebox-postgres-", dir=within)
        server = cls(folder, *free_ports(1), secrets.token_hex(16), is_durable)
        with ExitStack() as unless_started:
            unless_started.callback(server.remove)
            Path(folder, "password").write_text(server.password)
            if os.geteuid() == 0:
                subprocess.run(["chown", "-R", "postgres", folder], check=True)
            options = "-U rifflebox --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
            server._run("initdb", *options.split())
            server.start()
            unless_started.pop_all()
        return server

    @property
    def url(self):
        return f"postgresql://rifflebox:{self.password}@127.0.0.1:{self.port}/postgres"

    def start(self):
        # A zone other than UTC, so that code which leans on the server's zone fails here.
        options = f"-h 127.0.0.1 -p {self.port} -k '{self.folder}' -c timezone=Asia/Kolkata"
        options += f" -c fsync={self.is_durable}"
        self._run("pg_ctl", "-l", "log", "-w", "-o", options, "start")

    def processes(self):
        """The server's, and then its children's. None once it has ended."""
        with suppress(FileNotFoundError, ProcessLookupError):
            pid = Path(self.folder, "data", "postmaster.pid").read_text().partition("\n")[0]
            if self.folder in Path("/proc", pid, "cmdline").read_text():
                listed = subprocess.run(["ps", "-o", "pid=", "--ppid", pid], capture_output=True, text=True).stdout
                return [int(pid), *map(int, listed.split())]
        return []

    def send_signal(self, number, *, to_all=False):
        for pid in self.processes()[: None if to_all else 1]:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self, mode="immediate"):
        """That mode makes no checkpoint, so it starts again by recovery."""
        if Path(self.folder, "data", "postmaster.pid").exists():
            self._run("pg_ctl", "-m", mode, "-w", "stop", check=False)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _run(self, program, *arguments, check=True):
        as_user = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []  # it refuses to run as root
        command = [*as_user, _programs() / program, "-D", f"{self.folder}/data", *arguments]
        done = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if check and done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stderr[-2000:]}")


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if found := shutil.which("initdb") or (debian and debian[-1]):
        return Path(found).parent
    raise MissingError("PostgreSQL's initdb was not found. Install PostgreSQL, or put its programs on the PATH.")
