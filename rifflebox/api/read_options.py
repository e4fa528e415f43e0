"""How to read a file, from the options of a command or a request."""

import shlex

from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import ReadOptions


def read_options(
    mappings: list[str] | None,
    segments: list[str] | None,
    dates: str | None,
    timezone: str | None,
    encoding: str | None,
    form: str | None,
    sheet: str | None,
) -> ReadOptions:
    columns: dict[str, list[str]] = {}
    for field, equals, name in (mapping.partition("=") for mapping in mappings or ()):
        if not equals:
            raise InputError(f"Write --column as FIELD=NAME, such as --column text={shlex.quote(field or 'Comment')}.")
        columns.setdefault(field.strip().lower(), []).append(name)
    return ReadOptions(
        columns=columns,
        segments=segments or (),
        dates=dates,
        timezone=timezone,
        encoding=encoding,
        format=form,
        sheet=sheet,
    )
