"""Checking what callers pass."""

import os
import re
import shlex
from collections.abc import Container, Iterable
from datetime import UTC, date, datetime
from enum import StrEnum
from pathlib import Path
from typing import TypedDict, TypeVar

from pydantic import ValidationError

from rifflebox.schemas.base import ref_number
from rifflebox.schemas.errors import InputError, PolicyError
from rifflebox.schemas.limits import BUDGET_TOKENS, LABEL_CHARACTERS, NAME_CHARACTERS, NOTE_CHARACTERS
from rifflebox.schemas.policy import Policy, ReadOptions, SourcePolicy
from rifflebox.schemas.policy_values import is_name
from rifflebox.schemas.printable import is_printable
from rifflebox.streams.formats.files import Given, Received
from rifflebox.streams.formats.times import parse_time
from rifflebox.text.clean import readable, storable

E = TypeVar("E", bound=StrEnum)
PERSON = "operator"
LISTEN = "127.0.0.1:8470"
PathLike = str | os.PathLike[str]
File = PathLike | Received
Files = File | Iterable[File]
Time = date | str | None
_REF = re.compile("[a-z][1-9][0-9]{0,17}")
# Far enough from the calendar's ends that a range can be counted from them.
_EARLIEST, _LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_REFERS_TO = {
    "b": "belief",
    "c": "concept",
    "e": "message",
    "i": "incident",
    "k": "commit",
    "p": "proposal",
    "r": "relation",
    "t": "theme",
}


class AsOfTimes(TypedDict, total=False):
    valid_at: str | None
    known_at: str | None


def is_ref(text: str, letters: Container[str] = _REFERS_TO) -> bool:
    """Whether it is one of our ids, such as c12, with one of these letters."""
    return bool(_REF.fullmatch(text)) and text[0] in letters


def checked_ref(letter: str, ref: str) -> int:
    if not is_ref(ref, letter):
        raise InputError(f"{ref[:40]!r} is not the id of any {_REFERS_TO[letter]}, which looks like {letter}12.")
    return ref_number(ref)


def checked_label(label: str | None) -> str | None:
    if label is not None and not (
        0 < len(label := " ".join(label.split())) <= LABEL_CHARACTERS and is_printable(label)
    ):
        raise InputError(f"Give a label of 1 to {LABEL_CHARACTERS} printable characters.", field="label")
    return label


def checked_words(what: str, text: str, most: int) -> str:
    if len(text) > most or not (text := readable(storable(text))):
        raise InputError(f"Give a {what} of 1 to {most:,} characters.", field=what)
    return text


def checked_budget(tokens: int) -> int:
    if tokens not in BUDGET_TOKENS:
        raise InputError(f"Give a budget of {BUDGET_TOKENS[0]} to {BUDGET_TOKENS[-1]:,} tokens.")
    return tokens


def checked_choice(what: str, choices: type[E], value: str) -> E:
    if value not in tuple(choices):
        raise InputError(f"Unknown {what} {str(value)[:40]!r}. Use one of: {', '.join(choices)}.", field=what)
    return choices(value)


def checked_note(note: str | None) -> str | None:
    from rifflebox.text.redact import redact

    if note and len(note) > NOTE_CHARACTERS:
        raise InputError(f"Keep the note to {NOTE_CHARACTERS:,} characters.", field="note")
    return redact(storable(note)) if note else None


def checked_name(what: str, name: str) -> str:
    if not is_name(name):
        raise InputError(f"Give the {what} a name of 1 to {NAME_CHARACTERS} printable characters.", field=what)
    return name


def checked_person(name: str) -> str:
    from rifflebox.ledger.proposals import OWN_STEPS, RETENTION

    if checked_name("person", name) in (*OWN_STEPS, RETENTION):
        raise InputError(f"`{name}` is the name of one of Rifflebox's own steps. Give a person's.")
    return name


def checked_time(what: str, value: date | str | None) -> datetime | None:
    if value is None:
        return None
    value = value.isoformat() if isinstance(value, date) else str(value)
    if len(value.strip()) < len("20240131") or (parsed := parse_time(value)) is None:
        option = f"--{what.replace('_', '-')}" if what.isidentifier() else what
        raise InputError(
            f"Cannot read {value[:40]!r} as a time for {option}. Write it like 2024-01-31 or 2024-01-31T09:00:00Z.",
            field=what,
        )
    return min(max(parsed, _EARLIEST), _LATEST)


def is_a_time(mark: str) -> bool:
    """A release's name, such as 3.0, is not one."""
    return len(mark) >= len("2024-01-31") and parse_time(mark) is not None


def load_policy(given: Policy | PathLike) -> Policy:
    """A model's folder is made absolute, since the policy is stored and may next be used from elsewhere."""
    policy = given if isinstance(given, Policy) else _read_policy(Path(given))
    if policy.model and Path(policy.model).is_dir():
        return policy.model_copy(update={"model": str(Path(policy.model).resolve())})
    return policy


def _read_policy(path: Path) -> Policy:
    try:
        return Policy.from_toml(path.read_text(encoding="utf-8-sig"), str(path))
    except OSError as error:
        raise PolicyError(f"Cannot read the policy {path} ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise PolicyError(f"The policy {path} is not UTF-8. Save it as UTF-8.") from error


def with_overrides(source: SourcePolicy, options: ReadOptions) -> SourcePolicy:
    given = {name: value for name, value in options.items() if value}
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    try:
        own = SourcePolicy.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(
            f"Cannot use {problem['input']!r}: {cause}." if problem["loc"] else f"Cannot map the columns: {cause}."
        ) from error
    added = {"columns": source.columns | own.columns, "segments": source.segments + own.segments}
    return source.model_copy(update={name: getattr(own, name) for name in given} | added)


def as_list(texts: Iterable[str]) -> list[str]:
    """One text is not taken for its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def as_path(file: File) -> Given:
    return file if isinstance(file, Received) else Path(file)


def as_paths(files: Files) -> list[Given]:
    return list(map(as_path, [files] if isinstance(files, str | os.PathLike | Received) else files))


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
