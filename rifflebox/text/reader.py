"""What a message says. It is decided once, at admission, and stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from rifflebox.schemas.vocabulary import WAYS_OF_WORKING, Correction, Harm, Kind, Stance, Substance, Tier
from rifflebox.text.clean import readable
from rifflebox.text.embed import Embedded, Encoder
from rifflebox.text.know_how import Heard, Step, embedded, steps_in
from rifflebox.text.language import other_languages
from rifflebox.text.learned.judgement import Judgement, stance_of
from rifflebox.text.mail import quoted
from rifflebox.text.spans import Extent
from rifflebox.text.vectors import Vectors
from rifflebox.text.words import words

STANCES = {Kind.PROBLEM: Stance.AGAINST, Kind.PRAISE: Stance.FOR}
_ASKING = (Kind.PROBLEM, Kind.REQUEST, Kind.QUESTION)
_STATING = (Tier.STAFF, Tier.AUTHORITY)
_LINES_OF_A_SIGNATURE, _WORDS_OF_A_LINE = 8, 12


class ReadSpan(NamedTuple):
    start: int
    stop: int
    stem_start: int | None = None
    stem_stop: int | None = None
    substance: Substance = Substance.TOPIC
    kind: Kind = Kind.REMARK
    stance: Stance = Stance.NEUTRAL
    harm: Harm | None = None
    gravity: float = 0
    """From 0 to 1: how much it matters if only one person says it."""
    leaving: bool = False
    correction: Correction | None = None
    leads: bool = False
    """In the first sentence that has a topic: a title, or what the author came to say."""
    main: bool = False
    """The one that stands for its message."""
    statement: str | None = None
    """Its point in an LLM's words, which are untrusted. Its vector is then theirs."""

    @property
    def extent(self) -> Extent:
        return Extent(self.start, self.stop, self.stem_start, self.stem_stop)


class Point(NamedTuple):
    span: ReadSpan
    sentence: int
    text: str
    vector: Vectors | None


class Reading(NamedTuple):
    points: list[Point]
    language: str | None
    stance: Stance | Literal["mixed"]
    steps: Sequence[Step] = ()
    embedded: Sequence[Embedded] = ()
    """Screening needs these too."""


class Unread(NamedTuple):
    raw: str
    stars: float | None = None
    """Out of five."""
    tier: Tier = Tier.ANONYMOUS
    """What staff and authorities write are statements, so even background is a point."""

    @classmethod
    def rated(cls, raw: str, rating: float | None, scale: float | None, tier: Tier = Tier.ANONYMOUS) -> "Unread":
        """A rating with no `scale` is taken to be out of five."""
        return cls(raw, 1 + 4 * rating / scale if rating is not None and scale and scale != 5 else rating, tier)


class Reader(Protocol):
    def read(self, messages: Sequence[Unread], extents: Sequence[Sequence[Extent]] | None = None) -> list[Reading]:
        """A reading depends on its own message alone. With `extents`, a message is not cut afresh.

        A span whose language cannot be read now is `OTHER_LANGUAGE`, and is asked for again later.
        """


@dataclass(frozen=True)
class LearnedReader:
    encoder: Encoder

    def read(self, messages: Sequence[Unread], extents: Sequence[Sequence[Extent]] | None = None) -> list[Reading]:
        spans = self.encoder.spans([each.raw for each in messages], extents)
        judged = _judged(messages, spans)
        aside = list(map(_set_aside, (each.raw for each in messages), spans, judged))
        heard = [
            Heard(message.raw, [each for at, each in enumerate(own) if at not in apart], message.tier)
            for message, own, apart in zip(messages, spans, aside, strict=True)
        ]
        steps = embedded(heard, steps_in(heard), self.encoder)
        return list(map(_reading, messages, spans, judged, aside, steps, _languages(spans)))


def cues_of(spans: Sequence[ReadSpan]) -> dict[str, object]:
    """What a message says as a whole. Its last correction is the one that stands."""
    return {
        "correction": next((each.correction for each in reversed(spans) if each.correction), None),
        "leaving": any(each.leaving for each in spans),
        "lost_data": any(each.harm == Harm.LOST_DATA for each in spans),
    }


def _judged(messages: Sequence[Unread], spans: Sequence[Sequence[Embedded]]) -> list[list[Judgement]]:
    every = [each for own in spans for each in own]
    seen = [each.embedding and (each.embedding.head, each.embedding.seen) for each in every]
    stars = [message.stars for message, own in zip(messages, spans, strict=True) for _ in own]
    found = iter(Judgement.each([each.text for each in every], seen, stars))
    return [[next(found) for _ in own] for own in spans]


