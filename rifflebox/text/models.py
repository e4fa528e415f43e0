"""Finding an embedding model by its name or folder, and running it with fastembed."""

import hashlib
import json
import os
import re
import shutil
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from rifflebox.folders import cache_folder
from rifflebox.logs import log
from rifflebox.schemas.errors import ModelError
from rifflebox.text.devices import Device, chosen_device, require
from rifflebox.text.vectors import Vectors, unit

if TYPE_CHECKING:
    from fastembed import TextEmbedding

# The default is a public model with a small shipped change to its weights, which tunes it to feedback.
DEFAULT_MODEL, BASE_MODEL = "rifflebox-MiniLM-L6", "sentence-transformers/all-MiniLM-L6-v2"
TUNING = Path(__file__).parent / "learned" / "tuning.npz"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_ONNX_FILES = (
    *("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx"),
    *("model_quantized.onnx", "model.onnx"),
)
_FLOAT_FILES = ("onnx/model.onnx", "model.onnx")
_SAFETENSORS, _POOLING = "model.safetensors", "1_Pooling/config.json"
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", _POOLING)
# What these families' model cards ask for before a text that is compared with others of its kind.
_PREFIXES = {"e5": "query: ", "nomic": "clustering: "}
_MULTILINGUAL_VOCABULARY = 100_000
# Short phrases and candidate titles recur, and a message's spans are asked for twice: to read and to screen them.
_REMEMBERED = 20_000
_TEXTS_IN_A_BATCH = 128
_LOADING = threading.Lock()


class Model:
    """Each text is run alone and on one thread. An int8 model scales a batch as a whole, so in a batch a text's vector
    would depend on the texts beside it, and so on how the messages arrived."""

    def __init__(self, name: str, runner: "TextEmbedding") -> None:
        self.name, self._runner = name, runner
        parts = re.split("[-_]", Path(name).name.lower())
        self.prefix = next((prefix for family, prefix in _PREFIXES.items() if family in parts), "")
        self._remembered = lru_cache(_REMEMBERED)(self.run)

    def embed(self, texts: Sequence[str], threads: int = 1) -> Vectors:
        """One unit vector for each text."""
        distinct = list(dict.fromkeys(self.prefix + text for text in texts))
        if threads == 1 or len(distinct) == 1:
            vectors = list(map(self._remembered, distinct))
        else:
            with ThreadPoolExecutor(threads) as pool:
                vectors = list(pool.map(self._remembered, distinct))
        found = dict(zip(distinct, vectors, strict=True))
        return np.array([found[self.prefix + text] for text in texts])

    def run(self, text: str) -> Vectors:
        return unit(np.asarray(next(iter(self._runner.embed([text]))), dtype=np.float32))

    def vocabulary(self) -> list[str]:
        tokenizer = getattr(self._runner.model, "tokenizer", None)
        return list(tokenizer.get_vocab()) if tokenizer else []

    @cached_property
    def is_multilingual(self) -> bool:
        """Made for more than English, or for another language."""
        return len(self.vocabulary()) >= _MULTILINGUAL_VOCABULARY or "zh" in self.name.split("-")


class BatchedModel(Model):
    """For a float graph, where only a vector's last digits depend on the texts beside it."""

    def __init__(self, name: str, runner: "TextEmbedding") -> None:
        super().__init__(name, runner)
        self._recent: dict[str, Vectors] = {}

    def embed(self, texts: Sequence[str], threads: int = 1) -> Vectors:
        if len(self._recent) > _REMEMBERED:
            self._recent = {}  # and not cleared, since another thread may be reading it
        known = self._recent
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            vectors = self._runner.embed([self.prefix + text for text in new], _TEXTS_IN_A_BATCH)
            known.update(zip(new, unit(np.array(list(vectors), dtype=np.float32)), strict=True))
        return np.array([known[text] for text in texts])


def load_model(name: str) -> Model:
    """Blocks while it downloads, the first time."""
    with _LOADING:
        return _load(name, cache_folder() / "models", chosen_device())


def cached(folder: Path, make: Callable[[Path], object]) -> Path:
    """One process fills the folder while others wait, and it appears only when it is whole."""
    shipped = os.environ.get("RIFFLEBOX_READ_ONLY_CACHE")
    if shipped and (ready := Path(shipped, folder.relative_to(cache_folder()))).exists():
        return ready
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.exists():
                (made := Path(scratch, "made")).mkdir()
                make(made)
                made.rename(folder)
    return folder


