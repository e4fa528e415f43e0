"""A route for each action, and exports."""

import warnings
from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from rifflebox.api.actions import Action, Field, with_signature
from rifflebox.console.actions import ACTIONS, Done, body_of, decide
from rifflebox.console.callers import Caller, Reader, program_with
from rifflebox.console.exports import ExportRequest, exported
from rifflebox.console.uploads import A_FILE, file_in

router = APIRouter(tags=["Deciding"])
# FastAPI hides this one itself while it builds a route, but in a way that another thread can undo.
warnings.filterwarnings("ignore", "The 'alias' attribute with value")


def _taking_json(action: Action) -> Callable[..., Any]:
    def route(caller: Annotated[Caller, Depends(program_with(action.right))], body: Any = None) -> Any:
        return decide(action, caller, body or model())

    model = body_of(action)
    route.__annotations__["body"] = Annotated[model, Body()]
    route.__defaults__ = None if any(field.is_required() for field in model.model_fields.values()) else (None,)
    return route


def _taking_a_file(action: Action, file: Field) -> Callable[..., Any]:
    """The file is the body, so the other fields are in the query."""

    async def route(
        caller: Annotated[Caller, Depends(program_with(action.right))], request: Request, **given: Any
    ) -> Any:
        name = given.pop("name")
        with (received := await file_in(caller, request, "none" if name is None else name)).file:
            sent = {file.name: received if name else None}
            return await run_in_threadpool(decide, action, caller, model(**given), **sent)

    model, about = body_of(action), f"The name of the file that is the body. {file.about.help}"
    fields: dict[str, Any] = {"name": (str if file.is_required else str | None, about, file.default)}
    fields |= {name: (each.annotation, each.description, each.default) for name, each in model.model_fields.items()}
    query = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, Query(description=meaning)])
        for name, (kind, meaning, default) in fields.items()
    ]
    return with_signature(route, [*list(signature(route).parameters.values())[:2], *query], None)


for each in ACTIONS:
    file = next((field for field in each.fields.values() if field.is_file), None)
    router.post(
        f"/{each.path}",
        name=each.name,
        description=each.about,
        response_model=Done if each.done else each.signature.return_annotation,
        openapi_extra=A_FILE if file else None,
    )(_taking_a_file(each, file) if file else _taking_json(each))


@router.post("/export", response_class=StreamingResponse)
def export(caller: Reader, body: ExportRequest) -> StreamingResponse:
    """A whole list as a file, recorded in the audit log. Rejects, and one author's data, need security or admin."""
    return exported(caller, body)
