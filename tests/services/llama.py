"""llama.cpp's server with a very small model: enough to test a protocol, and not to judge an answer."""

import secrets
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from rifflebox.folders import cache_folder
from tests.services import MissingError, detached, free_ports

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PACKAGE = "llama.cpp=*=cpu*"


@dataclass(frozen=True)
class Llama:
    folder: str
    port: int
    key: str

    @classmethod
    def create(cls):
        command = [_program(), "--model", _model(), "--alias", MODEL, "--ctx-size", "4096", "--parallel", "1"]
        server = cls(tempfile.mkdtemp(prefix="rifflebox-llama-"), *free_ports(1), secrets.token_hex(16))
        (key := Path(server.folder, "key")).write_text(server.key)
        # One thread, since several wait for each other by spinning, and the tests share their cores.
        command += ["--host", "127.0.0.1", "--port", str(server.port), "--api-key-file", key, "--threads", "1"]
        detached.start("llama.cpp", server.folder, command, "server is listening")
        return server

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def remove(self):
        detached.kill("llama.cpp", self.folder)
        shutil.rmtree(self.folder, ignore_errors=True)


def _program():
    """The one on the PATH, or else conda-forge's, fetched the first time."""
    folder = cache_folder() / "llama.cpp"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if found := shutil.which("llama-server") or shutil.which(folder / "bin" / "llama-server"):
            return found
        if not shutil.which("micromamba"):
            raise MissingError("llama.cpp needs `llama-server` on the PATH, or `micromamba` to fetch it.")
        fetch = ["micromamba", "create", "-q", "-y", "-p", folder, "--override-channels", "-c", "conda-forge", PACKAGE]
        if (done := subprocess.run(fetch, capture_output=True, text=True)).returncode:
            raise MissingError(f"micromamba could not fetch llama.cpp:\n{done.stderr[-1500:]}")
    return folder / "bin" / "llama-server"


def _model():
    """Its makers' own weights, fetched and converted the first time."""
    path = cache_folder() / f"{Path(MODEL).name}.gguf"
    with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        if not path.exists():
            from huggingface_hub import snapshot_download

            from tests.services import to_gguf

            snapshot_download(MODEL, allow_patterns=to_gguf.FILES, local_dir=scratch)
            to_gguf.convert(Path(scratch), converted := Path(scratch, path.name))
            converted.rename(path)
    return path
