"""Finding personal details and secrets in text. Each finder is loaded on first use, since few commands redact."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rifflebox.text.personal import numbers, patterns, tagger

__all__ = ["numbers", "patterns", "tagger"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
