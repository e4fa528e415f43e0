"""Messages that were worded for a terminal, for someone who has none."""

import re

_COMMAND = re.compile(r"(?:(?<=\. )|^)[^.`]*`rifflebox [^`]*`[^.]*\. ?")
_FIELDS = {
    "pass --allow-edits": "tick “Allow many edits”",
    "name its source with --source NAME": "give it a source of its own",
    "leave the id out with --column id=": "write id= under “Other columns”",
    "--column text=NAME": "“Text column”",
    "--column or --segment": "“Other columns” or “Segments”",
    "--segment NAME": "“Segments”",
    "--input-format": "“Format”",
    "--encoding": "“Encoding”",
    " or --dates": " or",
    "--dates": "“Dates” to",
    "--sheet": "“Sheet”",
    "--column": "“Other columns”",
    "`since` must come before `until`, which is not included": "it must start before it ends",
    "Not Found": "There is no such page.",
    "another --store or --scope": "another scope",
    "pass “": "set “",
    "Pass “": "Set “",
    "Name messages or campaigns, or else choose them with --source or --rule": "Select at least one message",
}


def without_commands(message: str) -> str:
    return _COMMAND.sub("", message).strip() or message


def for_a_page(message: str) -> str:
    message = without_commands(message)
    for flag, field in _FIELDS.items():
        message = message.replace(flag, field)
    return re.sub("`([^`]*)`", r"“\1”", message).strip()
