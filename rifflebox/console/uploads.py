"""Files that callers send."""

import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import PureWindowsPath
from typing import Any

from fastapi import Request
from starlette.exceptions import HTTPException

from rifflebox.api.arguments import checked_name
from rifflebox.console.callers import Caller
from rifflebox.console.limits import allow_body, too_many
from rifflebox.schemas.console import Upload
from rifflebox.schemas.policy import ReadOptions
from rifflebox.streams.formats.files import Received

A_FILE: dict[str, Any] = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


async def spooled(name: str, blocks: AsyncIterator[bytes]) -> Received:
    """The copy has no name on disk, so nothing unredacted is left if the server is killed."""
    name = checked_name("file", PureWindowsPath(name).name)
    file = tempfile.TemporaryFile()  # noqa: SIM115  whoever reads it closes it
    async for block in blocks:
        file.write(block)
    file.seek(0)
    return Received(name, file)


async def file_in(caller: Caller, request: Request, name: str) -> Received:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, as `curl --data-binary @FILE` does.")
    allow_body(request, caller.site.limits.upload_mebibytes << 20)
    return await spooled(name, request.stream())


def require_room(caller: Caller) -> None:
    if caller.site.service.uploads.is_full:
        raise too_many("Too many files are waiting.", 30)


def start_upload(
    caller: Caller,
    file: Received,
    source: str,
    options: ReadOptions,
    *,
    allow_edits: bool,
    on_done: Callable[[], None] = lambda: None,
) -> Upload:
    about = {"scope": caller.scope, "source": source, "by": caller.token.name}
    return caller.site.service.uploads.add(caller.box, file, options, allow_edits=allow_edits, on_done=on_done, **about)
