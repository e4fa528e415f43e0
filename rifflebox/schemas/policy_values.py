"""The kinds of value that a setting can have, and how each is checked."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import re2
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetCoreSchemaHandler

from rifflebox.schemas.base import Record
from rifflebox.schemas.limits import NAME_CHARACTERS
from rifflebox.schemas.printable import is_printable
from rifflebox.schemas.topics import TOPIC_NAME_RULE, is_topic_name

Fraction = Annotated[float, Field(gt=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=31_536_000)]
Days = Annotated[float, Field(gt=0, le=36_500)]


def _such_that(holds: Callable[[str], object], otherwise: str) -> AfterValidator:
    def check(value: str) -> str:
        if not holds(value):
            raise ValueError(otherwise)
        return value

    return AfterValidator(check)


def is_name(text: str) -> bool:
    return bool(text.strip()) and len(text) <= NAME_CHARACTERS and is_printable(text)


def is_web_address(text: str) -> bool:
    return bool(re.fullmatch(r"https?://(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?(?:[/?][!-~]*)?", text, re.ASCII))


def is_timezone(name: str) -> bool:
    try:
        return bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def _is_encoding(name: str) -> bool:
    try:
        return b"".decode(name) == "" and bool("a".encode(name)) and bool(codecs.getincrementaldecoder(name))
    except (LookupError, ValueError):
        return False


def compiled(pattern: str) -> Any:
    """RE2 matches in linear time, whatever the pattern."""
    options = re2.Options()
    options.log_errors, options.case_sensitive = False, False
    return re2.compile(pattern, options)


def _checked_pattern(pattern: str) -> str:
    try:
        matches_nothing = compiled(pattern).search("")
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"it is not an RE2 pattern ({cause}); RE2 has no lookaround or backreference") from error
    if matches_nothing:
        raise ValueError("it matches every message")
    return pattern


Pattern = Annotated[str, Field(max_length=1_000), AfterValidator(_checked_pattern)]
Host = Annotated[str, _such_that(re.compile(r"[a-z0-9.-]+").fullmatch, "write a host in lower case, as example.com")]
Name = Annotated[str, _such_that(is_name, f"a name has 1 to {NAME_CHARACTERS} printable characters")]
TopicName = Annotated[str, _such_that(is_topic_name, TOPIC_NAME_RULE)]
WebAddress = Annotated[str, _such_that(is_web_address, "write an http:// or https:// URL, with no user or password")]
Timezone = Annotated[str, _such_that(is_timezone, "name a time zone, such as Europe/Berlin")]
TimeOfDay = Annotated[str, _such_that(re.compile("([01][0-9]|2[0-3]):[0-5][0-9]").fullmatch, 'write it like "09:00"')]
MailAddress = Annotated[
    str, _such_that(re.compile(r"[\w.+'=-]+@[\w.-]+", re.ASCII).fullmatch, "write one address, as dana@example.com")
]
Encoding = Annotated[str, _such_that(_is_encoding, "name an encoding, such as windows-1250")]
# The policy is stored in the ledger, so it names the variable that holds a secret and never the secret.
Variable = Annotated[
    str, _such_that(re.compile("[A-Z_][A-Z0-9_]*").fullmatch, "name an environment variable, such as REVIEWS_KEY")
]


def _make_scalars_strict(schema: Any) -> None:
    """So that `true` is not 1, nor "5" a number. A strict model would also refuse a list for a tuple."""
    if isinstance(schema, dict) and schema.get("type") in ("int", "float", "bool"):
        schema["strict"] = True
    elif isinstance(schema, dict | list | tuple):
        for part in schema.values() if isinstance(schema, dict) else schema:
            _make_scalars_strict(part)


def refuse(faults: Sequence[str]) -> None:
    if faults:
        raise ValueError("; ".join(faults))


class Section(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> Any:
        _make_scalars_strict(schema := handler(source))
        return schema
