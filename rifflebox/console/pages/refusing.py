"""The page for a request that cannot be served."""

from fastapi import Request
from fastapi.responses import Response

from rifflebox.console.pages.rendering import Visit, bare_page

_TITLES = {403: "Not allowed", 404: "Not found", 413: "Too large", 422: "That cannot be used", 429: "Too many requests"}


def refusal_page(request: Request, status: int, message: str) -> Response:
    if status == 401:
        then = f"{request.url.path}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
        advice = " Nothing was changed. Sign in, and go back to your form." * (request.method != "GET")
        return bare_page("sign_in", 401, problem=(message + advice).strip(), code="", name=None, then=then)
    context = {"title": _TITLES.get(status, "That did not work"), "message": message}
    caller = getattr(request.state, "caller", None)
    if caller and status in (403, 404, 413, 422) and caller.scope in caller.scopes:
        return Visit(request, caller, caller.box.summary()).page("refusal", status, **context)
    return bare_page("refusal", status, **context)
