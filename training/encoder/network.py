"""MiniLM in PyTorch, frozen, with a trainable low-rank change (LoRA) beside each dense layer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

LAYERS, HEADS, WIDTH, RANK, MOST_TOKENS = 6, 12, 384, 32, 64
# The first layer stays as it is, which spares the backward pass a sixth of its work.
FIRST_TUNED = 1
ATTENDING = ("attention.self.query", "attention.self.key", "attention.self.value")
DENSE = (*ATTENDING, "attention.output.dense", "intermediate.dense", "output.dense")


class Network:
    def __init__(self, folder: Path) -> None:
        self._frozen = load_file(folder / "model.safetensors")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self.tuning: dict[str, Tensor] = {}
        for name in (f"encoder.layer.{layer}.{part}" for layer in range(FIRST_TUNED, LAYERS) for part in DENSE):
            outputs, inputs = self._frozen[f"{name}.weight"].shape
            self.tuning[f"{name}.down"] = (torch.randn(RANK, inputs) / inputs**0.5).requires_grad_()
            self.tuning[f"{name}.up"] = torch.zeros(outputs, RANK, requires_grad=True)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors. Texts of like length go together, since attention is padded."""
        order = np.argsort([len(text) for text in texts], kind="stable")
        parts = [self._pooled([texts[at] for at in some]) for some in np.array_split(order, len(order) // 64 + 1)]
        return torch.cat(parts)[np.argsort(order)]

    def _pooled(self, texts: Sequence[str]) -> Tensor:
        ids = [torch.tensor(each.ids) for each in self._tokenizer.encode_batch(texts)]
        lengths = torch.tensor([len(each) for each in ids])
        mask = torch.arange(int(lengths.max())) < lengths[:, None]
        owners, places = mask.nonzero(as_tuple=True)
        words, positions, types = (
            self._frozen[f"embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
        )
        state = self._normed(words[torch.cat(ids)] + positions[places] + types[0], "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            parts = [
                state.new_zeros(*mask.shape, WIDTH).index_put((owners, places), self._dense(state, f"{layer}.{part}"))
                for part in ATTENDING
            ]
            heads = (each.view(*mask.shape, HEADS, -1).transpose(1, 2) for each in parts)
            attended = functional.scaled_dot_product_attention(*heads, mask[:, None, None, :])
            attended = attended.transpose(1, 2).reshape(*mask.shape, WIDTH)[owners, places]
            state = state + self._dense(attended, f"{layer}.attention.output.dense")
            state = self._normed(state, f"{layer}.attention.output")
            inner = functional.gelu(self._dense(state, f"{layer}.intermediate.dense"))
            state = self._normed(state + self._dense(inner, f"{layer}.output.dense"), f"{layer}.output")
        return functional.normalize(torch.zeros(len(ids), WIDTH).index_add(0, owners, state), dim=1)

    def _dense(self, state: Tensor, name: str) -> Tensor:
        result = functional.linear(state, self._frozen[f"{name}.weight"], self._frozen[f"{name}.bias"])
        if f"{name}.up" not in self.tuning:
            return result
        return torch.addmm(result, state @ self.tuning[f"{name}.down"].T, self.tuning[f"{name}.up"].T)

    def _normed(self, state: Tensor, name: str) -> Tensor:
        scale, shift = (self._frozen[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(state, (WIDTH,), scale, shift, 1e-12)
