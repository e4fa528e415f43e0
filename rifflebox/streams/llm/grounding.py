"""From the points that an LLM gave for a message to its spans, as far as the message's own words bear them out."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from rifflebox.ledger.remodel import Stored
from rifflebox.ledger.rows import NewSpan, opposite_of
from rifflebox.schemas.vocabulary import Correction, Harm, Kind, Stance, Substance
from rifflebox.streams.llm.points import Point
from rifflebox.streams.llm.screening import Screener
from rifflebox.text.clean import readable, readable_lines
from rifflebox.text.embed import Encoder
from rifflebox.text.reader import STANCES, ReadSpan
from rifflebox.text.spans import Extent
from rifflebox.text.vectors import Vectors, pack
from rifflebox.text.words import term, terms, whole_words

_LONGEST_STATEMENT = 100
# A statement that is less like its words than this may have been dictated by another message.
_BORNE_OUT = 0.25
# And one less than this is nonsense.
_RELATED = 0.1
_KEPT_APART = (Substance.OWNED_FACT, Substance.KNOW_HOW)
_BARE = {Stance.FOR: (Substance.PRAISE, Kind.PRAISE), Stance.AGAINST: (Substance.ABUSE, Kind.REMARK)}


class Grounded(NamedTuple):
    spans: list[NewSpan]
    is_borne_out: bool
    """The local reader sees nothing in it that the message could not have led to alone."""


class _Checked(NamedTuple):
    span: ReadSpan
    own: Sequence[ReadSpan]
    """The local reader's spans for the same words."""
    vector: Vectors
    similarity: float
    """Of its statement to those words, or to the whole message."""


@dataclass(frozen=True)
class Grounder:
    encoder: Encoder
    screener: Screener
    is_ordinary: Callable[[str], bool]
    """Whether a word is one that no single message could have brought in."""

    def __call__(self, event: Stored, points: Sequence[Point], beside: Set[str]) -> Grounded | None:
        """None if it was given points, and none is valid.

        `beside` has the terms of all the messages in its request.
        """
        text = readable_lines(event.text)
        valid = [found for each in points if (found := self._checked(event, text, each))]
        if points and not valid:
            return None
        spans, is_borne_out, foreign = list[NewSpan](), len(valid) == len(points), beside - terms(text)
        for span, own, vector, similarity in valid:
            is_apart = all(each.substance in _KEPT_APART for each in own)
            if is_apart or any(each.read.statement == span.statement for each in spans):
                continue
            borrowed = (word for word in whole_words(span.statement or "") if term(word) in foreign)
            is_borne_out &= (
                similarity >= _BORNE_OUT and all(map(self.is_ordinary, borrowed)) and not _is_turned(span, own)
            )
            spans.append(NewSpan(span._replace(main=not spans, leads=not spans), pack(vector)))
        apart = [NewSpan(each, None) for each in event.admitted if each.substance in _KEPT_APART]
        is_silenced = not spans and any(map(_is_grave, event.admitted))
        return Grounded(spans + apart or [NewSpan(_bare(event.admitted), None)], is_borne_out and not is_silenced)

    def _checked(self, event: Stored, text: str, point: Point) -> _Checked | None:
        own = _quoted(event, point.quote)
        if not own or len(point.title) > _LONGEST_STATEMENT or not (statement := self.screener(point.title, text)):
            return None
        span = _span(point, own, statement := statement.rstrip("."))
        vector, quoted = self.encoder.encode([statement, span.extent.text_in(event.text)])
        if (similarity := float(quoted @ vector)) < _BORNE_OUT:
            similarity = max(similarity, float(self.encoder.encode([text])[0] @ vector))
        return _Checked(span, own, vector, similarity) if similarity >= _RELATED else None


def _span(point: Point, own: Sequence[ReadSpan], statement: str) -> ReadSpan:
    correction = next((each for each in Correction if each in point.tags), None)
    kind = Kind.PRAISE if correction == Correction.FIXED else Kind(point.kind)
    return ReadSpan(
        *Extent(own[0].start, own[-1].stop, own[0].stem_start, own[0].stem_stop),
        kind=kind,
        stance=STANCES.get(kind, Stance.NEUTRAL),
        harm=next((each for each in Harm if each in point.tags), None),
        gravity=max(each.gravity or 0 for each in own),
        leaving="leaving" in point.tags,
        correction=correction,
        statement=statement,
    )


def _quoted(event: Stored, quote: str) -> list[ReadSpan]:
    """The spans that a quote runs through. Only letters and digits must match, since models mend the rest."""
    starts = [each.start for each in event.admitted]
    parts = [_letters(event.text[start:stop]) for start, stop in zip(starts, [*starts[1:], None], strict=True)]
    if not (wanted := _letters(quote)) or (at := "".join(parts).find(wanted)) < 0:
        return []
    ends = zip(event.admitted, parts, accumulate(map(len, parts)), strict=True)
    return [span for span, part, end in ends if end > at and end - len(part) < at + len(wanted)]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, readable(text).casefold()))


def _is_turned(span: ReadSpan, own: Sequence[ReadSpan]) -> bool:
    """Praise for words that read as a complaint, the reverse, or a "fixed" that the words do not show."""
    if span.correction == Correction.FIXED:
        return all(each.correction != Correction.FIXED and each.stance != Stance.FOR for each in own)
    return all(each.stance == opposite_of(span.kind) for each in own)


def _is_grave(span: ReadSpan) -> bool:
    return span.substance == Substance.TOPIC and bool(
        span.stance == Stance.AGAINST or span.kind == Kind.REQUEST or span.harm
    )


def _bare(spans: Sequence[ReadSpan]) -> ReadSpan:
    """For a whole message that makes no point."""
    sides = {each.stance for each in spans} - {Stance.NEUTRAL}
    stance = sides.pop() if len(sides) == 1 else Stance.NEUTRAL
    substance, kind = _BARE.get(stance, (Substance.FILLER, Kind.REMARK))
    leaving = any(each.leaving for each in spans)
    return ReadSpan(spans[0].start, spans[-1].stop, substance=substance, kind=kind, stance=stance, leaving=leaving)
