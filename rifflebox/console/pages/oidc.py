"""Signing in at the provider. The browser keeps what is needed meanwhile, so any server can finish it."""

import base64
from datetime import timedelta
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from rifflebox.console.callers import Site, site_of
from rifflebox.console.pages.base import sign_in_form
from rifflebox.console.pages.posted import local
from rifflebox.console.pages.sign_in import signed_in
from rifflebox.logs import log
from rifflebox.schemas.oidc import Attempt, OidcSettings, Person, ProviderError

if TYPE_CHECKING:
    from rifflebox.console.oidc import Provider

router = APIRouter()
_PATH = "/sign-in/oidc"
_SECONDS_TO_SIGN_IN = 600
_LONGEST_RETURN = 2_000  # a browser drops a cookie of over 4 KiB


@router.get(_PATH)
async def begin(request: Request, then: str = "/") -> Response:
    site, then = site_of(request), local(then) if len(then) <= _LONGEST_RETURN else "/"
    try:
        url, state, attempt = await _provider(site).begin(then)
    except ProviderError as error:
        return _failed(request, error, then)
    response = RedirectResponse(url, 303)
    packed = base64.urlsafe_b64encode(attempt.model_dump_json().encode()).decode()
    # Named by its state, so that each tab has its own, and no other browser can finish it.
    site.set_cookie(response, f"{site.cookie}-{state}", packed, _SECONDS_TO_SIGN_IN, _PATH)
    return response


@router.get(f"{_PATH}/callback")
async def callback(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
    site = site_of(request)
    provider, cookie = _provider(site), f"{site.cookie}-{state}"
    try:
        attempt = Attempt.model_validate_json(base64.urlsafe_b64decode(request.cookies.get(cookie, "")))
    except ValueError:
        return sign_in_form(request, 401, "That sign-in took too long, or began in another browser. Try again.")
    try:
        if error or not code:
            response = sign_in_form(request, 401, f"The provider did not sign you in ({error[:60]}).", attempt.then)
        else:
            person = await provider.finish(code, attempt)
            response = await run_in_threadpool(_admit, request, provider.settings, person, attempt.then)
    except ProviderError as fault:
        response = _failed(request, fault, attempt.then)
    response.delete_cookie(cookie, _PATH)
    return response


def _admit(request: Request, settings: OidcSettings, person: Person, then: str) -> Response:
    site, lasting = site_of(request), timedelta(minutes=settings.session_minutes)
    if access := settings.access_of(person.groups):
        return signed_in(site, site.service.tokens.sign_in_person(person, *access, lasting), lasting, then)
    site.service.tokens.turn_away(person)
    why = f"{person.name} is in no group that may use Rifflebox. Ask an admin to add you to one."
    hint = f" The provider named no groups at all in `{settings.groups_claim}`." * (not person.groups)
    return sign_in_form(request, 403, why + hint, then)


def _failed(request: Request, error: ProviderError, then: str) -> Response:
    log("A sign-in at the provider failed.", "warning", error=error, cause=str(error))
    return sign_in_form(request, 502, str(error), then)


def _provider(site: Site) -> "Provider":
    if not site.provider:
        raise HTTPException(404, "This server has no single sign-on. Sign in with a link or a token.")
    return site.provider
