"""Reading a posted form, and sending the browser on."""

import hmac
import re

from fastapi import Request
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

from rifflebox.console.callers import Caller, require_own_page
from rifflebox.schemas.errors import ForbiddenError

_LOCAL = re.compile(r"/(?![/\\])[!-~]*")
_MOST_FIELDS = 2_000


async def form_from(request: Request, caller: Caller, *, files: int = 0) -> FormData:
    require_own_page(request)
    form = await request.form(max_files=files, max_fields=_MOST_FIELDS)
    if not hmac.compare_digest(text_in(form, "csrf").encode(errors="replace"), caller.csrf.encode()):
        raise ForbiddenError("That form is not from this session, so nothing was changed. Reload its page.")
    request.state.form = form  # so that a refusal can bring it back
    return form


def text_in(form: FormData, name: str) -> str:
    """The last of that name, so that a button overrides a hidden field."""
    value = form.get(name)
    return value if isinstance(value, str) else ""


def local(path: str) -> str:
    return path if _LOCAL.fullmatch(path) else "/"


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(local(path), 303)