@cache
def _load(name: str, models: Path, device: Device) -> Model:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it once, when it is imported
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    warnings.filterwarnings("ignore", "Cannot enable progress bars")
    from loguru import logger
    from onnxruntime import get_available_providers

    logger.disable("fastembed")  # it logs each retry; the error below says it once
    if not Path(name).is_dir() and (name.startswith(".") or Path(name).is_absolute()):
        raise ModelError(f"The model's folder {name} does not exist.")
    require(device, get_available_providers())
    try:
        runner = _runner(name, models / "float" if device.is_batched else models, device)
        model = (BatchedModel if device.is_batched else Model)(name, runner)
        model.embed(["warm", "warm up"])  # some models load their tokenizer on first use
    except Exception as error:  # fastembed, the hub client and onnxruntime share no error type
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise ModelError(
            f"Cannot load the model {name} ({cause}). Check that huggingface.co can be reached and {models} can be "
            "written, or use a folder that holds the model."
        ) from error
    require(device, runner.model.model.get_providers())  # type: ignore[attr-defined]
    return model


def _runner(name: str, models: Path, device: Device) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    def is_known(key: str) -> bool:
        return key.lower() in {each["model"].lower() for each in TextEmbedding.list_supported_models()}

    run = partial(TextEmbedding, cache_dir=str(models), threads=1, providers=[device.provider])
    if name == DEFAULT_MODEL:
        version = hashlib.sha256(TUNING.read_bytes()).hexdigest()[:8]
        folder = cached(models / f"{name}-{version}", partial(_download, BASE_MODEL, device, tuning=TUNING))
    elif Path(name).is_dir():
        folder = _with_onnx(Path(name), models, device)
    elif name != MULTILINGUAL_MODEL and is_known(name):
        return run(name)
    else:
        folder = _fetched(name, models, device)
    if not is_known(key := str(folder.resolve())):
        is_cls = (folder / _POOLING).is_file() and _settings(folder / _POOLING).get("pooling_mode_cls_token")
        pooling, width = (
            PoolingType.CLS if is_cls else PoolingType.MEAN,
            _settings(folder / "config.json")["hidden_size"],
        )
        TextEmbedding.add_custom_model(key, pooling, True, ModelSource(hf=key), width, _onnx_file(folder, device) or "")
    return run(key, specific_model_path=key)


def _fetched(name: str, models: Path, device: Device) -> Path:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise ModelError("it is neither one of fastembed's models, a repository on the hub, nor a folder")
    return cached(models / name.replace("/", "--"), partial(_download, name, device))


def _download(name: str, device: Device, folder: Path, *, tuning: Path | None = None) -> None:
    from huggingface_hub import hf_hub_download, list_repo_files

    offered = list_repo_files(name)
    weights = next((file for file in _graphs(device) if file in offered and not tuning), _SAFETENSORS)
    log("A model is being downloaded. This happens once.", model=name)
    for file in (weights, *(file for file in _SETTINGS if file in offered)):
        hf_hub_download(name, file, local_dir=folder)
    if weights == _SAFETENSORS:
        _convert(folder, folder, device, tuning)
        (folder / weights).unlink()


def _with_onnx(folder: Path, models: Path, device: Device) -> Path:
    """A user's folder is never written to."""
    weights = folder / (_onnx_file(folder, device) or _SAFETENSORS)
    if not (weights.is_file() and (folder / "config.json").is_file()):
        raise ModelError(f"it needs config.json, tokenizer.json, and onnx/model.onnx or {_SAFETENSORS}")
    if weights.name != _SAFETENSORS:
        return folder

    def copy(made: Path) -> None:
        for file in (file for file in _SETTINGS if (folder / file).is_file()):
            (made / file).parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / file, made / file)
        _convert(folder, made, device)

    stamp = f"{weights.resolve()} {weights.stat().st_size} {weights.stat().st_mtime_ns}"
    return cached(models / f"converted-{hashlib.sha256(stamp.encode()).hexdigest()[:16]}", copy)


def _convert(source: Path, destination: Path, device: Device, tuning: Path | None = None) -> None:
    from rifflebox.text import bert

    bert.convert(source, destination / "model.onnx", tuning, is_batched=device.is_batched)


def _graphs(device: Device) -> Sequence[str]:
    return _FLOAT_FILES if device.is_batched else _ONNX_FILES


def _onnx_file(folder: Path, device: Device) -> str | None:
    return next((file for file in _graphs(device) if (folder / file).is_file()), None)


def _settings(file: Path) -> dict[str, int]:
    return dict(json.loads(file.read_text(encoding="utf-8")))
