"""Reading a team's own taxonomy: names, descriptions, examples and themes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import Phrase
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import LABEL_CHARACTERS
from rifflebox.streams.formats.files import Given
from rifflebox.streams.formats.inputs import plain_rows
from rifflebox.streams.formats.rows import Unreadable
from rifflebox.text.clean import readable, storable
from rifflebox.text.embed import Encoder
from rifflebox.text.redact import redact
from rifflebox.text.vectors import Vectors, unit

_MOST_CONCEPTS, _MOST_EXAMPLES, _LONGEST_TEXT = 1_000, 100, 2_000
_BETWEEN_EXAMPLES = re.compile(r"[|\r\n]")
_WEIGHT_OF_THE_NAME = 2


class Seed(NamedTuple):
    name: str
    description: str
    examples: tuple[str, ...]
    theme: str | None = None

    @classmethod
    def checked(cls, name: object, description: object, examples: object, theme: object, where: str) -> "Seed":
        label, title, found = _text(name, where), _text(theme, where), tuple(_examples(examples, where))
        if not 0 < len(label) <= LABEL_CHARACTERS or len(title) > LABEL_CHARACTERS:
            raise InputError(
                f"Give the concept in {where} a `name`, and any `theme`, of 1 to {LABEL_CHARACTERS} characters."
            )
        if len(found) > _MOST_EXAMPLES:
            raise InputError(f"In {where}: the limit is {_MOST_EXAMPLES} examples.")
        return cls(label, redact(_text(description, where)), found, title or None)

    @classmethod
    def stored(cls, tx: Transaction, key: int) -> "Seed | None":
        if evidence.any_concepts(tx, [key])[key].seed is None:
            return None
        label, about, examples = (
            tuple(each.text for each in reads.phrases(tx, role, [key]).get(key, ()))
            for role in ("label", "description", "example")
        )
        return cls("".join(label), "".join(about), examples)

    @property
    def texts(self) -> dict[str, tuple[Phrase, ...]]:
        roles = {"description": filter(None, [self.description]), "example": iter(self.examples)}
        return {role: tuple(Phrase(text, None) for text in some) for role, some in roles.items()}

    def vector(self, encoder: Encoder) -> Vectors:
        vectors = encoder.encode([f"{self.name.replace('_', ' ')}. {self.description}".strip(), *self.examples])
        return unit(_WEIGHT_OF_THE_NAME * vectors[0] + vectors[1:].sum(axis=0))


def read_taxonomy(path: Given) -> list[Seed]:
    """Rows with one name add up. Any fault refuses the whole file."""
    seeds: dict[str, Seed] = {}
    for row in plain_rows(path):
        where = reads.describe(row.origin)
        if isinstance(row, Unreadable):
            raise InputError(f"Cannot read {where}: {row.reason}.")
        fields = {str(column).strip().lower(): value for column, value in row.fields.items()}
        if "name" not in fields and not seeds:
            raise InputError(
                f"{storable(str(path))} needs a `name` column; `description`, `examples` and `theme` may follow."
            )
        given = fields.get("examples") or fields.get("example")
        new = Seed.checked(fields.get("name"), fields.get("description"), given, fields.get("theme"), where)
        known = seeds.get(new.name.casefold(), new._replace(examples=()))
        examples, theme = (*known.examples, *new.examples), known.theme or new.theme
        seeds[new.name.casefold()] = Seed(known.name, known.description or new.description, examples, theme)
        if len(seeds) > _MOST_CONCEPTS or len(examples) > _MOST_EXAMPLES:
            raise InputError(f"At {where}: the limit is {_MOST_CONCEPTS:,} concepts of {_MOST_EXAMPLES} examples.")
    if not seeds:
        raise InputError(f"{storable(str(path))} names no concept.")
    return list(seeds.values())


def _examples(value: object, where: str) -> Sequence[str]:
    parts = _BETWEEN_EXAMPLES.split(value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    return [redact(text) for part in parts if (text := _text(part, where))]


def _text(value: object, where: str) -> str:
    if value is not None and (not isinstance(value, str) or len(value) > _LONGEST_TEXT):
        raise InputError(f"In {where}, each value must be a text of at most {_LONGEST_TEXT:,} characters.")
    return readable(storable(value or ""))
