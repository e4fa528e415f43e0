"""A whole list as a file. It is in the audit log before its first byte is sent."""

import io
import tempfile
from collections.abc import Iterator
from typing import IO, Annotated

from fastapi.responses import StreamingResponse
from pydantic import Field

from rifflebox.api.exports import Exportable, ExportFormat, export
from rifflebox.api.selections import Listing
from rifflebox.console.callers import Caller
from rifflebox.schemas.access import Right

_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


class ExportRequest(Listing):
    what: Exportable
    format: ExportFormat = ExportFormat.JSONL
    author: Annotated[str | None, Field(description="All that is held about one person.")] = None
    item: Annotated[str | None, Field(description="For messages: those of this item of the digest.")] = None
    kind: Annotated[str | None, Field(description="Which item, if several have that id.")] = None
    side: Annotated[tuple[str, ...], Field(description="For differences: two of NAME=VALUE or SINCE/UNTIL.")] = ()
    valid_at: str | None = None
    known_at: str | None = None
    note: str | None = None


def exported(caller: Caller, asked: ExportRequest) -> StreamingResponse:
    if asked.what == Exportable.REJECTS or asked.author is not None:  # a reject was never screened
        caller.token.require(Right.GUARD)
    file = tempfile.TemporaryFile()  # noqa: SIM115  the response closes it
    out = io.TextIOWrapper(file, encoding="utf-8", errors="replace", newline="")
    rows = export(
        caller.box,
        asked.what,
        asked.format,
        out,
        asked.author,
        asked.valid_at,
        asked.known_at,
        asked.selection(),
        item=asked.item,
        kind=asked.kind,
        sides=asked.side,
    )
    out.detach()
    about = f"{asked.what} as {asked.format}" + " of one author" * (asked.author is not None)
    caller.box.record_export(f"{about}, with {caller.token.id}", rows, caller.token.name, asked.note)
    headers = {"Content-Disposition": f'attachment; filename="{asked.what}.{asked.format}"'}
    return StreamingResponse(_blocks(file), 200, headers | {"Content-Length": str(file.tell())}, _TYPES[asked.format])


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
