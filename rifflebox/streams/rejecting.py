"""What is kept of a row that cannot be read: redacted, and with a pseudonym for its author."""

import json
import re

from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger.rows import NewReject
from rifflebox.schemas.limits import MESSAGE_CHARACTERS
from rifflebox.streams.rows import Unreadable
from rifflebox.text.clean import storable
from rifflebox.text.redact import redact

_KEPT_OF_AN_OVERSIZE_ROW = 1_000
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/nrt])+')
# Stands for the author while the rest is redacted, since a pseudonym can look like a key.
_STAND_IN = "\ufdd0"


def to_reject(row: Unreadable, fingerprint: str, keyring: Keyring) -> NewReject:
    author = row.author
    pseudonym = keyring.pseudonym(author) if author else None
    # Cut after redacting, so that the cut cannot leave half an address unrecognised.
    kept = len(row.raw) if len(row.raw) <= MESSAGE_CHARACTERS else _KEPT_OF_AN_OVERSIZE_ROW
    raw = storable(row.raw[: 2 * kept]).replace(_STAND_IN, "\ufffd")
    for spelling in {author, json.dumps(author)[1:-1], author.replace('"', '""')} if author else ():
        raw = re.sub(rf'(?<![^,;\t"\s:]){re.escape(spelling)}(?=\s*+(?:[,;"}}]|$)|\t)', _STAND_IN, raw)
    text = _redacted(raw).replace(_STAND_IN, pseudonym or "")
    return NewReject(fingerprint, row.origin, row.reason, text if kept == len(row.raw) else text[:kept], pseudonym)


def _redacted(raw: str) -> str:
    """A row stays as it came, unless JSON's escapes hide something that must go."""
    unescaped = storable(_JSON_ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), raw))
    marked = redact(unescaped)
    return redact(raw) if marked == unescaped else marked
