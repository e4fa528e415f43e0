"""The messages in the body of an HTTP request."""

import io
from itertools import islice

from rifflebox.detectors.provenance import Keyring
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.limits import MESSAGES_IN_A_REQUEST
from rifflebox.schemas.policy import SourcePolicy
from rifflebox.streams.inputs.json_rows import read_document, read_json_lines
from rifflebox.streams.inputs.records import RecordReader
from rifflebox.streams.rows import Item, Read

ORIGIN = "HTTP request"


class TooManyError(InputError):
    """More messages than one request may hold."""


def posted_items(body: bytes, source: SourcePolicy, key: str | None, keyring: Keyring, *, is_lines: bool) -> list[Item]:
    """With a `key`, a message that has no id is known by it, its place and its content: no key makes an edit."""
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"The body is not UTF-8 (at byte {error.start:,}). Send JSON, uncompressed.") from error
    if not text.strip():
        raise InputError('The body is empty. Send a message, such as {"id": "1", "text": "..."}, or a list of them.')
    rows, reader = (read_json_lines if is_lines else read_document)(io.StringIO(text), ORIGIN), RecordReader(source)
    items = list(islice((item for row in rows for item in reader.read(row)), MESSAGES_IN_A_REQUEST + 1))
    if len(items) > MESSAGES_IN_A_REQUEST:
        raise TooManyError
    return [
        item._replace(
            message=item.message._replace(id=f"{key}/{at}/{keyring.fingerprint('posted', item.message.text)[:8]}")
        )
        if key and isinstance(item, Read) and not item.message.id
        else item
        for at, item in enumerate(items, 1)
    ]
