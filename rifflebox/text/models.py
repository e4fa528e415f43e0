"""Finding an embedding model by its name or folder, and loading it."""

import hashlib
import json
import os
import re
import shutil
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from rifflebox.folders import cache_folder
from rifflebox.logs import log
from rifflebox.schemas.errors import ModelError, brief
from rifflebox.text.devices import Device, chosen_device, require
from rifflebox.text.runners import ConvertedModel, FastembedModel, Model

# The default is a public model with a small shipped change to its weights, which tunes it to feedback.
DEFAULT_MODEL, BASE_MODEL = "rifflebox-MiniLM-L6", "sentence-transformers/all-MiniLM-L6-v2"
TUNING = Path(__file__).parent / "learned" / "tuning.npz"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_ONNX_FILES = (
    *("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx"),
    *("model_quantized.onnx", "model.onnx"),
)
_FLOAT_FILES = ("onnx/model.onnx", "model.onnx")
# It rises when the graph that `bert` makes changes, since the cache holds the earlier one.
_FORMAT = 1
_SAFETENSORS, _POOLING = "model.safetensors", "1_Pooling/config.json"
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", _POOLING)
_LOADING = threading.Lock()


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
    from onnxruntime import get_available_providers

    if not Path(name).is_dir() and (name.startswith(".") or Path(name).is_absolute()):
        raise ModelError(f"The model's folder {name} does not exist.")
    require(device, get_available_providers())
    try:
        model = _model(name, models / "float" if device.is_float else models, device)
    except Exception as error:  # fastembed, the hub client and onnxruntime share no error type
        raise ModelError(
            f"Cannot load the model {name} ({brief(error)}). Check that huggingface.co can be reached and {models} can "
            "be written, or use a folder that holds the model."
        ) from error
    require(device, model.session.get_providers())
    return model


def _model(name: str, models: Path, device: Device) -> Model:
    if name == DEFAULT_MODEL:
        version = hashlib.sha256(TUNING.read_bytes()).hexdigest()[:8]
        folder = cached(models / f"{name}-{version}.{_FORMAT}", partial(_download, BASE_MODEL, device, tuning=TUNING))
    elif Path(name).is_dir():
        folder = _with_onnx(Path(name), models, device)
    elif name != MULTILINGUAL_MODEL and _is_known(name):
        return _through_fastembed(name, name, models, device)
    else:
        folder = _fetched(name, models, device)
    settings = _settings(folder / "config.json")
    is_cls = (folder / _POOLING).is_file() and bool(_settings(folder / _POOLING).get("pooling_mode_cls_token"))
    if (file := _onnx_file(folder, device) or "") == device.converted:
        return ConvertedModel(name, folder / file, device, settings["max_position_embeddings"], is_cls=is_cls)
    if not _is_known(key := str(folder.resolve())):
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        pooling = PoolingType.CLS if is_cls else PoolingType.MEAN
        TextEmbedding.add_custom_model(key, pooling, True, ModelSource(hf=key), settings["hidden_size"], file)
    return _through_fastembed(name, key, models, device, specific_model_path=key)


def _is_known(key: str) -> bool:
    from fastembed import TextEmbedding

    return key.lower() in {each["model"].lower() for each in TextEmbedding.list_supported_models()}


def _through_fastembed(name: str, key: str, models: Path, device: Device, **options: Any) -> Model:
    from fastembed import TextEmbedding
    from loguru import logger

    logger.disable("fastembed")  # it logs each retry, and our error says it once
    runner = TextEmbedding(key, cache_dir=str(models), threads=1, providers=[device.provider], **options)
    return FastembedModel(name, runner, device)


def _fetched(name: str, models: Path, device: Device) -> Path:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise ModelError("it is neither one of fastembed's models, a repository on the hub, nor a folder")
    return cached(models / f"{name.replace('/', '--')}.{_FORMAT}", partial(_download, name, device))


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
        graphs = f"onnx/model.onnx, {_SAFETENSORS} or {device.converted}"
        raise ModelError(f"it needs config.json, tokenizer.json, and {graphs}")
    if weights.name != _SAFETENSORS:
        return folder

    def copy(made: Path) -> None:
        for file in (file for file in _SETTINGS if (folder / file).is_file()):
            (made / file).parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / file, made / file)
        _convert(folder, made, device)

    stamp = f"{weights.resolve()} {weights.stat().st_size} {weights.stat().st_mtime_ns}"
    return cached(models / f"converted-{hashlib.sha256(stamp.encode()).hexdigest()[:16]}.{_FORMAT}", copy)


def _convert(source: Path, destination: Path, device: Device, tuning: Path | None = None) -> None:
    from rifflebox.text import bert

    bert.convert(source, destination / device.converted, tuning, is_float=device.is_float)


def _graphs(device: Device) -> Sequence[str]:
    return _FLOAT_FILES if device.is_float else _ONNX_FILES


def _onnx_file(folder: Path, device: Device) -> str | None:
    return next((file for file in (device.converted, *_graphs(device)) if (folder / file).is_file()), None)


def _settings(file: Path) -> dict[str, int]:
    return dict(json.loads(file.read_text(encoding="utf-8")))
