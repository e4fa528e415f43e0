"""Listening, and saying where."""

import asyncio
import ipaddress
import os
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

import uvicorn

from rifflebox.api.arguments import PathLike, checked_name, load_policy
from rifflebox.api.service import Service
from rifflebox.api.tokens import checked_url
from rifflebox.console.app import make_app
from rifflebox.console.limits import Limits
from rifflebox.extras import needing
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.oidc import ProviderError
from rifflebox.sinks.render.terminal import visible
from rifflebox.streams.addresses import host_and_port

if TYPE_CHECKING:
    from rifflebox.console.oidc import Provider

_SECONDS_TO_FINISH = 10


def serve(
    store: str,
    listen: str,
    url: str | None,
    qdrant: str | None,
    limits: Limits,
    policy: tuple[str, PathLike] | None,
    oidc: PathLike | None,
    say: Callable[[str], None],
) -> None:
    """Ends the process on SIGTERM or Ctrl-C. `policy` is a scope, and the file to put in force there first."""
    url, given = url and checked_url(url), policy and (checked_name("scope", policy[0]), load_policy(policy[1]))
    with bound(listen) as listener, ExitStack() as held:
        url = url or url_of(listener)
        provider = _provider(oidc, url) if oidc else None
        service = held.enter_context(closing(Service(store, url, qdrant)))
        if given:
            service.put_in_force(*given)
        service.warm_up()
        server = server_for(service, limits, provider)
        say(f"Serving on {service.url}")
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback and not service.url.startswith("https:"):
            say("Other machines can reach it, and nothing is encrypted. Put a TLS proxy in front, and pass --url.")
        link = service.first_link()
        say(f"Sign in, once and within a day: {link}" if link else "For a sign-in link: rifflebox tokens link NAME")
        if provider:
            say(_standing_of(provider))
        for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises them again when it is done
            signal.signal(stop, server.handle_exit)
        with service.working():
            server.run([listener])
            for name in service.uploads.abandon():
                say(f"{visible(name)} was not finished. Send it again; nothing is counted twice.")
            os._exit(0)  # the ledger is safe at any moment, and Python cannot end a thread that is in the model


def _provider(settings: PathLike, url: str) -> "Provider":
    with needing("oidc", "`--oidc`"):
        from rifflebox.console.oidc import Provider
    return Provider.from_file(settings, url)


def _standing_of(provider: "Provider") -> str:
    """One that is down does not stop the server, and is tried again at each sign-in."""
    try:
        asyncio.run(provider.discover())
    except ProviderError as error:
        return f"{error} Links and tokens still work."
    return f"People sign in at {provider.settings.issuer}, which must allow the redirect to {provider.callback}"


def server_for(service: Service, limits: Limits, provider: "Provider | None" = None) -> uvicorn.Server:
    # No access log: a URL can hold a sign-in code, or a customer's words.
    config = uvicorn.Config(
        make_app(service, limits, provider),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


def bound(listen: str) -> socket.socket:
    host, port = host_and_port(listen)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = (getattr(error, "strerror", None) or "no such host").partition(" (while")[0]
        raise InputError(f"Cannot listen on {listen} ({cause}). Choose another address with --listen.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "127.0.0.1" if ipaddress.ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"
