"""A checkout's commits, read through a git directory of our own that holds only links to its objects and refs.

So git never sees the checkout's configuration, hooks, attributes, alternates, remotes or working files, any of which
could have it run a program, fetch, or read elsewhere.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from rifflebox.folders import scratch_folder
from rifflebox.schemas.errors import InputError, RiffleboxError, brief

_PLAIN_FILE = "100"  # how its mode starts, unlike a symbolic link's or a submodule's
_LATEST_TIME = 253_000_000_000
_MISSING = "Nothing is fetched or borrowed: if the clone lacks objects, use a plain or a shallow clone."


class Blob(NamedTuple):
    id: str
    size: int


class Commit(NamedTuple):
    id: str
    time: datetime
    has_a_parent: bool
    subject: str


class Git:
    def __init__(self, scratch: Path) -> None:
        if not (program := shutil.which("git")):
            raise RiffleboxError("Mapping code needs git. Install it, and put it on the PATH.")
        self._command, self._scratch = [program, "--no-replace-objects"], scratch
        self._environment = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(scratch / "own"), "LC_ALL": "C"}
        self.is_shallow = False

    def run(self, *arguments: str, given: str = "", check: bool = True) -> bytes:
        done = subprocess.run(
            [*self._command, *arguments],
            input=given.encode(errors="replace"),
            capture_output=True,
            cwd=self._scratch,
            env=self._environment,
        )
        if check and done.returncode:
            raise InputError(f"git cannot read the checkout ({brief(_text(done.stderr))}). {_MISSING}")
        return done.stdout

    def commit_named(self, revision: str) -> str | None:
        parts = self.run("cat-file", "--batch-check", given=f"{' '.join(revision.split())}^{{commit}}\n").split()
        return _text(parts[0]) if parts[1:2] == [b"commit"] else None

    def require_commit(self, revision: str) -> str:
        if not (found := self.commit_named(revision)):
            raise InputError(
                f"The checkout has no commit {revision[:100]!r}. Only what is committed is read. {_MISSING}"
            )
        return found

    def files(self, commit: str) -> dict[str, Blob]:
        found = {}
        for entry in _text(self.run("ls-tree", "-r", "-l", "-z", commit)).split("\0")[:-1]:
            about, _, path = entry.partition("\t")
            mode, _, id, size = about.split()
            if mode.startswith(_PLAIN_FILE):
                if not size.isdigit():
                    raise InputError(f"The checkout lacks the contents of {path[:200]!r}. {_MISSING}")
                found[path] = Blob(id, int(size))
        return found

    def contents(self, blobs: list[Blob]) -> Iterator[bytes]:
        """In their order, a hundred at a time."""
        for first in range(0, len(blobs), 100):
            some, at = blobs[first : first + 100], 0
            output = self.run("cat-file", "--batch", given="".join(f"{each.id}\n" for each in some))
            for each in some:
                at = output.index(b"\n", at) + 1 + each.size + 1
                yield output[at - 1 - each.size : at - 1]

    def blobs(self, ids: set[str]) -> list[Blob]:
        """Those that it has."""
        lines = _text(self.run("cat-file", "--batch-check", given="".join(f"{id}\n" for id in sorted(ids))))
        return [Blob(id, int(size)) for id, size in re.findall(r"(\w+) blob (\d+)", lines)]

    def history(self, commit: str, most: int) -> list[Commit]:
        """The latest first. A merge stands for its branch, since that is when the branch's changes arrived."""
        output = self.run("log", "--first-parent", f"-{most}", "-z", "--format=%H %ct %P%n%s", commit, "--")
        found = re.findall(r"(\w+) (\d{0,18}) ([\w ]*)\n([^\0]*)", _text(output))
        return [
            Commit(id, datetime.fromtimestamp(min(int(time or 0), _LATEST_TIME), UTC), bool(parents), subject)
            for id, time, parents, subject in found
        ]

    def changed_by(self, commit: str) -> list[tuple[str, str, str]]:
        """Each plain file's path, with its blob before and after. A file that was only moved is not changed."""
        output = self.run("diff-tree", "-r", "-z", "--raw", "--find-renames=100%", f"{commit}^", commit, "--")
        found = re.findall(r":\d+ (\d+) (\w+) (\w+) (?:R\d+\0[^\0]*|\w)\0([^\0]*)\0", _text(output))
        return [(path, old, new) for mode, old, new, path in found if mode.startswith(_PLAIN_FILE) and old != new]


@contextmanager
def opened(folder: Path) -> Iterator[Git]:
    own, common = _directories(folder)
    with scratch_folder() as scratch:
        git = Git(scratch)
        for made in ("own", "common/objects"):
            (scratch / made).mkdir(parents=True)
        objects = [f"objects/{name}" for name in os.listdir(common / "objects") if name != "info"]  # noqa: PTH208
        for name in (*objects, "refs", "packed-refs", "reftable", "shallow"):
            if (common / name).exists():
                (scratch / "common" / name).symlink_to(common / name)
        (scratch / "own/reftable").symlink_to(own / "reftable")
        (scratch / "own/HEAD").write_text(_line(own / "HEAD") + "\n")
        (scratch / "own/commondir").write_text("../common\n")
        formats = ("--no-includes", "--get-regexp", r"^extensions\.(objectformat|refstorage)$", "^[a-z0-9]+$")
        found = _text(git.run("config", "--file", str(common / "config"), *formats, check=False))
        extensions = "".join(f"{name} = {value}\n" for name, value in re.findall(r"extensions\.(\w+) (\w+)", found))
        (scratch / "common/config").write_text(f"[core]\nrepositoryformatversion = 1\n[extensions]\n{extensions}")
        git.is_shallow = (common / "shallow").exists()
        yield git


def _directories(folder: Path) -> tuple[Path, Path]:
    """The one with HEAD, and the one with the objects. They differ in a linked worktree."""
    marker = folder / ".git"
    own = folder / _line(marker).removeprefix("gitdir: ") if marker.is_file() else marker if marker.exists() else folder
    common = own / _line(own / "commondir") if (own / "commondir").is_file() else own
    if not ((own / "HEAD").is_file() and (common / "objects").is_dir() and (common / "refs").is_dir()):
        raise InputError(f"{folder} is not a git checkout. Give the folder that holds `.git`.")
    return own.resolve(), common.resolve()


def _line(path: Path) -> str:
    with path.open("rb") as file:
        return _text(file.readline(4_096)).strip().replace("\0", "")


def _text(output: bytes) -> str:
    return output.decode(errors="replace")
