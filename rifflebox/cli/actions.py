"""A command for each action."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from rifflebox.api.actions import Action, Field, all_actions, with_signature
from rifflebox.api.box import Rifflebox
from rifflebox.api.scope import deciding, remarks_of
from rifflebox.cli import audit
from rifflebox.cli.commands import command, is_a_command
from rifflebox.cli.options import OF_A_SCOPE, Box, Format, Output, Where, option
from rifflebox.cli.output import Yes, agrees_to_expire, require_consent
from rifflebox.cli.progress import reporting
from rifflebox.schemas import (
    Audit,
    Belief,
    Definition,
    Impact,
    InputError,
    NotFoundError,
    Policy,
    Proposal,
    Relation,
    Training,
)
from rifflebox.schemas.access import NewToken, SignInLink, Token
from rifflebox.sinks.exports import write_lines
from rifflebox.sinks.render import beliefs, proposals, review, teaching
from rifflebox.sinks.render.terminal import make_console, visible

# Before a field's name, so that `policy set`'s file is not taken for the shared --policy.
_OWN = "own_"


def _add(path: str, action: Action, about: str, **fixed: Any) -> None:
    fields = [each for name, each in action.fields.items() if each.about.in_commands and name not in fixed]

    def run(where: str, box: Rifflebox, output: Format = Format.TEXT, yes: bool = False, **typed: Any) -> None:
        given = {each.name: _value(each, typed[_OWN + each.name]) for each in fields} | fixed
        if "erase" in action.fields:
            given["erase"] = agrees_to_expire(box, given["policy"], yes=yes)
        # One that cannot be decided does not stop the rest.
        several, refusals = next((each.name for each in fields if each.about.several), None), []
        act = action.bound(box, given)
        for one in [{several: each} for each in given[several]] if several else [{}]:
            try:
                with deciding(box, len(given[several]) if several else 1):
                    _decide(action, box, partial(act, **one), given | one, output, where, yes=yes)
            except (InputError, NotFoundError) as error:
                refusals.append(str(error))
        if refusals:
            raise InputError(" ".join(refusals))

    takes_a_policy = "policy" in action.fields
    without = OF_A_SCOPE if path.startswith("tokens ") else ["policy"] * takes_a_policy
    parameters = [_keyword("where", Where), _keyword("box", Box), *map(_parameter, fields)]
    parameters += [_keyword("yes", Yes, False)] * bool(action.asks or takes_a_policy)
    parameters += [_keyword("output", Output, Format.TEXT)] * (action.signature.return_annotation is not None)
    command(path, without=without)(with_signature(run, parameters, about))


def _keyword(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _parameter(field: Field) -> Parameter:
    about, is_list = field.about, field.is_list or field.about.several
    kind = list[str] if is_list else Path if field.kind is Policy else field.kind
    if field.is_option:
        repeats = is_list and "repeat" not in about.help.lower()
        mark = option(field.name, replace(about, help=about.help + " May be repeated." * repeats))
    else:
        mark = typer.Argument(metavar=about.metavar or field.name.upper(), help=about.help)
    return _keyword(_OWN + field.name, Annotated[kind, mark], None if field.default == () else field.default)


def _value(field: Field, typed: Any) -> Any:
    return field.default if typed is None else None if typed == field.about.none else typed


def _decide(
    action: Action,
    box: Rifflebox,
    act: Callable[..., Any],
    given: Mapping[str, Any],
    output: Format,
    where: str,
    *,
    yes: bool,
) -> None:
    def do(**more: Any) -> Any:
        with remarks_of(box) as remarks, ExitStack() as stack:
            if "progress" in action.signature.parameters:
                more["progress"] = stack.enter_context(reporting())
            result = act(**more)
        is_unanswered = isinstance(result, Audit) and not (given["right"] or given["wrong"])
        if is_unanswered and output == Format.TEXT and audit.can_ask(result):
            audit.ask(result, act)
        else:
            _write(result, action.sentence(result, given), output, where)
        for remark in remarks:
            print(visible(remark), file=sys.stderr)
        return result

    if action.asks and not (yes or given["dry_run"]):
        if do(dry_run=True).is_empty:
            return
        require_consent(action.asks)
    if isinstance(result := do(), Training) and result.failures:
        raise typer.Exit(1)


def _write(result: Any, sentence: str, output: Format, where: str) -> None:
    found = result if isinstance(result, list) else [] if result is None else [result]
    if output == Format.JSON:
        write_lines(found, sys.stdout)
        return
    match found[0] if found else None:
        case Proposal():
            proposals.print_sentences(make_console(), found)
        case Definition():
            teaching.print_definition(make_console(), result, where)
        case Audit():
            teaching.print_audit(make_console(), result, where)
        case Belief():
            beliefs.print_beliefs(make_console(), found)
        case Relation():
            beliefs.print_relations(make_console(), found)
        case Impact():
            review.print_impact(make_console(), result)
        case Training():
            review.print_training(make_console(), result)
        case NewToken():
            print(result.secret)
        case SignInLink():
            print(result.link)
        case Token():
            print(visible(f"{result.id} ({result.name}) is revoked."))
        case _ if sentence:
            print(visible(sentence))


for each in all_actions().values():
    # `mark` and `watch` also list, so they are written out, and call their actions.
    if each.command and not is_a_command(each.command.removesuffix(" --remove")):
        _add(each.command, each, each.about)
_add("mute", all_actions()["acknowledge"], "As `ack`, and leave them out of the digest's last lines too.", mute=True)
