"""Editing TOML, so that its comments and layout stay."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.container import OutOfOrderTableProxy
from tomlkit.items import Array, Comment, Table, Whitespace


def edit_between(old: Mapping[str, Any], new: Mapping[str, Any], brief: Mapping[str, Any]) -> dict[str, Any]:
    """Between two dumps. A new table is written as in `brief`, which is the new dump without its defaults."""
    edit: dict[str, Any] = {}
    for key in {**old, **new}:
        if (was := old.get(key)) != (now := new.get(key)):
            are_tables = isinstance(was, dict) and isinstance(now, dict)
            edit[key] = edit_between(old[key], new[key], brief.get(key, {})) if are_tables else brief.get(key, now)
    return edit


def with_edit(text: str, edit: Mapping[str, Any]) -> str:
    document = tomlkit.parse(text)
    _apply(document, edit)
    return tomlkit.dumps(document)


def _apply(table: Any, edit: Mapping[str, Any]) -> None:
    for key, value in edit.items():
        old = table.get(key)
        footer = _take_footer(old)
        if isinstance(value, Mapping) and isinstance(old, dict):
            _apply(old, value)
            if footer:
                _last_body(old).append((None, footer))
        elif isinstance(value, list | tuple) and isinstance(old, Array):
            _refill(old, list(value))
        elif value is not None:
            table[key] = _item(value, is_section=isinstance(table, tomlkit.TOMLDocument))
        elif footer and not isinstance(table, OutOfOrderTableProxy):
            body = (table.value if isinstance(table, Table) else table).body
            at = next(at for at, (_, item) in enumerate(body) if item is old)
            del table[key]
            body[at] = (None, footer)
        else:
            table.pop(key, None)


def _last_body(table: Any) -> list[Any]:
    body: list[Any] = table.value.body
    return _last_body(body[-1][1]) if body and isinstance(body[-1][1], Table) else body


def _take_footer(table: Any) -> Whitespace | None:
    """tomlkit counts the comments above a header as the end of the table before it, and would add keys below them."""
    body, lines = _last_body(table) if isinstance(table, Table) else [], ""
    while body and isinstance(body[-1][1], Comment | Whitespace):
        lines = body.pop()[1].as_string() + lines
    return Whitespace(lines, fixed=True) if lines else None


def _refill(array: Array, values: list[Any]) -> None:
    """An item that stays keeps the comment beside it."""
    for at in reversed(range(len(array))):
        if array[at] not in values:
            del array[at]
    for at, value in enumerate(values):
        if at == len(array) or array[at] != value:
            array.insert(at, value)
    del array[len(values) :]


def _item(value: Any, *, is_section: bool = False) -> Any:
    """Only a whole new section has headers: one below a dotted key would take in the keys that follow it."""
    if not isinstance(value, Mapping):
        return value
    table: Any = {} if is_section else tomlkit.inline_table()
    table.update({key: _item(each, is_section=is_section) for key, each in value.items() if each is not None})
    return table
