"""Opening an input file and choosing its reader."""

import codecs
import io
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path

from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import SourcePolicy
from rifflebox.streams.csv_rows import read_csv
from rifflebox.streams.fields import check_header, check_mapped, named_values
from rifflebox.streams.json_rows import read_json_lines
from rifflebox.streams.rows import Row, Unreadable
from rifflebox.text.clean import storable

_ROWS_CHECKED = 20
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or zip archive",
    b"\x1f\x8b": "compressed",
    b"PAR1": "Parquet",
    b"%PDF": "a PDF",
}


def check_file(path: Path, source: SourcePolicy) -> None:
    """Refuse a file that cannot be used before anything is stored, or any file before it is run."""
    with closing(read_file(path, source)) as rows:
        first = list(islice(rows, _ROWS_CHECKED))
    objects = [row.fields for row in first if isinstance(row, Row)]
    if objects:
        names = [name for fields in objects for name in named_values(fields, source)]
        check_mapped("text", names, source, storable(str(path)))


def read_file(path: Path, source: SourcePolicy) -> Generator[Row | Unreadable]:
    """Stream a file's rows. Raises InputError when the file as a whole cannot be used."""
    name = storable(str(path))
    try:
        if not path.is_file():
            what = (
                "is not a regular file. Name a CSV or JSON Lines file"
                if path.exists()
                else "does not exist. Check the path"
            )
            raise InputError(f"{name} {what}.")
        with path.open("rb") as binary:
            start = binary.peek(64)
            for signature, what in _OTHER_FORMATS.items():
                if start.startswith(signature):
                    raise InputError(f"{name} is {what}. Save it as CSV or JSON Lines.")
            is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            encoding = "utf-16" if is_utf16 else "utf-8-sig"
            is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json") or (
                start.decode(encoding, "ignore").lstrip().startswith("{")
            )
            with io.TextIOWrapper(binary, encoding, "replace" if is_utf16 else "surrogateescape", newline="") as file:
                if is_json:
                    yield from read_json_lines(file, name)
                else:
                    yield from read_csv(file, name, lambda header: check_header(header, source, name))
    except OSError as error:
        raise InputError(f"Cannot read {name} ({error.strerror}). Check the path and its permissions.") from error
