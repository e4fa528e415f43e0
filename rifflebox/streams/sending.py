"""Putting a file's messages on a topic, as that topic's source would."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from rifflebox.detectors.provenance import Keyring
from rifflebox.detectors.signatures import sign
from rifflebox.ledger.reads import describe
from rifflebox.ledger.rows import NewReject
from rifflebox.schemas.policy import SourcePolicy
from rifflebox.sinks.kafka.sender import Outgoing
from rifflebox.streams.fields import column_names
from rifflebox.streams.files import read_file
from rifflebox.streams.identity import Identified, identify
from rifflebox.streams.routes import Route


def records_of(path: Path, reading: SourcePolicy, route: Route, on_unsent: Callable[[str], None]) -> Iterator[Outgoing]:
    """Only the columns that would be stored are sent. Each message has an id, so sending it again adds nothing."""
    for row in identify(read_file(path, reading), route.source, reading, Keyring(b"", route.source)):
        if isinstance(row, NewReject):
            on_unsent(f"{describe(row.origin)}: {row.reason}")
            continue
        own_id = _own_id(row)
        value = _value(row, own_id, route).encode()
        headers = {route.policy.signature_header: sign(route.keys[0], value)} if route.keys else {}
        yield Outgoing(own_id, value, headers)


def _own_id(row: Identified) -> str:
    """In a file with no authors, a second text under one id is a second message. On a topic it would be an edit."""
    if not row.message.id:
        return row.sender_id
    return f"{row.message.id}#{row.use}" if row.use > 1 and not row.pseudonym else row.message.id


def _value(row: Identified, own_id: str, route: Route) -> str:
    message = row.message
    if route.format == "text":
        return f"{message.subject}\n{message.text}" if message.subject else message.text
    values = vars(message) | {"id": own_id}
    # An empty time is sent too, or the time of sending would be taken for it.
    fields = {
        column: values[field]
        for field, column in column_names(route.policy).items()
        if column and (values[field] or field in ("text", "time"))
    }
    return json.dumps(message.segments | fields, ensure_ascii=False)
