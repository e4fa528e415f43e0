"""One message on its way in: tag its provenance, redact, read and screen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

from rifflebox.detectors import owned
from rifflebox.detectors.injection.classifier import Classifier
from rifflebox.detectors.injection.screen import Screen, ScreenResult, Unscreened
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger.rows import NewEvent, NewReject, NewSpan
from rifflebox.schemas.errors import EVENT_FAULTS
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.vocabulary import Substance, Tier
from rifflebox.streams.admit.identity import Identified
from rifflebox.streams.admit.rejects import to_reject
from rifflebox.streams.formats.ratings import parse_scale
from rifflebox.streams.formats.rows import Message, Unreadable
from rifflebox.streams.formats.times import is_plausible, orders_of
from rifflebox.text.embed import load_encoder
from rifflebox.text.gist import as_stored
from rifflebox.text.language import load_identifier
from rifflebox.text.reader import LearnedReader, Point, Reader, Reading, ReadSpan, Unread
from rifflebox.text.redact import redact, redact_field

_FURTHEST_AHEAD = timedelta(days=3_650)
Parts = tuple[str, str | None, dict[str, str]]


def prepare(
    rows: Sequence[Identified],
    tier: Tier,
    policy: Policy,
    keyring: Keyring,
    screen: Screen,
    reader: Reader,
    now: datetime,
) -> list[NewEvent]:
    parts = [stored_parts(row.message, tier, policy) for row in rows]
    unread = [
        Unread.rated(text, row.message.stars, parse_scale(row.message.rating), tier)
        for row, (text, _, _) in zip(rows, parts, strict=True)
    ]
    distinct = list(dict.fromkeys(unread))
    readings = dict(zip(distinct, reader.read(distinct), strict=True))
    spans = {each: _spans(reading.points, each.raw, policy) for each, reading in readings.items()}
    screened = screen.each(
        [
            Unscreened(text, other_fields(text, row.sender_id, subject, segments), readings[each].embedded)
            for row, (text, subject, segments), each in zip(rows, parts, unread, strict=True)
        ]
    )
    return [
        _event(row, stored, readings[each], spans[each], found, tier, keyring, now)
        for row, stored, each, found in zip(rows, parts, unread, screened, strict=True)
    ]


def _spans(points: Sequence[Point], raw: str, policy: Policy) -> tuple[NewSpan, ...]:
    return tuple(starmap(NewSpan, as_stored([_unless_owned(each, policy) for each in points], raw)))


def _unless_owned(point: Point, policy: Policy) -> Point:
    may_be_one = point.span.substance in (Substance.TOPIC, Substance.FILLER)
    is_fact = may_be_one and owned.is_bare_fact(point.text, point.span.kind, policy.owned_facts)
    return point._replace(span=ReadSpan(*point.span.extent, substance=Substance.OWNED_FACT)) if is_fact else point


def whole_text(message: Message, tier: Tier) -> str:
    is_title = (
        message.subject and tier in (Tier.ANONYMOUS, Tier.CUSTOMER) and not message.text.startswith(message.subject)
    )
    return f"{message.subject}\n{message.text}" if is_title else message.text


def stored_parts(message: Message, tier: Tier, policy: Policy) -> Parts:
    """Its text, subject and segments, redacted."""
    kept = policy.redaction.kept
    text = redact(whole_text(message, tier), kept)
    subject = redact(message.subject, kept) if message.subject else None
    return text, subject, {name: redact_field(name, value, kept) for name, value in message.segments.items()}


def other_fields(text: str, sender_id: str, subject: str | None, segments: Mapping[str, str]) -> dict[str, str]:
    """What else of a message can reach a reader."""
    own_subject = {"subject": subject} if subject and not text.startswith(subject) else {}
    return {name: value for name, value in segments.items() if name != "text"} | {"id": sender_id} | own_subject


def _event(
    row: Identified,
    parts: Parts,
    reading: Reading,
    spans: tuple[NewSpan, ...],
    screened: ScreenResult,
    tier: Tier,
    keyring: Keyring,
    now: datetime,
) -> NewEvent:
    message, notes = row.message, []
    text, subject, segments = parts
    said, announced_for = message.said, None
    if (
        said
        and tier in (Tier.STAFF, Tier.AUTHORITY)
        and now < said <= now + _FURTHEST_AHEAD
        and not is_plausible(said, now)
    ):
        said, announced_for = None, said
        notes.append("time is in the future, so it is taken as when the statement starts to hold")
    elif message.time and not (said and is_plausible(said, now)):
        problem = "time is in the future or before 1990" if said else "time cannot be read"
        problem = "date may have the day or the month first (see `dates`)" if orders_of(message.time) else problem
        notes.append(f"{problem}, so it is unknown: {message.time if said else redact_field('date', message.time)}")
        said = None
    if message.rating and message.stars is None:
        notes.append(
            f"rating is not a number from 0 to 100, so it is left out: {redact_field('rating', message.rating)}"
        )
    if row.is_own_output:
        spans = tuple(NewSpan(ReadSpan(*each.read.extent, substance=Substance.OWN_OUTPUT), None) for each in spans)
    return NewEvent(
        sender_id=row.sender_id,
        content_hash=row.content_hash,
        claimant=row.claimant,
        author=row.pseudonym,
        voice=keyring.voice(row.pseudonym, text, row.sender_id + row.content_hash),
        tier=tier,
        said=said,
        announced_for=announced_for,
        language=reading.language,
        stance=reading.stance,
        rating=message.stars,
        rating_scale=parse_scale(message.rating),
        has_lasting_id=row.use == 1 and (message.has_lasting_id or tier == Tier.AUTHORITY),
        segments=segments,
        origin=row.origin,
        notes=tuple(notes),
        subject=subject,
        text=text,
        spans=spans,
        steps=() if row.is_own_output else reading.steps,
        **screened._asdict(),
    )


Prepared = tuple[list[NewEvent], list[NewReject]]


class Task(NamedTuple):
    rows: Sequence[Identified]
    now: datetime


@dataclass(frozen=True)
class Preparer:
    """It holds no model or connection, so it can be sent to another process."""

    source: str
    tier: Tier
    policy: Policy
    keyring: Keyring
    classifier: Classifier
    model: str

    def __call__(self, rows: Sequence[Identified], now: datetime, threads: int | None = None) -> Prepared:
        """Halve a chunk that fails until the message to blame stands alone, and reject that one."""
        if not rows:
            return [], []
        reader = LearnedReader(load_encoder(self.model, threads))
        try:
            return prepare(rows, self.tier, self.policy, self.keyring, self._screen, reader, now), []
        except EVENT_FAULTS as error:
            if len(rows) == 1:
                (row,) = rows
                reason = f"processing it failed with {type(error).__name__}"
                failed = Unreadable(row.origin, reason, row.message.text, kept=row.message.text)
                known_by = row.place or self.keyring.fingerprint(self.source, row.sender_id, row.content_hash)
                return [], [to_reject(failed, known_by, self.keyring)._replace(author=row.pseudonym)]
        first, second = (self(half, now, threads) for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]))
        return first[0] + second[0], first[1] + second[1]

    def warm_up(self) -> None:
        load_encoder(self.model)
        load_identifier()

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.policy.screening, self.classifier, self.model)
