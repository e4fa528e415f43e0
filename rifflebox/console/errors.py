"""Faults as responses: JSON under /api and /mcp, and a page elsewhere."""

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rifflebox.console.headers import HEADERS
from rifflebox.console.pages.refusals import refusal_page
from rifflebox.console.wording import without_commands
from rifflebox.logs import log
from rifflebox.schemas.access import EVERY_SCOPE, Right
from rifflebox.schemas.base import Record
from rifflebox.schemas.errors import ForbiddenError, InputError, NotFoundError, PolicyError, RiffleboxError, StaleError

_STATUSES = {ForbiddenError: 403, NotFoundError: 404, StaleError: 409, InputError: 422, PolicyError: 422}


class Problem(Record):
    error: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning}
    for status, meaning in {
        401: "No token, or one that has ended",
        403: "Not for this token's role, scopes or source",
        404: "The scope holds nothing under that id",
        409: "It has changed since `seen`",
        413: "Too large",
        422: "It cannot be used as given",
        429: "Too often: wait for `Retry-After` seconds",
        503: "The store or the model is out of reach",
    }.items()
}


def handle_errors(app: FastAPI) -> None:
    for kind in (RiffleboxError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _respond)


def status_of(error: Exception) -> int | None:
    """If the caller can mend it."""
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


async def _respond(request: Request, error: Exception) -> Response:
    status, message = _explained(request, error)
    headers = {**HEADERS, **(getattr(error, "headers", None) or {})}
    if _is_for_a_program(request):
        return Response(json.dumps({"error": without_commands(message)}), status, headers, "application/json")
    response = await refusal_page(request, status, message, error)
    response.headers.update(headers)
    return response


def _is_for_a_program(request: Request) -> bool:
    return request.url.path.startswith(("/api/", "/mcp"))


def _explained(request: Request, error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        if error.detail == HTTPStatus.NOT_FOUND.phrase and not _is_for_a_program(request):
            return 404, "There is no such page."
        return error.status_code, error.detail
    if isinstance(error, ClientDisconnect):
        return 400, "The request was cut short."
    if isinstance(error, RequestValidationError):
        return 422, _mistakes(error.errors())
    if status := status_of(error):
        return status, str(error)
    if not isinstance(error, RiffleboxError):
        log("A request failed.", "error", error=error)
        return 500, "The server failed, and its log says where."
    log("A request could not be served.", "error", error=error, cause=str(error))
    caller = getattr(request.state, "caller", None)
    may_know = caller and caller.token.may(Right.ADMINISTER) and caller.token.reaches(EVERY_SCOPE)
    in_general = "The store or the model cannot be used just now. Try again; the log says why."
    return 503, str(error) if may_know else in_general


def _mistakes(problems: Sequence[Mapping[str, Any]]) -> str:
    def said(problem: Mapping[str, Any]) -> str:
        name = next((str(part)[:60] for part in problem["loc"][1:] if isinstance(part, str)), "body")
        if name == "body":
            return "Send a JSON object as the body, with `Content-Type: application/json`."
        known = {"missing": f"`{name}` is needed.", "extra_forbidden": f"There is no field `{name}`."}
        return known.get(problem["type"], f"`{name}`: {problem['msg']}.")

    return " ".join(dict.fromkeys(map(said, problems[:5])))
