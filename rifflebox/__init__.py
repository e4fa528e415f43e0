"""Turns untrusted customer feedback into sourced concepts and a digest that keeps the exceptions."""

from typing import TYPE_CHECKING, Any

from rifflebox.version import __version__

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox
    from rifflebox.streams.progress import Progress

__all__ = ["Progress", "Rifflebox", "__version__"]


def __getattr__(name: str) -> Any:
    # On first use, so that `rifflebox --help` and `rifflebox.schemas` load no model or database.
    if name in __all__:
        from rifflebox.api import box

        return getattr(box, name)
    raise AttributeError(f"module 'rifflebox' has no attribute {name!r}")
