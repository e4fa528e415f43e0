"""Vectors from fastembed."""

import json
import os
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from rifflebox.folders import cache_folder
from rifflebox.schemas.errors import ModelError
from rifflebox.text.vectors import Vectors, unit

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MULTILINGUAL_VOCABULARY = 100_000
# Small batches need little padding, and stay in the processor's cache.
_TOKENS_IN_A_BATCH = 128
_LOADING = threading.Lock()


class Encoder(Protocol):
    @property
    def english_words(self) -> frozenset[str] | None:
        """The words that an English-only model knows whole; None for a multilingual model."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text."""


class FastEmbedEncoder:
    def __init__(self, model: "TextEmbedding") -> None:
        self._model = model
        self.encode(["warm up"])  # some models load their tokenizer on first use
        tokenizer = getattr(model.model, "tokenizer", None)
        vocabulary = tokenizer.get_vocab() if tokenizer else {}
        english = 0 < len(vocabulary) < _MULTILINGUAL_VOCABULARY and "zh" not in model.model_name.split("-")
        self.english_words = frozenset(token.lstrip("▁Ġ").lower() for token in vocabulary) if english else None

    def encode(self, texts: Sequence[str]) -> Vectors:
        # fastembed sorts by length only within eight batches, so they are large, and `_TOKENS_IN_A_BATCH` cuts them.
        return unit(np.array(list(self._model.embed(list(texts), batch_size=64)), dtype=np.float32))


def load_encoder(name: str, threads: int | None = None) -> Encoder:
    """Load a fastembed model by name or from a folder. Blocks while it downloads, the first time."""
    with _LOADING:
        return _load(name, threads)


@cache
def _load(name: str, threads: int | None) -> Encoder:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    warnings.filterwarnings("ignore", "Cannot enable progress bars")
    from fastembed import TextEmbedding
    from loguru import logger

    logger.disable("fastembed")  # it logs each retry; the error below says it once
    folder = Path(name) if Path(name).is_dir() else None
    if name.lower() not in {known["model"].lower() for known in TextEmbedding.list_supported_models()}:
        _register(name, folder)
    models = cache_folder() / "models"
    try:
        path = str(folder) if folder else None
        return FastEmbedEncoder(
            TextEmbedding(
                name,
                cache_dir=str(models),
                threads=threads,
                max_batch_tokens=_TOKENS_IN_A_BATCH,
                specific_model_path=path,
            )
        )
    except Exception as error:  # fastembed, the hub client and onnxruntime share no error type
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise ModelError(
            f"Cannot load the model {name} ({cause}). Check that huggingface.co can be reached and {models} can be "
            "written, or set `model` in the policy to a folder that holds the model."
        ) from error


def _register(name: str, folder: Path | None) -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if folder:
        file = next((file for file in _ONNX_FILES if (folder / file).is_file()), None)
        try:
            width = int(json.loads((folder / "config.json").read_text(encoding="utf-8"))["hidden_size"])
        except (OSError, ValueError, KeyError):
            width = 0
        if not file or not width:
            raise ModelError(f"{folder} is not a model: it needs config.json, tokenizer.json and onnx/model.onnx.")
    elif name == DEFAULT_MODEL:
        file, width = _ONNX_FILES[0], 384
    elif name.startswith(".") or Path(name).is_absolute():
        raise ModelError(f"The model's folder {name} does not exist.")
    else:
        raise ModelError(f"Unknown model {name}. Name one of fastembed's models, or a folder that holds one.")
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), width, file)
