"""MCP over Streamable HTTP. It keeps no session, so each request shows its token and is counted."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from starlette.exceptions import HTTPException

from rifflebox.console.callers import Caller, program_with, require_own_page
from rifflebox.extras import needing
from rifflebox.schemas.access import Right
from rifflebox.schemas.errors import RiffleboxError

router = APIRouter()


async def _body(request: Request) -> bytes:
    """Read here, so that one which is too large is refused as on any route."""
    return await request.body()


@router.post("/mcp", dependencies=[Depends(require_own_page)])
def mcp(
    caller: Annotated[Caller, Depends(program_with(Right.READ, only_reads=True))],
    body: Annotated[bytes, Depends(_body)],
) -> Response:
    try:
        with needing("mcp", "MCP"):
            from rifflebox.console.mcp.server import Exchange
    except RiffleboxError as error:
        raise HTTPException(501, str(error)) from error
    return Exchange(caller.site.service.open_to_agent(caller.scope, caller.token), body)
