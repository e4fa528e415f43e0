"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator

import polars as pl

from rifflebox.schemas.errors import InputError
from rifflebox.streams.inputs.unpacking import Blob, check_unpacked, reading
from rifflebox.streams.rows import Row

_BATCH = 5_000
_LEAST_IN_A_ROW = 10


def check_parquet(blob: Blob) -> None:
    size = 0
    for batch in _batches(blob):
        texts = batch.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum())
        size += _LEAST_IN_A_ROW * len(batch) + sum(column.item() for column in texts)
        check_unpacked(blob.name, blob.size, size)


def read_parquet(blob: Blob) -> Iterator[Row]:
    rows = (row for batch in _batches(blob) for row in batch.iter_rows(named=True))
    for number, row in enumerate(rows, 1):
        if any(value is not None for value in row.values()):
            yield Row({"name": blob.name, "row": number}, row)


def _batches(blob: Blob) -> Iterator[pl.DataFrame]:
    with reading(blob.name), blob.open() as file:
        try:
            # An absolute path, so that no name is taken for a URL.
            scan = pl.scan_parquet(
                blob.path.absolute() if blob.path else file.read(), glob=False, hive_partitioning=False
            )
            yield from scan.collect_batches(chunk_size=_BATCH)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0][:120]
            raise InputError(f"{blob.name} is damaged Parquet ({cause}). Export it again.") from error
