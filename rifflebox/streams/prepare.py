"""One message on its way in: tag its provenance, redact, split, screen and embed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import starmap

from rifflebox.detectors.injection import screen
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger.rows import NewEvent, NewSpan
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Substance, Tier
from rifflebox.streams.fields import Message
from rifflebox.streams.identity import Identified
from rifflebox.streams.times import is_plausible
from rifflebox.text.embed import Encoder
from rifflebox.text.reading import ReadSpan, read
from rifflebox.text.redact import redact
from rifflebox.text.vectors import pack


def prepare(
    rows: Sequence[Identified], tier: Tier, policy: Policy, keyring: Keyring, encoder: Encoder, now: datetime
) -> list[NewEvent]:
    events = [_event(row, tier, policy, keyring, now) for row in rows]
    readings = [read(event.text, encoder.english_words) for event in events]
    topics = list({text: None for spans in readings for span, text in spans if span.substance == Substance.TOPIC})
    vectors = dict(zip(topics, map(pack, encoder.encode(topics)), strict=True)) if topics else {}

    def embedded(span: ReadSpan, text: str) -> NewSpan:
        return NewSpan(span, vectors[text] if span.substance == Substance.TOPIC else None)

    return [
        replace(event, spans=tuple(starmap(embedded, spans))) for event, spans in zip(events, readings, strict=True)
    ]


def stored_text(message: Message, tier: Tier) -> str:
    is_title = (
        message.subject and tier in (Tier.ANONYMOUS, Tier.CUSTOMER) and not message.text.startswith(message.subject)
    )
    return redact(f"{message.subject}\n{message.text}" if is_title else message.text)


def _event(row: Identified, tier: Tier, policy: Policy, keyring: Keyring, now: datetime) -> NewEvent:
    message, notes = row.message, []
    text = stored_text(message, tier)
    said = message.said
    if message.time and not (said and is_plausible(said, now)):
        problem = "time is in the future or before 1990" if said else "time is not ISO 8601 or epoch seconds"
        notes.append(f"{problem}, so it is unknown: {redact(message.time)}")
        said = None
    if message.rating and message.stars is None:
        notes.append(f"rating is not a number from 0 to 100, so it is left out: {redact(message.rating)}")
    return NewEvent(
        sender_id=row.sender_id,
        content_hash=row.content_hash,
        claimant=row.claimant,
        author=row.pseudonym,
        voice=keyring.voice(row.pseudonym, text, row.sender_id + row.content_hash),
        tier=tier,
        said=said,
        rating=message.stars,
        segments={name: redact(value) for name, value in message.segments.items()},
        origin=row.origin,
        notes=tuple(notes),
        subject=redact(message.subject) or None,
        text=text,
        spans=(),
        **screen(text, policy.screening)._asdict(),
    )
