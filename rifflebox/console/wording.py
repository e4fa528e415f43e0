"""A message that was written for the command line, as the API and the pages say it."""

import re

_COMMAND = re.compile(r"(?:(?<=\. )|^)[^.`]*`rifflebox [^`]*`[^.]*\. ?")
_OPTION = re.compile(
    r"(?<![^ ])(?P<verb>[Pp]ass )?--(?P<name>column text(?==)|[a-z]+(?:-[a-z]+)*)"
    r"(?:[ =]NAME| (?P<pair>[a-z]+=(?:NAME)?)| (?P<either>\S+ or) --(?P=name))?"
)
# The other fields are labelled as their options are named.
_LABELS = {
    "allow-edits": "Allow many edits",
    "column": "Other columns",
    "column text": "Text column",
    "input-format": "Format",
    "segment": "Segments",
}


def without_commands(message: str) -> str:
    return _COMMAND.sub("", message).strip() or message


def for_a_page(message: str) -> str:
    return re.sub("`([^`]*)`", r"“\1”", _OPTION.sub(_as_a_field, without_commands(message))).strip()


def _as_a_field(option: re.Match[str]) -> str:
    verb = {"Pass ": "Set ", "pass ": "set "}.get(option["verb"], "")
    label = _LABELS.get(option["name"], option["name"].replace("-", " ").capitalize())
    if option["pair"]:
        return f"{verb}{option['pair']} under “{label}”"
    return f"{verb}“{label}”" + f" to {option['either']}" * bool(option["either"])
