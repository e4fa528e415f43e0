"""A disk for the database that can run out of room, while the machine's own does not."""

import errno
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory(prefix="rifflebox-disk-") as folder:
        try:
            if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m,mode=711", "tmpfs", folder]).returncode:
                raise SystemExit("The soak test mounts a tmpfs for its database. Run it as a user who may.")
            yield folder
        finally:
            if Path(folder).is_mount():
                subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Returns the file that takes all of its room."""
    assert disk.is_mount()
    try:
        with (disk / "ballast").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
    except OSError as error:
        assert error.errno == errno.ENOSPC
    return disk / "ballast"
