"""Real git repositories of model-written code."""

import os
import subprocess
from pathlib import Path
from textwrap import dedent

from rifflebox.streams.code import git as reading
from rifflebox.streams.code.snapshot import snapshot


def git(folder, *arguments, time="2026-01-05T09:00:00Z"):
    who = {"NAME": "Example", "EMAIL": "dev@example.com", "DATE": time}
    settings = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in who.items()}
    done = subprocess.run(
        ["git", "-C", folder, *arguments], env=settings | {"PATH": os.environ["PATH"]}, check=True, capture_output=True
    )
    return done.stdout.decode().strip()


def commit(folder, files, subject="Start", **when):
    """Returns the commit's id. None deletes a file."""
    if not Path(folder, ".git").exists():
        git(".", "init", "--quiet", str(folder))
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", subject, **when)
    return git(folder, "rev-parse", "HEAD")


def read(folder):
    """With no store."""
    with reading.opened(Path(folder)) as checkout:
        return snapshot(checkout, "r", checkout.require_commit("HEAD"), set())


def edges(found, type):
    return {(it.source.removeprefix("r:"), it.target.removeprefix("r:")) for it in found.edges if it.type == type}
