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
        raise RiffleboxError(
            f'{what} needs {error.name}: install Rifflebox with the `{extra}` extra, as in pip install ".[{extra}]".'
        ) from error
