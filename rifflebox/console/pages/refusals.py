"""A refusal as a page: the one that its form is on, if there is one."""

import asyncio
from dataclasses import replace
from urllib.parse import unquote, urlencode

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, Response
from starlette.datastructures import FormData
from starlette.types import Message

from rifflebox.api.arguments import is_ref
from rifflebox.console.pages.base import Visit, bare_page, sign_in_form
from rifflebox.console.pages.posted import local
from rifflebox.console.pages.refill import Refusal, Sheet, Typed
from rifflebox.schemas.errors import RetentionError, StaleError

_TITLES = {403: "Not allowed", 404: "Not found", 413: "Too large", 422: "That cannot be used", 429: "Too many requests"}
_OURS = ("csrf", "seen", "back", "expect", "size", "dry_run")
_CONNECTION = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path")


async def refusal_page(request: Request, status: int, message: str, error: Exception) -> Response:
    refusal, form = refusal_of(error, message), getattr(request.state, "form", None)
    if form is not None:
        sheet = await _posted_from(request, typed_in(form), refusal)
    else:
        is_asked = request.method == "GET" and status in (404, 422) and not request.scope.get("is_for_a_refusal")
        sheet = await _asked_from(request, refusal) if is_asked else None
    if sheet:
        return HTMLResponse(str(sheet), status)
    return await run_in_threadpool(_alone, request, status, message, typed_in(form or FormData()))


def refusal_of(error: Exception, message: str) -> Refusal:
    if isinstance(error, StaleError):
        return Refusal(message, changed=error.refs, is_stale=True)
    if isinstance(error, RetentionError):
        return Refusal(
            message, offers=[(f"Put it in force and erase {error.overdue}", "erase", str(len(error.overdue)))]
        )
    return Refusal(message, getattr(error, "field", None))


def typed_in(form: FormData) -> Typed:
    return Typed([(name, value) for name, value in form.multi_items() if isinstance(value, str)])


def put_back(sheet: Sheet, typed: Typed, refusal: Refusal) -> Sheet:
    if (form := sheet.posted(typed.get("_form", ""))) is None:
        sheet.tell(refusal.message, _words_in(typed))
    else:
        sheet.refill(form, typed, refusal)
    return sheet


async def _posted_from(request: Request, typed: Typed, refusal: Refusal) -> Sheet | None:
    sheet = await _fetched(request, local(typed["_page"])) if "_page" in typed else None
    return sheet and put_back(sheet, typed, refusal)


async def _asked_from(request: Request, refusal: Refusal) -> Sheet | None:
    """The page as it is without what its form put in the address. Its plainest view says which form that is."""
    asked = request.query_params

    def address(without: set[str]) -> str:
        kept = urlencode([(name, value) for name, value in asked.multi_items() if name not in without])
        return f"{request.url.path}?{kept}".removesuffix("?")

    names = asked.keys() - {"scope"}
    if not names or not (sheet := await _fetched(request, address(names))) or (form := sheet.asking(names)) is None:
        return None
    own = sheet.names(form)
    if names - own and (closer := await _fetched(request, address(own))) and (same := closer.asking(own)) is not None:
        sheet, form = closer, same
    sheet.refill(
        form, asked, replace(refusal, message=f"{refusal.message} The page is shown without this form's choices.")
    )
    return sheet


async def _fetched(request: Request, address: str) -> Sheet | None:
    """One of our own pages, as this browser would get it. No connection is made."""
    path, _, query = address.partition("#")[0].partition("?")
    scope = {name: request.scope[name] for name in _CONNECTION if name in request.scope} | {
        "method": "GET",
        "path": unquote(path),
        "query_string": query.encode(),
        "headers": [each for each in request.headers.raw if not each[0].startswith(b"content-")],
        "is_for_a_refusal": True,
    }
    sent: list[Message] = []
    inbox: asyncio.Queue[Message] = asyncio.Queue()
    inbox.put_nowait({"type": "http.request"})

    async def keep(message: Message) -> None:
        sent.append(message)

    await request.app(scope, inbox.get, keep)
    start, *rest = sent
    if start["status"] != 200 or not dict(start["headers"]).get(b"content-type", b"").startswith(b"text/html"):
        return None
    return Sheet(b"".join(each.get("body", b"") for each in rest).decode(), address)


def _words_in(typed: Typed) -> list[str]:
    """What would be work to type again."""
    own = (value for name, value in typed.multi_items() if name not in _OURS and not name.startswith(("_", "choice:")))
    return [each for each in own if each.strip() and each != "true" and not is_ref(each)]


def _alone(request: Request, status: int, message: str, typed: Typed) -> Response:
    if status == 401:
        then = f"{request.url.path}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
        advice = " Nothing was changed. Sign in, and go back to your form." * (request.method != "GET")
        return sign_in_form(request, 401, (message + advice).strip(), then)
    context = {"title": _TITLES.get(status, "That did not work"), "message": message, "kept": _words_in(typed)}
    caller = getattr(request.state, "caller", None)
    if caller and status in (403, 404, 409, 413, 422) and caller.scope in caller.scopes:
        return Visit(request, caller, caller.box.summary()).page("refusal", status, **context)
    return bare_page("refusal", status, **context)
