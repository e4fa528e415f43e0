"""How much, and how often, a caller may send."""

import math
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rifflebox.clock import Clock
from rifflebox.ledger.scratch import Scratch
from rifflebox.schemas.limits import REQUEST_BYTES, REQUESTS_A_MINUTE, UPLOAD_MEBIBYTES

_SECOND = 10**9


@dataclass(frozen=True)
class Limits:
    requests_a_minute: int = REQUESTS_A_MINUTE
    upload_mebibytes: int = UPLOAD_MEBIBYTES


def too_many(why: str, seconds: float) -> HTTPException:
    wait = math.ceil(seconds)
    return HTTPException(429, f"{why} Try again in {wait} s.", {"Retry-After": str(wait)})


@dataclass(frozen=True)
class RateLimiter:
    """Each token has a minute's worth of requests in hand, which refills evenly. A store's servers share it."""

    a_minute: int
    scratch: Scratch
    clock: Clock

    def spend(self, token: str) -> None:
        now, minute = int(self.clock().timestamp() * _SECOND), 60 * _SECOND
        if wait := self.scratch.spend(token, now, minute // self.a_minute, minute):
            raise too_many(f"A token may make {self.a_minute:,} requests a minute.", wait / _SECOND)


def allow_body(request: Request, size: int) -> None:
    """For a route that takes more than the usual, once it knows its caller."""
    request.scope["most_bytes"] = size


class BodyLimit:
    """A body is refused by its declared length before any is read, and otherwise as soon as it is past the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared, read = dict(scope.get("headers", ())).get(b"content-length", b""), 0

        def check(size: int) -> None:
            if size > (most := scope.get("most_bytes", REQUEST_BYTES)):
                raise HTTPException(413, f"That is more than the limit of {most >> 20:,} MiB. Send it in parts.")

        async def counting() -> Message:
            nonlocal read
            check(int(declared) if declared.isdigit() else 0)
            message = await receive()
            check(read := read + len(message.get("body", b"")))
            return message

        await self._app(scope, counting, send)
