"""Signing in and out. Opening a link does not use it up, since mail scanners open links too."""

from datetime import timedelta

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from rifflebox.api.tokens import SESSION
from rifflebox.console.callers import Site, require_own_page, site_of
from rifflebox.console.pages.base import Reading, sign_in_form
from rifflebox.console.pages.posted import form_from, go_to, text_in

router = APIRouter()
_SPENT = "That link or token has been used up, has expired or was revoked. Ask an admin for a new one."


@router.get("/sign-in")
def sign_in_page(request: Request, code: str = "") -> Response:
    token = site_of(request).service.tokens.of_session("link", code) if code else None
    return sign_in_form(request, code=code, name=token.name) if token else sign_in_form(request, 200, code and _SPENT)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    require_own_page(request)
    site, form = site_of(request), await request.form(max_files=0)
    then = text_in(form, "then")
    if not (session := await run_in_threadpool(site.service.tokens.sign_in, text_in(form, "secret").strip())):
        return sign_in_form(request, 401, _SPENT, then)
    return signed_in(site, session, SESSION, then)


def signed_in(site: Site, session: str, lasting: timedelta, then: str) -> Response:
    site.set_cookie(response := go_to(then), site.cookie, session, int(lasting.total_seconds()))
    return response


@router.post("/sign-out")
async def sign_out(visit: Reading) -> Response:
    await form_from(visit.request, caller := visit.caller)
    await run_in_threadpool(caller.site.service.tokens.sign_out, caller.session)
    response = go_to("/sign-in")
    response.delete_cookie(caller.site.cookie)
    return response
