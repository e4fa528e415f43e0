"""Putting a file's messages on a topic, as that topic's source would."""

import json
from collections.abc import Callable, Iterator
from typing import get_args

from rifflebox.detectors.provenance import Keyring, sign
from rifflebox.ledger.queries.reads import describe
from rifflebox.ledger.rows import NewReject
from rifflebox.schemas.policy import FieldName
from rifflebox.sinks.kafka.sender import OutgoingRecord
from rifflebox.streams.admit.identity import Identified, identify
from rifflebox.streams.formats.inputs import Part
from rifflebox.streams.formats.layout import QUESTION
from rifflebox.streams.formats.names import folded
from rifflebox.streams.routes import Route


def records_of(part: Part, route: Route, on_unsent: Callable[[str], None]) -> Iterator[OutgoingRecord]:
    """Only the columns that would be stored are sent. Each message has an id, so sending it again adds nothing."""
    for row in identify(part.items(), route.source, Keyring(b"", route.source)):
        if isinstance(row, NewReject):
            on_unsent(f"{describe(row.origin)}: {row.reason}")
            continue
        own_id = row.message.id or row.sender_id
        value = _value(row, own_id, route).encode()
        headers = {route.policy.signature_header: sign(route.keys[0], value)} if route.keys else {}
        yield OutgoingRecord(own_id, value, headers)


def _value(row: Identified, own_id: str, route: Route) -> str:
    message = row.message
    if route.format == "text":
        return f"{message.subject}\n{message.text}" if message.subject else message.text
    values, asked = message._asdict() | {"id": own_id}, folded(message.segments.get(QUESTION, ""))
    fields = {}
    for field in get_args(FieldName):
        names = route.policy.named(field) or (field,)
        column = next((name for name in names if folded(name) == asked), names[0])
        # An empty time is sent too, or the time of sending would be taken for it.
        if column and (values[field] or field in ("text", "time")):
            fields[folded(column)] = values[field]
    return json.dumps(message.segments | fields, ensure_ascii=False)
