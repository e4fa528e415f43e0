"""A form for each action. `refusals` brings back one that is refused."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, get_args, get_origin

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData

from rifflebox.api.actions import Action
from rifflebox.console.actions import ACTIONS, Done, body_of, decide
from rifflebox.console.errors import status_of
from rifflebox.console.exports import ExportRequest, exported
from rifflebox.console.pages.base import Reading, Visit, visit_with
from rifflebox.console.pages.posted import form_from, go_to, local, text_in
from rifflebox.console.pages.refill import Sheet
from rifflebox.console.pages.refusals import put_back, refusal_of, typed_in
from rifflebox.schemas.access import NewToken, SignInLink, Token
from rifflebox.schemas.audit import Audit, Definition
from rifflebox.schemas.beliefs import Belief
from rifflebox.schemas.digest import Mark
from rifflebox.schemas.errors import InputError, RiffleboxError, StaleError
from rifflebox.schemas.records import Proposal
from rifflebox.schemas.responses import Impact
from rifflebox.schemas.vocabulary import Decision
from rifflebox.sinks.render.beliefs import why_not_in_force
from rifflebox.sinks.render.proposals import sentence
from rifflebox.sinks.render.review import headline, remarks_on
from rifflebox.text.prose import day

router = APIRouter()
_SAID_IN_A_LINE = ("release", "confirm")
_CHOICE = "choice:"
_OUTCOMES = {Decision.OPEN: "Saved, and open for a decision", Decision.OUTDATED: "Later changes left nothing to do"}


def _add(action: Action) -> None:
    async def submit(visit: Annotated[Visit, visit_with(action.right)]) -> Response:
        return await run_in_threadpool(_decide, visit, action, await form_from(visit.request, visit.caller))

    router.post(f"/do/{action.path}")(submit)


for each in ACTIONS:
    if not any(field.is_file for field in each.fields.values()):
        _add(each)


@router.post("/do/export")
async def export(visit: Reading) -> Response:
    given = _values(ExportRequest, await form_from(visit.request, visit.caller))
    return await run_in_threadpool(exported, visit.caller, _validated(ExportRequest.model_validate, given))


def _decide(visit: Visit, action: Action, form: FormData) -> Response:
    given, back = _values(body_of(action), form), local(text_in(form, "back"))
    try:
        result = _done(visit, action, given)
    except (StaleError, InputError) as error:
        if "expect" not in given:
            raise
        return _previewed_again(visit, action, form, error)
    if isinstance(result, Impact) and result.cause not in _SAID_IN_A_LINE:
        return visit.page("impact", impact=result, action=action, given=given, back=back)
    if isinstance(result, NewToken | SignInLink):
        visit.caller.site.unseen_secrets[visit.caller.session] = result
        return go_to(visit.url("/tokens"))  # so that reloading the page does not make another
    if isinstance(result, Definition):
        back = visit.url(f"/concepts/{result.id}/definition") if action.name == "define" else back
        result = result.change or Done(done="Nothing was changed.")
    is_undoable = isinstance(result, Proposal) and result.state == Decision.APPLIED
    visit.caller.site.notices[visit.caller.session] = _said(result), result.id if is_undoable else None
    return go_to(back)


def _done(visit: Visit, action: Action, given: dict[str, Any]) -> Any:
    return decide(action, visit.caller, _validated(body_of(action).model_validate, given))


def _previewed_again(visit: Visit, action: Action, form: FormData, error: RiffleboxError) -> Response:
    """A preview has no address to go back to, so it is made anew."""
    asked, back = _values(body_of(action), form), local(text_in(form, "back"))
    given = {name: value for name, value in asked.items() if name not in ("expect", "note")} | {"dry_run": True}
    page = visit.page("impact", impact=_done(visit, action, given), action=action, given=given, back=back)
    refusal = refusal_of(error, str(error))
    if refusal.is_stale:  # a source that goes on sending would outrun every preview
        refusal = replace(refusal, offers=[("Do it, however many match by then", "expect", "")])
    sheet = put_back(Sheet(bytes(page.body).decode(), back), typed_in(form), refusal)
    return HTMLResponse(str(sheet), status_of(error) or 422)


def _values(body: type[BaseModel], form: FormData) -> dict[str, Any]:
    """A field that was left empty is absent. Where no list has a meaning of its own, no ticks are an empty list."""
    values: dict[str, Any] = {}
    for name, field in body.model_fields.items():
        is_optional_list = any(get_origin(each) in (list, tuple) for each in get_args(field.annotation))
        is_list = is_optional_list or get_origin(field.annotation) in (list, tuple)
        value = _listed(form, name) if is_list else text_in(form, name).strip()
        if value or is_optional_list:
            values[name] = value
    return values


def _listed(form: FormData, name: str) -> list[str]:
    """Each line of its fields. Radio buttons need a name for each item, so `choice:e12=right` puts e12 in `right`."""
    lines = (line for each in form.getlist(name) if isinstance(each, str) for line in each.split("\r\n"))
    chosen = (key.removeprefix(_CHOICE) for key, value in form.items() if key.startswith(_CHOICE) and value == name)
    return [*filter(None, lines), *chosen]


def _validated(validate: Callable[[Any], Any], given: dict[str, Any]) -> Any:
    try:
        return validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise InputError(
            f"Fill in `{name}`." if problem["type"] == "missing" else f"`{name}`: {problem['msg']}.", field=name
        ) from error


def _said(result: object) -> str:
    match result:
        case Proposal():
            return f"{_OUTCOMES.get(result.state, result.state.capitalize())}: {sentence(result)}."
        case Impact():
            return f"{headline(result)} {remarks_on(result)}".strip()
        case Audit():
            return "The answers are recorded. They have changed no count."
        case Belief():
            return f"It is now the belief {result.id}. {why_not_in_force(result)}".strip()
        case Mark():
            return f"Marked “{result.name}” on {day(result.time)}."
        case Token():
            return f"{result.id} ({result.name}) is revoked."
    return result.done if isinstance(result, Done) else "Done."
