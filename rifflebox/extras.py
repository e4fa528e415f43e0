"""Libraries that only some installations have."""

from collections.abc import Iterator
from contextlib import contextmanager

from rifflebox.schemas.errors import RiffleboxError


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Around imports, so that a missing library is explained."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RiffleboxError(f"{what} needs {error.name}. {how_to_add(extra)}") from error


def how_to_add(extra: str) -> str:
    """By its packages' names. Asked for `rifflebox[extra]`, pip might fetch a stranger's package of that name."""
    from importlib.metadata import requires

    listed = (each.partition("; ") for each in requires("rifflebox") or ())
    packages = " ".join(f'"{package}"' for package, _, marker in listed if marker == f"extra == '{extra}'")
    return f"Add the `{extra}` extra to Rifflebox's environment, as in pip install {packages}."
