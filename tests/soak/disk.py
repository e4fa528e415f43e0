"""A disk for the database that can run out of room, while the machine's own does not."""

import errno
import resource
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def small_disk():
    """Only a user who may mount gets one. Any other gets a plain folder."""
    with tempfile.TemporaryDirectory(prefix="rifflebox-disk-") as folder:
        try:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder], capture_output=True)
            Path(folder).chmod(0o711)
            yield Path(folder)
        finally:
            if Path(folder).is_mount():
                subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(postgres):
    """Yields a function that takes any room that was freed since. In a plain folder, a limit on files' sizes serves."""
    disk = Path(postgres.folder).parent
    ballast = disk / "ballast"

    def fill():
        if not disk.is_mount():
            return _limit_files(postgres, 0)
        try:
            with ballast.open("ab", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
        except OSError as error:
            assert error.errno == errno.ENOSPC

    try:
        yield fill
    finally:
        ballast.unlink(missing_ok=True)
        if not disk.is_mount():
            _limit_files(postgres, resource.RLIM_INFINITY)


def _limit_files(postgres, size):
    for pid in postgres.processes():
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
