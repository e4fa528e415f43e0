"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from rifflebox.schemas.errors import InputError, brief
from rifflebox.streams.formats.files import Blob, check_unpacked, reading
from rifflebox.streams.formats.rows import Row

_BATCH = 5_000
_LEAST_IN_A_ROW = 10
# From 1970 to the years 2 and 9998, which Python can hold in any zone.
_FIRST_DAY, _LAST_DAY = -718_797, 2_932_531
_IN_A_DAY = {None: 1, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def check_parquet(blob: Blob) -> None:
    size = 0
    for batch in _batches(blob):
        texts = batch.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum())
        size += _LEAST_IN_A_ROW * len(batch) + sum(column.item() for column in texts)
        check_unpacked(blob.name, blob.size, size)


def read_parquet(blob: Blob) -> Iterator[Row]:
    for number, row in enumerate(_rows(blob), 1):
        if any(value is not None for value in row.values()):
            yield Row({"name": blob.name, "row": number}, row)


def _rows(blob: Blob) -> Iterator[dict[str, object]]:
    with _parsing(blob.name):
        for batch in _batches(blob):
            held = [_within_range(pl.nth(at), kind).alias(name) for at, (name, kind) in enumerate(batch.schema.items())]
            yield from batch.select(held).iter_rows(named=True)


def _batches(blob: Blob) -> Iterator[pl.DataFrame]:
    with reading(blob.name), blob.open() as file, _parsing(blob.name):
        # An absolute path, so that no name is taken for a URL.
        scan = pl.scan_parquet(blob.path.absolute() if blob.path else file.read(), glob=False, hive_partitioning=False)
        yield from scan.collect_batches(chunk_size=_BATCH)


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, OverflowError) as error:
        cause = brief(str(error).partition("\n")[0])
        raise InputError(f"{name} is damaged Parquet ({cause}). Export it again.") from error


def _within_range(value: pl.Expr, kind: object) -> pl.Expr:
    """A time that Python cannot hold, such as a database's `infinity`, is unknown."""
    if isinstance(kind, pl.Date | pl.Datetime | pl.Duration):
        days = value.to_physical() // _IN_A_DAY[getattr(kind, "time_unit", None)]
        return pl.when(days.is_between(_FIRST_DAY, _LAST_DAY)).then(value)
    if isinstance(kind, pl.List):
        return value.list.eval(_within_range(pl.element(), kind.inner))
    if isinstance(kind, pl.Struct) and kind.fields:
        # By number, since Polars takes a name such as `*` for a pattern.
        numbered = value.struct.rename_fields([str(at) for at in range(len(kind.fields))])
        fields = pl.struct(_within_range(numbered.struct[str(at)], each.dtype) for at, each in enumerate(kind.fields))
        return pl.when(value.is_not_null()).then(fields.struct.rename_fields([each.name for each in kind.fields]))
    return value
