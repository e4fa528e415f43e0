"""Routes that take messages and files. A body is read only once its caller is known."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from rifflebox.api.arguments import read_options
from rifflebox.console.callers import Caller, Guard, Sender
from rifflebox.console.limits import allow_body, too_many
from rifflebox.console.uploads import A_FILE, file_in, require_room, start_upload
from rifflebox.schemas.console import Receipt, Upload
from rifflebox.schemas.errors import NotFoundError
from rifflebox.schemas.limits import EVENTS_BYTES, MESSAGES_IN_A_REQUEST
from rifflebox.schemas.policy import ReadOptions
from rifflebox.schemas.records import Preview
from rifflebox.schemas.responses import Scan
from rifflebox.streams.admit.posted import TooManyError

router = APIRouter(tags=["Sending"])
Source = Annotated[str | None, Query(description="An ingest token has its own. Otherwise `feedback` by default.")]
Name = Annotated[str, Query(description="The file's name, such as reviews.csv.")]
_STRING = {"type": "string"}
_MESSAGE = {
    "type": "object",
    "properties": dict.fromkeys(("id", "time", "author", "text", "subject"), _STRING) | {"rating": {"type": "number"}},
    "examples": [{"id": "r-1", "author": "ann", "text": "Login fails every time", "version": "5.2"}],
}
_MESSAGES = {
    "application/json": {"schema": {"anyOf": [_MESSAGE, {"type": "array", "items": _MESSAGE}]}},
    "application/x-ndjson": {"schema": _STRING},
}


def _options(
    column: Annotated[list[str] | None, Query(description="FIELD=NAME, such as text=Comment.")] = None,
    segment: Annotated[list[str] | None, Query(description="A column to keep as a segment.")] = None,
    dates: Annotated[str | None, Query(description="day-first, month-first or year-first.")] = None,
    timezone: Annotated[str | None, Query(description="Of times that name none. By default, UTC.")] = None,
    encoding: Annotated[str | None, Query(description="Such as windows-1250, if it is not recognised.")] = None,
    input_format: Annotated[str | None, Query(description="csv, json, jsonl, lines, paragraphs or document.")] = None,
    sheet: Annotated[str | None, Query(description="Read only this sheet of a workbook.")] = None,
) -> ReadOptions:
    return read_options(column, segment, dates, timezone, encoding, input_format, sheet)


Options = Annotated[ReadOptions, Depends(_options)]


@router.post("/events", openapi_extra={"requestBody": {"required": True, "content": _MESSAGES}})
async def send_events(
    caller: Sender,
    request: Request,
    response: Response,
    source: Source = None,
    idempotency_key: Annotated[str | None, Header(description="Gives an id to each message that has none.")] = None,
) -> Receipt:
    """One message or a batch, durable before the reply. With ids or a key, sending it again changes nothing."""
    allow_body(request, EVENTS_BYTES)
    is_lines = request.headers.get("content-type", "").startswith(("application/x-ndjson", "application/jsonl"))
    receipt = await run_in_threadpool(_admit, caller, await request.body(), source, idempotency_key, is_lines)
    response.status_code = 422 if receipt.rejected == receipt.received > 0 else 200
    return receipt


@router.post("/uploads", status_code=202, openapi_extra=A_FILE)
async def upload(
    caller: Sender, request: Request, name: Name, options: Options, source: Source = None, allow_edits: bool = False
) -> Upload:
    """Run a file, which is the body. It is durable when its state is `done`."""
    require_room(caller)
    source = await run_in_threadpool(caller.source, source)
    file = await file_in(caller, request, name)
    return await run_in_threadpool(start_upload, caller, file, source, options, allow_edits=allow_edits)


@router.get("/uploads/{id}")
def upload_state(caller: Sender, id: str) -> Upload:
    """How far a file has come."""
    found = caller.site.service.uploads.get(caller.scope, id)
    if caller.token.source not in (None, found.source):
        raise NotFoundError("No such upload is known.")
    return found


@router.post("/preview", openapi_extra=A_FILE)
async def preview(
    caller: Sender, request: Request, name: Name, options: Options, source: Source = None
) -> list[Preview]:
    """How a file would be read. Nothing is stored."""
    source = await run_in_threadpool(caller.source, source)
    with (received := await file_in(caller, request, name)).file:
        return await run_in_threadpool(lambda: caller.box.preview(received, source=source, **options))


@router.post("/scan", openapi_extra=A_FILE)
async def scan(caller: Guard, request: Request, name: Name, options: Options, source: str = "feedback") -> list[Scan]:
    """Screen a file. Nothing is stored."""
    with (received := await file_in(caller, request, name)).file:
        return await run_in_threadpool(lambda: list(caller.box.scan(received, source=source, **options)))


def _admit(caller: Caller, body: bytes, named: str | None, key: str | None, is_lines: bool) -> Receipt:
    source = caller.source(named)
    if caller.box.is_behind():
        raise too_many("Too many messages are waiting to be consolidated.", 10)
    try:
        return caller.box.admit_posted(body, source, key, is_lines=is_lines)
    except TooManyError as error:
        raise HTTPException(413, f"Send at most {MESSAGES_IN_A_REQUEST:,} messages in a request.") from error
