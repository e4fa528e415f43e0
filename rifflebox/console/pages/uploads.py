"""Sending a file, and watching it run."""

import secrets
from collections.abc import AsyncIterator
from contextlib import ExitStack

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from rifflebox.api.arguments import read_options
from rifflebox.console.limits import allow_body
from rifflebox.console.pages.base import Sending, Visit
from rifflebox.console.pages.posted import form_from, go_to, text_in
from rifflebox.console.sealed import KeptFile, Slot
from rifflebox.console.uploads import require_room, spooled, start_upload
from rifflebox.schemas.errors import ForbiddenError, InputError
from rifflebox.schemas.policy import ReadOptions
from rifflebox.schemas.records import Preview
from rifflebox.schemas.vocabulary import Status
from rifflebox.sinks.render.inputs import admission_lines
from rifflebox.streams.formats.files import Received

router = APIRouter()
_ROOM_FOR_FIELDS = 64 << 10
_Typed = dict[str, str]
_TYPED = TypeAdapter(_Typed)


@router.get("/upload")
def upload_form(visit: Sending, again: str = "") -> Response:
    return _form(visit, _typed_for(visit, again).get(visit.caller.session) or {})


@router.post("/upload")
async def upload(visit: Sending) -> Response:
    allow_body(visit.request, (visit.caller.site.limits.upload_mebibytes << 20) + _ROOM_FOR_FIELDS)
    form = await form_from(visit.request, visit.caller, files=1)
    typed = {name: text_in(form, name) for name in form if name not in ("csrf", "file")}
    try:
        file = form.get("file")
        sent = await spooled(file.filename, _blocks(file)) if isinstance(file, UploadFile) and file.filename else None
        return await run_in_threadpool(_take, visit, typed, sent)
    except (InputError, ForbiddenError) as error:
        return await run_in_threadpool(_form, visit, typed, 422 if isinstance(error, InputError) else 403, str(error))
    except HTTPException as error:
        return await run_in_threadpool(_form, visit, typed, error.status_code, error.detail)
    finally:
        await form.close()


@router.get("/uploads/{id}")
def progress(visit: Sending, id: str) -> Response:
    found = visit.caller.site.service.uploads.get(visit.caller.scope, id)
    sources = visit.caller.box.sources() if any(each.duplicates for each in found.admissions) else []
    retracted = sum(each.counts[Status.RETRACTED] for each in sources if each.name == found.source)
    response = visit.page("uploaded", upload=found, admission_lines=admission_lines, retracted=retracted)
    if found.state in ("waiting", "running"):
        response.headers["Refresh"] = "1"
    return response


def _take(visit: Visit, typed: _Typed, sent: Received | None) -> Response:
    """A file that was sent is kept before anything can refuse it, and `typed` then names it."""
    caller, kept = visit.caller, _kept(visit, typed)
    if sent:
        kept.drop()
        typed["kept"] = secrets.token_hex(8)
        (kept := _kept(visit, typed)).put(sent, caller.token.id)
    if not (file := sent or kept.open()):
        raise InputError("The file is no longer kept. Choose it again." if typed.get("kept") else "Choose a file.")
    with ExitStack() as unless_started:
        unless_started.enter_context(file.file)
        source, options = caller.source(typed.get("source", "").strip() or None), _options(typed)
        if typed.get("preview"):
            return _form(visit, typed, previews=caller.box.preview(file, source=source, **options))
        require_room(caller)
        allow_edits = bool(typed.get("allow_edits"))
        started = start_upload(caller, file, source, options, allow_edits=allow_edits, on_done=kept.drop)
        unless_started.pop_all()
    _typed_for(visit, started.id)[caller.session] = typed
    return go_to(visit.url(f"/uploads/{started.id}"))


def _kept(visit: Visit, typed: _Typed) -> KeptFile:
    return KeptFile(visit.caller.site.service, visit.caller.session, typed.get("kept", ""))


def _typed_for(visit: Visit, upload: str) -> Slot[_Typed]:
    """For a second try."""
    return Slot(visit.caller.site.service, f"upload {upload}", _TYPED)


def _options(typed: _Typed) -> ReadOptions:
    def one(name: str) -> str | None:
        return typed.get(name, "").strip() or None

    def several(name: str) -> list[str]:
        return [each.strip() for each in typed.get(name, "").split(",") if each.strip()]

    columns = [*(f"text={name}" for name in filter(None, [one("text")])), *several("columns")]
    return read_options(columns, several("segments"), *map(one, ("dates", "timezone", "encoding", "format", "sheet")))


def _form(
    visit: Visit, typed: _Typed, status: int = 200, problem: str = "", previews: list[Preview] | None = None
) -> Response:
    caller = visit.caller
    return visit.page(
        "upload",
        status,
        typed=lambda name: typed.get(name, ""),
        kept=_kept(visit, typed).name(),
        problem=problem,
        previews=previews or [],
        sources=caller.box.sources(),
        uploads=caller.site.service.uploads.of_scope(caller.scope),
    )


async def _blocks(file: UploadFile) -> AsyncIterator[bytes]:
    while block := await file.read(1 << 20):
        yield block
