"""An ONNX graph for a plain BERT, for models that the hub offers only as safetensors."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from rifflebox.schemas.errors import ModelError

# With eight bits, the sums of a processor that lacks VNNI would overflow.
_WEIGHT_RANGE = 63
_OF_THE_RUNTIME = ("DynamicQuantizeMatMul", "MultiHeadAttention", "SkipLayerNormalization", "Gelu")


def convert(folder: Path, file: Path, tuning: Path | None = None, *, is_batched: bool = False) -> None:
    """The graph has int8 weights, and takes one text at a time, so it needs no mask. A batched one has floats."""
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise ModelError("it has no ONNX file, and only a plain BERT can be converted")
    saved = load_file(folder / "model.safetensors")
    if tuning:
        _tune(saved, tuning)
    kind, texts = (_FloatGraph, "texts") if is_batched else (_Graph, 1)
    graph = kind({name.removeprefix("bert."): each for name, each in saved.items()}, config["layer_norm_eps"])
    state = graph.embedded("input_ids")
    masking = ["", graph.node("Cast", "attention_mask", to=TensorProto.INT32)] if is_batched else []
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        together = graph.dense(state, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        parts = graph.split(together, 3)
        attended = graph.node("MultiHeadAttention", *parts, *masking, num_heads=config["num_attention_heads"])
        state = graph.added(
            graph.dense(attended, f"{layer}.attention.output.dense"), state, f"{layer}.attention.output"
        )
        inner = graph.node("Gelu", graph.dense(state, f"{layer}.intermediate.dense"))
        state = graph.added(graph.dense(inner, f"{layer}.output.dense"), state, f"{layer}.output")
    names = ["input_ids", "attention_mask"] if is_batched else ["input_ids"]
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [texts, "tokens"]) for name in names]
    states = helper.make_tensor_value_info(state, TensorProto.FLOAT, [texts, "tokens", config["hidden_size"]])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    whole = helper.make_graph(graph.nodes, "bert", inputs, [states], graph.constants)
    onnx.save(helper.make_model(whole, opset_imports=opsets, ir_version=8), file)


def _tune(weights: dict[str, NDArray[Any]], tuning: Path) -> None:
    """The file has the two factors of a low-rank change to some dense layers."""
    with np.load(tuning, allow_pickle=False) as factors:
        for name in (key.removesuffix(".up") for key in factors if key.endswith(".up")):
            # In double precision, so that every processor rounds the result alike.
            change = factors[f"{name}.up"].astype(np.float64) @ factors[f"{name}.down"].astype(np.float64)
            weights[f"{name}.weight"] = weights[f"{name}.weight"] + change


class _Graph:
    def __init__(self, weights: dict[str, NDArray[Any]], epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Returns the name of its result."""
        names, result = [each if isinstance(each, str) else self._constant(each) for each in inputs], len(self.nodes)
        domain = "com.microsoft" if operator in _OF_THE_RUNTIME else ""
        self.nodes.append(helper.make_node(operator, names, [f"result{result}"], domain=domain, **attributes))
        return f"result{result}"

    def embedded(self, ids: str) -> str:
        steps, scales = _quantised(self._weight("embeddings.word_embeddings.weight"), 127)
        words = self.node("Cast", self.node("Gather", steps, ids), to=TensorProto.FLOAT)
        words = self.node("Mul", words, self.node("Gather", scales, ids))
        places = self._weight("embeddings.position_embeddings.weight")
        places = places + self._weight("embeddings.token_type_embeddings.weight")[0]
        used = self.node("Slice", places[None], np.array([0, 0]), self.node("Shape", ids))
        return self.added(words, used, "embeddings")

    def dense(self, state: str, *names: str) -> str:
        """Several layers side by side, so that their one input is quantised once."""
        weight, bias = (np.concatenate([self._weight(f"{it}.{part}") for it in names]) for part in ("weight", "bias"))
        return self._product(state, weight, bias)

    def _product(self, state: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        steps, scales = _quantised(weight, _WEIGHT_RANGE)
        return self.node("DynamicQuantizeMatMul", state, steps.T, scales[:, 0], "", bias)

    def split(self, state: str, count: int) -> list[str]:
        results = [f"{state}.{at}" for at in range(count)]
        self.nodes.append(helper.make_node("Split", [state], results, axis=-1))
        return results

    def added(self, one: str, other: str, name: str) -> str:
        scale, shift = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self.node("SkipLayerNormalization", one, other, scale, shift, epsilon=self._epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        return self._weights.pop(name).astype(np.float32, copy=False)

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name


class _FloatGraph(_Graph):
    def _product(self, state: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        return self.node("Add", self.node("MatMul", state, weight.T), bias)


def _quantised(rows: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole steps, and the size of each row's step. The rows are overwritten, since they can be hundreds of MB."""
    scales = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), 1e-8)[:, None] / np.float32(limit)
    rows /= scales
    return np.rint(rows, out=rows).astype(np.int8), scales
