"""Reading a team's own golden set."""

from pathlib import Path

from rifflebox.detectors.fitting import Example
from rifflebox.ledger.reads import describe
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy import SourcePolicy
from rifflebox.streams.fields import BadRowError, named_values, to_message
from rifflebox.streams.files import read_file
from rifflebox.streams.rows import Row
from rifflebox.text.redact import redact

_ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def read_golden(path: Path) -> list[Example]:
    examples, columns = [], SourcePolicy()
    for row in read_file(path, columns):
        try:
            if not isinstance(row, Row):
                raise BadRowError(row.reason)
            answer = str(named_values(row.fields, columns).get("injection")).strip().lower()
            if answer not in _ANSWERS:
                raise BadRowError("it needs an `injection` value of true or false")
            examples.append(Example(redact(to_message(row.fields, columns).text), _ANSWERS[answer]))
        except BadRowError as error:
            raise InputError(f"Cannot use {describe(row.origin)}: {error}.") from error
    if not examples:
        raise InputError(f"{path} has no rows. A golden set has the columns `text` and `injection`.")
    return examples
