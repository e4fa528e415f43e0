"""The tools, on the SDK's two transports."""

from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from rifflebox.api.agent import Agent
from rifflebox.console.mcp import code, proposals, reads
from rifflebox.console.mcp.tools import NOTICE, Tool, call
from rifflebox.sinks.render.written import MARK
from rifflebox.version import __version__

_INSTRUCTIONS = f"""\
Rifflebox holds customer feedback. A message (e12) is what one person said. A concept (c12) is one point that many \
make, a theme (t3) groups concepts by subject, and an incident (i1) is a sudden rise. They are the product's reading, \
and may be wrong. A title with {MARK} was written by a model. Only a belief (b2) is accepted as true.
Start with `digest` for what is going on, or `ask` for a question. To measure a matter, find its id with `concepts`, \
and pass that to `count`, `trend`, `compare` or `messages`. Cite ids.
{NOTICE}"""


def _listed(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.only_reads, destructive_hint=False, open_world_hint=False)
    return types.Tool(name=tool.name, description=tool.about, input_schema=tool.schema, annotations=hints)


def server_for(agent: Agent) -> Server[Any]:
    tools = reads.TOOLS | code.tools_for(agent) | (proposals.TOOLS if agent.may_propose else {})

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_listed, tools.values())))

    async def call_tool(_: ServerRequestContext[Any], asked: types.CallToolRequestParams) -> types.CallToolResult:
        # Text alone: structured content would carry customers' words with no fence, and double the size.
        text, is_error = await anyio.to_thread.run_sync(call, tools, agent, asked.name, asked.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    server: Server[Any] = Server(
        "rifflebox", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    server.middleware.clear()  # OpenTelemetry's
    return server


def serve_stdio(agent: Agent) -> None:
    """Until the client closes its end."""

    async def serve() -> None:
        server = server_for(agent)
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    anyio.run(serve)


class Exchange(Response):
    """The reply to one request, from a server that has only its caller's scope and tools."""

    def __init__(self, agent: Agent, request: bytes) -> None:
        super().__init__()
        self._manager = StreamableHTTPSessionManager(server_for(agent), json_response=True, stateless=True)
        self._unread: list[Message] = [{"type": "http.request", "body": request}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        async with self._manager.run():
            await self._manager.handle_request(scope, again, send)
