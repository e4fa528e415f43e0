"""A whole list of records, written in one of three formats."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any, TextIO

from pydantic import BaseModel

from rifflebox.schemas import Belief, Concept, Event, Incident, InputError, KnowHow, Reject, Theme
from rifflebox.schemas.code import CodeEdge
from rifflebox.schemas.explorer import Difference
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.sinks.exports import write_lines
from rifflebox.sinks.sheets import write_csv

if TYPE_CHECKING:
    from rifflebox.api.box import Rifflebox


class Exportable(StrEnum):
    EVENTS = "events"
    MESSAGES = "messages"
    CONCEPTS = "concepts"
    THEMES = "themes"
    INCIDENTS = "incidents"
    DIFFERENCES = "differences"
    BELIEFS = "beliefs"
    REJECTS = "rejects"
    CODE = "code"
    KNOW_HOW = "know-how"


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"


_KINDS: dict[Exportable, type[BaseModel]] = dict(
    zip(
        Exportable, (Event, Event, Concept, Theme, Incident, Difference, Belief, Reject, CodeEdge, KnowHow), strict=True
    )
)


def export(
    box: "Rifflebox",
    what: Exportable,
    form: ExportFormat,
    out: TextIO,
    author: str | None,
    valid_at: str | None,
    known_at: str | None,
    selection: Selection,
    *,
    item: str | None = None,
    kind: str | None = None,
    sides: Sequence[str] = (),
) -> int:
    """Returns how many records it wrote."""
    if ((item or kind) and not (item and what == Exportable.MESSAGES)) or (sides and what != Exportable.DIFFERENCES):
        raise InputError("--item and its --kind are for messages, and --side is for differences.")
    if author is not None and what not in (Exportable.EVENTS, Exportable.REJECTS):
        raise InputError("--author is for events and rejects.")
    if (valid_at, known_at) != (None, None) and what == Exportable.REJECTS:
        raise InputError("A reject has no time said and is in no commit, so --valid-at and --known-at do not apply.")
    if valid_at is not None and what == Exportable.CODE:
        raise InputError("Code has no time said, so --valid-at does not apply. Use --known-at.")
    if selection != EVERYTHING and what in (Exportable.BELIEFS, Exportable.REJECTS, Exportable.CODE):
        raise InputError(
            "Only events, messages, concepts, themes, incidents, differences and know-how can be narrowed."
        )
    narrowed = None if selection == EVERYTHING else selection
    options, written = {"author": author, "selection": narrowed, "valid_at": valid_at, "known_at": known_at}, 0
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    found: Iterable[BaseModel]
    if item:
        found = box.events_among(box.item_messages(item, kind=kind, **given)[1], valid_at=valid_at, known_at=known_at)
    elif what == Exportable.DIFFERENCES:
        found = box.side_by_side(sides, **given).differences
    else:
        found = getattr(box, what.name.lower())(**given)

    def records() -> Iterator[BaseModel]:
        nonlocal written
        for record in found:
            written += 1
            yield record

    if form == ExportFormat.CSV:
        titled: list[Concept | Theme] = [*box.concepts(known_at=known_at), *box.themes(known_at=known_at)]
        write_csv(_KINDS[what], records(), {each.id: each.label for each in titled if each.id}, out)
    elif form == ExportFormat.PARQUET:
        from rifflebox.sinks.parquet import write_parquet  # here, so that --help loads no table library

        write_parquet(_KINDS[what], records(), out.buffer)
    else:
        write_lines(records(), out)
    return written
