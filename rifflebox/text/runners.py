"""Running an embedding model. A text's vector must not depend on the texts beside it, and so on how they arrived."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rifflebox.text.devices import Device
from rifflebox.text.vectors import Vectors, unit

if TYPE_CHECKING:
    from fastembed import TextEmbedding

T = TypeVar("T")

# What these families' model cards ask for before a text that is compared with others of its kind.
_PREFIXES = {"e5": "query: ", "nomic": "clustering: "}
_MULTILINGUAL_VOCABULARY = 100_000
# Short phrases and candidate titles recur.
_REMEMBERED = 10_000
_TOKENS_IN_A_BATCH, _TOKENS_ON_A_GPU, _TEXTS_ON_A_GPU = 256, 16_384, 128


class Model(ABC):
    def __init__(self, name: str, tokenizer: Any, session: Any) -> None:
        self.name, self.session, self._tokenizer = name, session, tokenizer
        parts = re.split("[-_]", Path(name).name.lower())
        self.prefix = next((prefix for family, prefix in _PREFIXES.items() if family in parts), "")
        self._recent: dict[str, Vectors] = {}
        self._older: dict[str, Vectors] = {}

    def embed(self, texts: Sequence[str], threads: int = 1) -> Vectors:
        """One unit vector for each text."""
        if len(self._recent) > _REMEMBERED:
            self._older, self._recent = self._recent, {}  # and not cleared, since another thread may be reading it
        older, known, texts = self._older, self._recent, [self.prefix + text for text in texts]
        known |= {text: older[text] for text in texts if text in older}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, self.run(new, threads), strict=True))
        return np.array([known[text] for text in texts])

    @abstractmethod
    def run(self, texts: Sequence[str], threads: int = 1) -> Vectors:
        """With no prefix, and no memory."""

    @cached_property
    def is_multilingual(self) -> bool:
        """Made for more than English, or for another language."""
        return self._tokenizer.get_vocab_size() >= _MULTILINGUAL_VOCABULARY or "zh" in self.name.split("-")


class ConvertedModel(Model):
    """A graph that `bert` made. Texts of one length go together, so none is padded."""

    def __init__(self, name: str, graph: Path, device: Device, most_tokens: int, *, is_cls: bool) -> None:
        from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions
        from tokenizers import Tokenizer

        tokenizer, options = Tokenizer.from_file(str(graph.with_name("tokenizer.json"))), SessionOptions()
        tokenizer.no_padding()
        tokenizer.enable_truncation(most_tokens)
        options.intra_op_num_threads = 1
        options.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_BASIC  # its fused operators are slower
        super().__init__(name, tokenizer, InferenceSession(graph, options, [device.provider]))
        self._is_cls, self._room = is_cls, _TOKENS_ON_A_GPU if device.is_float else _TOKENS_IN_A_BATCH

    def run(self, texts: Sequence[str], threads: int = 1) -> Vectors:
        ids, of_length = [self._tokenizer.encode(text).ids for text in texts], defaultdict(list)
        for at, own in enumerate(ids):
            of_length[len(own)].append(at)
        batches = [
            batch
            for length, same in of_length.items()
            for batch in np.array_split(same, min(len(same), length * len(same) // self._room + 1))
        ]
        found = _on_threads(self._pooled, [np.array([ids[at] for at in batch]) for batch in batches], threads)
        return unit(np.vstack(found)[np.argsort(np.concatenate(batches))])

    def _pooled(self, ids: NDArray[np.int64]) -> Vectors:
        states: Vectors = self.session.run(None, {"input_ids": ids})[0].reshape(*ids.shape, -1)
        return states[:, 0] if self._is_cls else states.sum(axis=1)


class FastembedModel(Model):
    """Others' int8 graphs scale a batch as a whole, so on a processor each text is run alone."""

    def __init__(self, name: str, runner: "TextEmbedding", device: Device) -> None:
        self._runner, self._size = runner, _TEXTS_ON_A_GPU if device.is_float else 1
        self.run(["warm"])  # some models load their tokenizer on first use
        inner: Any = runner.model
        super().__init__(name, inner.tokenizer, inner.model)

    def run(self, texts: Sequence[str], threads: int = 1) -> Vectors:
        batches = [texts[at : at + self._size] for at in range(0, len(texts), self._size)]
        return unit(np.vstack(_on_threads(self._pooled, batches, threads)))

    def _pooled(self, texts: Sequence[str]) -> Vectors:
        return np.array(list(self._runner.embed(texts)), np.float32)


def _on_threads(work: Callable[[T], Vectors], batches: Sequence[T], threads: int) -> list[Vectors]:
    if threads == 1 or len(batches) == 1:
        return list(map(work, batches))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, batches))
