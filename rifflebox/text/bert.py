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
_ZERO = np.array(128, np.uint8)
_OF_THE_RUNTIME = ("MatMulIntegerToFloat", "MultiHeadAttention", "Gelu")


def convert(folder: Path, file: Path, tuning: Path | None = None, *, is_float: bool = False) -> None:
    """The graph takes texts of one length, so it needs no mask. It gives a row for each token."""
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise ModelError("it has no ONNX file, and only a plain BERT can be converted")
    saved = load_file(folder / "model.safetensors")
    if tuning:
        _tune(saved, tuning)
    weights = {name.removeprefix("bert."): each for name, each in saved.items()}
    graph = (_FloatGraph if is_float else _Graph)(weights, config["layer_norm_eps"])
    embedded = graph.embedded("input_ids")
    state, shape = graph.node("Flatten", embedded, axis=2), graph.node("Shape", embedded)
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        parts = graph.dense(state, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        parts = [graph.node("Reshape", each, shape) for each in parts]
        attended = graph.node("MultiHeadAttention", *parts, num_heads=config["num_attention_heads"])
        (mixed,) = graph.dense(graph.node("Flatten", attended, axis=2), f"{layer}.attention.output.dense")
        state = graph.added(mixed, state, f"{layer}.attention.output")
        inner = graph.node("Gelu", *graph.dense(state, f"{layer}.intermediate.dense"))
        state = graph.added(graph.dense(inner, f"{layer}.output.dense")[0], state, f"{layer}.output")
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])
    states = helper.make_tensor_value_info(state, TensorProto.FLOAT, ["rows", config["hidden_size"]])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    whole = helper.make_graph(graph.nodes, "bert", [ids], [states], graph.constants)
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

    def dense(self, state: str, *names: str) -> list[str]:
        """Each token is put into bytes on a scale of its own, so its result does not depend on the texts beside it."""
        largest = self.node("ReduceMax", self.node("Abs", state), axes=[1], keepdims=0)
        scales = self.node("Div", largest, np.array(127, np.float32))
        zeros = self.node("Expand", _ZERO, self.node("Shape", scales))
        given = self.node("QuantizeLinear", state, scales, zeros, axis=0)
        scales, results = self.node("Unsqueeze", scales, np.array([1])), []
        for name in names:
            steps, step = _quantised(self._weight(f"{name}.weight"), _WEIGHT_RANGE)
            product = self.node("MatMulIntegerToFloat", given, steps.T, np.array(1, np.float32), step[:, 0], _ZERO)
            results.append(self.node("Add", self.node("Mul", product, scales), self._weight(f"{name}.bias")))
        return results

    def added(self, one: str, other: str, name: str) -> str:
        scale, shift = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self.node("LayerNormalization", self.node("Add", one, other), scale, shift, epsilon=self._epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        return self._weights.pop(name).astype(np.float32, copy=False)

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name


class _FloatGraph(_Graph):
    def dense(self, state: str, *names: str) -> list[str]:
        return [self.node("Gemm", state, self._weight(f"{it}.weight").T, self._weight(f"{it}.bias")) for it in names]


def _quantised(rows: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole steps, and the size of each row's step. The rows are overwritten, since they can be hundreds of MB."""
    scales = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), 1e-8)[:, None] / np.float32(limit)
    rows /= scales
    return np.rint(rows, out=rows).astype(np.int8), scales