def _reading(
    message: Unread,
    spans: Sequence[Embedded],
    judged: Sequence[Judgement],
    aside: Mapping[int, Substance],
    steps: Sequence[Step],
    language: str | None,
) -> Reading:
    own = [each for at, each in enumerate(judged) if at not in aside]
    is_all_there_is, is_a_statement = not any(it.has_a_point for it in own), message.tier in _STATING
    jokes, points = [max(own, key=lambda each: each.chances["joke"])] if own else [], []
    for at, (span, judgement) in enumerate(zip(spans, judged, strict=True)):
        fields = judgement.beside(jokes).fields(is_all_there_is=is_all_there_is, is_a_statement=is_a_statement)
        read = ReadSpan(*span.extent, substance=aside[at]) if at in aside else ReadSpan(*span.extent, **fields)
        points.append(Point(read, span.sentence, span.text, span.embedding.vector if span.embedding else None))
    heard = {at: it.span for at, it in enumerate(points) if at not in aside}
    for at in _only_know_how(message.raw, heard, steps) if steps else ():
        kept = ReadSpan(*points[at].span.extent, substance=Substance.KNOW_HOW, leaving=points[at].span.leaving)
        points[at] = points[at]._replace(span=kept)
    return Reading(points, language, stance_of(own), steps, spans)


def _only_know_how(raw: str, spans: Mapping[int, ReadSpan], steps: Sequence[Step]) -> set[int]:
    """To lose a message's only report is worse than to count a workaround as one, so one complaint always stays."""
    apart = {at for at, span in spans.items() if _is_only_know_how(raw, span, steps)}
    complaints = [at for at, span in spans.items() if (span.kind, span.stance) == (Kind.PROBLEM, Stance.AGAINST)]
    loses_its_report = apart.issuperset(complaints) and all(each.advice not in WAYS_OF_WORKING for each in steps)
    return apart - set(complaints[:loses_its_report])


def _is_only_know_how(raw: str, span: ReadSpan, steps: Sequence[Step]) -> bool:
    """Not if it still reports or asks something without its steps, as "it crashes unless I turn off sync" does."""
    if not (beside := [each for each in steps if each.sentence_start <= span.start < each.sentence_stop]):
        return False
    if beside[0].advice in WAYS_OF_WORKING:
        return True
    if not (own := [each for each in beside if each.start < span.stop and span.start < each.stop]):
        return span.correction == Correction.FIXED  # by the step, and not by the maker
    if span.substance != Substance.TOPIC or span.kind not in _ASKING:
        return not span.harm
    gaps = zip([span.start, *(each.stop for each in own)], [*(each.start for each in own), span.stop], strict=True)
    rest = Judgement.of(readable(" ".join(raw[start:stop] for start, stop in gaps)))
    return not (span.harm or (rest.has_a_point and rest.kind in _ASKING))


def _set_aside(raw: str, spans: Sequence[Embedded], judged: Sequence[Judgement]) -> dict[int, Substance]:
    """What is known by its place in the message, and not by its own words."""
    aside, is_quoted, said, room, end = {}, quoted(raw), set(), 0, 0
    has_begun = False
    for at, (span, judgement) in enumerate(zip(spans, judged, strict=True)):
        folded, opens_a_line = span.text.casefold().rstrip(".!? "), "\n" in raw[end : span.extent.start]
        # The short lines under a sign-off are a name, a post and a firm, up to any that has something to say.
        is_signature = room > 0 and len(words(span.text)) <= _WORDS_OF_A_LINE and not judgement.is_pointed
        if is_quoted[span.extent.start] or (is_signature and not span.text.endswith(".")):
            aside[at] = Substance.COURTESY
        elif not words(span.text):
            aside[at] = Substance.SYMBOLS
        elif folded in said:
            aside[at] = Substance.REPEAT
        elif not span.embedding:
            aside[at] = Substance.OTHER_LANGUAGE
        said.add(folded if at not in aside else "")
        is_sign_off = has_begun and opens_a_line and not room and (judgement.is_courtesy or span.text == "--")
        has_begun |= judgement.has_a_point and at not in aside
        room, end = _LINES_OF_A_SIGNATURE if is_sign_off else (room - 1) * is_signature, span.extent.stop
    return aside


def _languages(spans: Sequence[Sequence[Embedded]]) -> list[str | None]:
    found, foreign = list[str | None](), {}
    for at, own in enumerate(spans):
        other, english = (" ".join([each.text for each in own if each.is_foreign == side]) for side in (True, False))
        found.append("en" if any(map(str.isalpha, english)) else None)
        if len(other.encode(errors="replace")) > len(english):
            foreign[at] = other
    for at, language in zip(foreign, other_languages(list(foreign.values())), strict=True):
        found[at] = language
    return found
