"""Who is asking, in which scope, and whether they may. The API takes only a bearer token, and pages only a cookie."""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Query, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException

from rifflebox.api.arguments import checked_name
from rifflebox.api.served import Served
from rifflebox.api.service import Service
from rifflebox.console.limits import Limits, RateLimiter
from rifflebox.console.sealed import Slot
from rifflebox.schemas.access import EVERY_SCOPE, NewToken, Right, Role, SignInLink, Token
from rifflebox.schemas.errors import ForbiddenError, InputError, NotFoundError
from rifflebox.schemas.vocabulary import Tier

if TYPE_CHECKING:
    from rifflebox.console.oidc import Provider

_DEFAULT = "default"
_BEARER = HTTPBearer(auto_error=False, description="From `rifflebox tokens create`, or the Tokens page.")
_Scope = Annotated[str | None, Query(description="By default the token's only scope, or else `default`.")]


class Site:
    """The next request may go to another server, so this remembers nothing of its own."""

    def __init__(self, service: Service, limits: Limits, provider: "Provider | None") -> None:
        self.service, self.limits, self.provider = service, limits, provider
        self.notices = Slot[tuple[str, str | None]](service, "notice", TypeAdapter(tuple[str, str | None]))
        """For each session, what its next page is to say, and the change that it offers to undo."""
        self.unseen_secrets = Slot[NewToken | SignInLink](service, "secret", TypeAdapter(NewToken | SignInLink))
        """For each session, the token or link that it has made, until its next page shows it."""

    @property
    def limiter(self) -> RateLimiter:
        return RateLimiter(self.limits.requests_a_minute, self.service.scratch, self.service.clock)

    @property
    def cookie(self) -> str:
        """Cookies ignore the port, so two stores' servers on one machine need two names."""
        return f"rifflebox-{self.service.store_id[:8]}"

    def set_cookie(self, response: Response, name: str, value: str, seconds: int, path: str = "/") -> None:
        """It is Secure by the public address. Anyone can write a forwarded header, so none is ever read."""
        is_secure = self.service.url.startswith("https:")
        response.set_cookie(name, value, seconds, path=path, httponly=True, secure=is_secure)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


@dataclass(frozen=True)
class Caller:
    site: Site
    token: Token
    scope: str
    session: str = ""

    @cached_property
    def box(self) -> Served:
        return self.site.service.open(self.scope, self.token)

    @cached_property
    def scopes(self) -> list[str]:
        """Those that it could turn to."""
        return _reached(self.site, self.token)

    @property
    def csrf(self) -> str:
        return hmac.new(self.session.encode(), b"csrf", hashlib.sha256).hexdigest()

    def source(self, named: str | None) -> str:
        """Trust comes from the channel, so only an admin chooses a source whose word counts for more."""
        if self.token.source:
            if named not in (None, self.token.source):
                raise ForbiddenError(f"This token sends only to the source `{self.token.source}`.")
            return self.token.source
        name = checked_name("source", "feedback" if named is None else named)
        tier = self.box.policy().source(name).tier
        if tier.rank >= Tier.STAFF.rank and self.token.role != Role.ADMIN:
            raise ForbiddenError(f"`{name}` has the tier {tier}, so only an admin or its ingest token may send to it.")
        return name


def program_with(right: Right, *, only_reads: bool = False) -> Callable[..., Caller]:
    """`only_reads` is for a route that is posted to, and cannot start a scope."""

    def caller(
        request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)], scope: _Scope = None
    ) -> Caller:
        site = site_of(request)
        if not (token := site.service.tokens.of_secret(given.credentials) if given else None):
            why = "That token is unknown, expired or revoked." if given else "Send `Authorization: Bearer TOKEN`."
            raise HTTPException(401, why, {"WWW-Authenticate": "Bearer"})
        only = token.scopes[0] if len(token.scopes) == 1 and token.scopes[0] != EVERY_SCOPE else _DEFAULT
        found = _admitted(request, Caller(site, token, only if scope is None else scope), right)
        known = {each.alias for each in get_flat_params(request.scope["route"].dependant)}
        if unknown := request.query_params.keys() - known:
            raise InputError(f"There is no parameter `{min(unknown)[:60]}` here.")
        is_a_read = only_reads or (request.method == "GET" and right != Right.SEND)
        if is_a_read and found.scope not in (_DEFAULT, *found.scopes):
            raise NotFoundError(f"Nothing was ever written to the scope `{found.scope}`.")
        return found

    return caller


def person_with(right: Right) -> Callable[..., Caller]:
    def caller(request: Request, scope: _Scope = None) -> Caller:
        site = site_of(request)
        session = request.cookies.get(site.cookie, "")
        if not (token := site.service.tokens.of_session("session", session) if session else None):
            raise HTTPException(401, "Your session has ended." if session else "")
        if scope is None:
            reached = _reached(site, token)
            scope = _DEFAULT if _DEFAULT in reached else reached[0]
        return _admitted(request, Caller(site, token, scope, session), right)

    return caller


def require_own_page(request: Request) -> None:
    """Browsers say where a request comes from. Another port on this host is another site."""
    fetched, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    ours = (request.headers.get("host"), urlsplit(site_of(request).service.url).netloc)
    if fetched not in ("same-origin", "none") and (fetched or (origin and origin.partition("://")[2] not in ours)):
        raise ForbiddenError("That was sent from another site, so nothing was changed.")


def _admitted(request: Request, caller: Caller, right: Right) -> Caller:
    caller.site.limiter.spend(caller.token.id)
    request.state.caller = caller
    caller.token.require(right)
    if not caller.token.reaches(checked_name("scope", caller.scope)):
        raise ForbiddenError(f"Your token is for these scopes: {', '.join(caller.token.scopes)}.")
    return caller


def _reached(site: Site, token: Token) -> list[str]:
    return (site.service.scopes() or [_DEFAULT]) if EVERY_SCOPE in token.scopes else list(token.scopes)


Sender = Annotated[Caller, Depends(program_with(Right.SEND))]
Reader = Annotated[Caller, Depends(program_with(Right.READ))]
Guard = Annotated[Caller, Depends(program_with(Right.GUARD))]
Admin = Annotated[Caller, Depends(program_with(Right.ADMINISTER))]
