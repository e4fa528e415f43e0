"""The servers, and their tokens."""

import sys
from typing import Annotated

import typer

from rifflebox.api.arguments import LISTEN
from rifflebox.cli.commands import command
from rifflebox.cli.options import OF_A_SCOPE, SCOPE, STORE, Box, Format, Output, Qdrant, Scope, Store
from rifflebox.clock import now
from rifflebox.extras import needing
from rifflebox.logs import log_as_json
from rifflebox.schemas.limits import REQUESTS_A_MINUTE, UPLOAD_MEBIBYTES
from rifflebox.sinks.exports import write_lines
from rifflebox.sinks.render.terminal import make_console, moment, table, visible

Url = Annotated[
    str | None,
    typer.Option(envvar="RIFFLEBOX_URL", metavar="URL", help="Where browsers reach the server, for links to it."),
]


@command("serve")
def serve(
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to listen.")] = LISTEN,
    url: Url = None,
    rate_limit: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="Requests a minute, for each token.")
    ] = REQUESTS_A_MINUTE,
    upload_limit: Annotated[int, typer.Option(min=1, metavar="MIB", help="The largest file.")] = UPLOAD_MEBIBYTES,
    oidc: Annotated[
        str | None,
        typer.Option(envvar="RIFFLEBOX_OIDC", metavar="FILE", help="TOML settings for signing in by OpenID Connect."),
    ] = None,
    qdrant: Qdrant = None,
    store: Store = STORE,
    scope: Annotated[str, typer.Option(metavar="NAME", help="The one that --policy is for. All are served.")] = SCOPE,
    policy: Annotated[str | None, typer.Option(metavar="FILE", help="A TOML policy to put in force first.")] = None,
) -> None:
    """Run the console, the HTTP API and MCP, until stopped."""
    from rifflebox.console import server
    from rifflebox.console.limits import Limits

    log_as_json()
    limits, given = Limits(rate_limit, upload_limit), None if policy is None else (scope, policy)
    server.serve(store, listen, url, qdrant, limits, given, oidc, lambda line: print(line, flush=True))


@command("mcp")
def mcp(
    propose: Annotated[
        bool, typer.Option("--propose", help="Let the agent propose changes, for a person to decide.")
    ] = False,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What its proposals call the agent.")] = "mcp",
    qdrant: Qdrant = None,
    store: Store = STORE,
    scope: Scope = SCOPE,
) -> None:
    """Serve an agent over MCP, on standard input and output."""
    with needing("mcp", "`rifflebox mcp`"):
        from rifflebox.console.mcp.server import serve_stdio
    from rifflebox.api.agent import open_to_agent

    with open_to_agent(store, scope, qdrant, name, may_propose=propose) as agent:
        log_as_json()
        serve_stdio(agent)


@command("tokens list", without=OF_A_SCOPE)
def list_tokens(box: Box, output: Output = Format.TEXT) -> None:
    """List the tokens, ended ones too."""
    found = box.tokens()
    if output == Format.JSON:
        write_lines(found, sys.stdout)
        return
    grid = table("id", "name*", "role", "scopes*", "source*", "state", "expires")
    for each in found:
        named = (each.name, each.role, ", ".join(each.scopes), each.source or "")
        grid.add_row(
            each.id, *map(visible, named), each.state(now()), moment(each.expires) if each.expires else "never"
        )
    make_console().print(grid if found else "No tokens. `rifflebox serve` makes the first.")
