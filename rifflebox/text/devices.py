"""Where the embedding models run."""

import os
from typing import NamedTuple

from rifflebox.extras import how_to_add
from rifflebox.schemas.errors import ModelError


class Device(NamedTuple):
    provider: str
    """ONNX Runtime's name for it."""
    is_float: bool
    """A GPU has none of the int8 operators, so it gets a float graph."""

    @property
    def converted(self) -> str:
        """The file of the graph that we make for it."""
        return "rifflebox_float.onnx" if self.is_float else "rifflebox.onnx"


DEVICES = {"cpu": Device("CPUExecutionProvider", False), "cuda": Device("CUDAExecutionProvider", True)}


def chosen_device() -> Device:
    name = os.environ.get("RIFFLEBOX_DEVICE") or "cpu"
    if name not in DEVICES:
        raise ModelError(f"RIFFLEBOX_DEVICE is {name[:40]!r}. Set it to {' or '.join(DEVICES)}.")
    return DEVICES[name]


def require(device: Device, providers: list[str]) -> None:
    """ONNX Runtime would fall back to the processor, where a float graph is slower than the usual one."""
    if device.provider not in providers:
        raise ModelError(
            f"RIFFLEBOX_DEVICE asks for a GPU, but ONNX Runtime cannot use {device.provider}. {how_to_add('gpu')} "
            "Then check the driver with nvidia-smi. Or unset the variable."
        )
