"""What a digest says to a reader, in what order. Every form of it is made from this: no hashes, states or jargon."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from rifflebox.schemas.digest import Digest, DigestConcept, DigestException, DigestTheme, Harm, Period, Side, Watch
from rifflebox.schemas.records import Concept, Quote
from rifflebox.schemas.selection import Saying, Selection
from rifflebox.schemas.vocabulary import Kind, WorkStatus
from rifflebox.text.prose import counted, day, days, percent

_ALWAYS_LARGE_ENOUGH = 30
_FEW_VOICES = 0.95  # of its messages
_STARS_WORTH_SAYING = 0.01
# How many are shown unless all are asked for. Exceptions have their own room, whatever the volume.
THEMES_SHOWN, CONCEPTS_SHOWN, _THEMES_NAMED = 8, 3, 6
_WRONG_OR_WANTED = (Kind.PROBLEM, Kind.REQUEST)


class HasAStatus(Protocol):
    @property
    def status(self) -> WorkStatus: ...
    @property
    def regressed(self) -> datetime | None: ...


class Section(NamedTuple):
    key: str
    heading: str
    items: Sequence[DigestException]
    room: int


class ThemeEntry(NamedTuple):
    theme: DigestTheme
    concepts: list[DigestConcept]
    """Without the very small ones, unless all are asked for."""

    @property
    def alone(self) -> DigestConcept | None:
        """Its one concept, if a line for the theme would only repeat it."""
        if len(self.theme.concepts) != 1 or not self.concepts:
            return None
        (only,) = self.concepts
        return only if (only.label, only.messages) == (self.theme.label, self.theme.messages) else None


class DisputeSide(NamedTuple):
    concept: DigestConcept
    quotes: Sequence[Quote]


def exception_sections(digest: Digest, *, everything: bool = False) -> list[Section]:
    def of_kind(*kinds: str) -> list[DigestException]:
        return [each for each in digest.exceptions if each.kind in kinds]

    rises, least = [each for each in of_kind("new", "spike") if not each.alert], _least(digest, everything) // 4
    sections = (
        Section("alert", "Act now", [each for each in digest.exceptions if each.alert], 5),
        Section("drift", "Said against what is accepted", of_kind("drift"), 3),
        Section("growing", "Growing", [each for each in rises if not each.ended], 3),
        Section("ended", "Flared up earlier", [each for each in rises if each.ended], 4),
        Section("segment", "Where it happens", of_kind("segment"), 2),
        Section("outlier", "Said once, worth a look (unverified)", of_kind("outlier"), 3),
        Section(
            "dissent", "Disputed or corrected", [each for each in of_kind("dissent") if len(each.events) >= least], 2
        ),
        Section("drop", "Fading", of_kind("drop"), 2),
    )
    return [section for section in sections if section.items]


def quotes_shown(item: DigestException, *, everything: bool = False) -> list[Quote]:
    """Those that say more than its title."""
    room = 3 if everything else 2 if item.alert else 0 if item.kind == "drop" or item.ended else 1
    return saying_more(item.quotes, item.title)[:room]


def saying_more(quotes: Sequence[Quote], title: str) -> list[Quote]:
    return [quote for quote in quotes if quote.text.lower().strip(".!? ") != title.lower()]


def dispute_sides(digest: Digest, item: DigestException) -> list[DisputeSide]:
    """The larger and then the smaller. None for any other item."""
    both = [each for ref in item.concepts for each in digest.concepts if each.id == ref and item.kind == "dissent"]
    if len(both) != 2:
        return []
    # With a quote missing, the item does not say whose the other is.
    quotes = [[each] for each in item.quotes] if len(item.quotes) == 2 else [list(each.quotes[:1]) for each in both]
    return list(map(DisputeSide, both, quotes))


def theme_entries(digest: Digest, *, everything: bool = False) -> list[ThemeEntry]:
    """By how much in each is wrong or wanted, so that mere praise does not lead."""
    by_id, least = {each.id: each for each in digest.concepts}, _least(digest, everything)

    def urgency(theme: DigestTheme) -> tuple[int, int, int]:
        wanting = sum(part.messages for part in theme.concepts if part.kind in _WRONG_OR_WANTED)
        praise = sum(part.messages for part in theme.concepts if part.kind == Kind.PRAISE)
        return wanting, theme.messages - praise, theme.messages

    return [
        ThemeEntry(theme, _under([by_id[part.id] for part in theme.concepts], least))
        for theme in sorted(digest.themes, key=urgency, reverse=True)
        if theme.messages >= least
    ]


def _under(concepts: list[DigestConcept], least: int) -> list[DigestConcept]:
    """The largest first, but its largest problem or request is always shown: the theme owes its place to those."""
    ranked = sorted(concepts, key=lambda each: -each.messages)
    first = next((each for each in ranked if each.kind in _WRONG_OR_WANTED), None)
    kept = [each for at, each in enumerate(ranked) if not at or each is first or each.messages >= least]
    if first and kept.index(first) >= CONCEPTS_SHOWN:
        kept.remove(first)
        kept.insert(CONCEPTS_SHOWN - 1, first)
    return kept


def rest_of(entry: ThemeEntry, shown: int) -> str:
    """How many of its concepts are not shown."""
    more = len(entry.theme.concepts) - min(shown, len(entry.concepts))
    return counted(more, "more concept") if more else ""


def other_themes(digest: Digest, shown: Sequence[ThemeEntry]) -> str:
    """The largest of those that have no line of their own."""
    told = [each.theme for each in shown]
    rest = [each for each in digest.themes if each not in told]
    named = [f"{each.label} {each.messages:,}" for each in rest[:_THEMES_NAMED]]
    more = [f"{len(rest) - _THEMES_NAMED:,} more"] * (len(rest) > _THEMES_NAMED)
    return "Also: " + " · ".join(named + more) if rest else ""


def remarks(concept: DigestConcept) -> list[str]:
    """What its count would mislead without, and who has taken it up."""
    few = [f"from {counted(concept.voices, 'voice')}"] * (concept.voices < _FEW_VOICES * concept.messages)
    quiet = [f"not raised since {day(concept.last_seen)}"] if concept.stale and concept.last_seen else []
    return few + quiet + handling(concept)


def status_of(item: HasAStatus) -> str:
    return "regressed" if item.regressed else item.status.replace("-", " ")


def handling(item: Concept | DigestConcept) -> list[str]:
    """Its status and its owner, once a person has given it either."""
    status = [status_of(item)] * (item.status != WorkStatus.NEW or bool(item.regressed))
    return status + [f"owned by {item.owner}"] * bool(item.owner)


def why(item: DigestException) -> str:
    return item.why + f" It is owned by {item.owner}." * bool(item.owner)


def emptiness(digest: Digest) -> str:
    where = f" with {narrowing(digest)}" * bool(narrowing(digest)) + " in that range" * digest.selection.has_range
    lead = "There are" if where else f"The scope `{digest.scope}` has"
    return f"{lead} no messages{' that count' * bool(arrived(digest))}{where}."


def narrowing(digest: Digest) -> str:
    return described(digest.selection)


def titles_in(digest: Digest) -> dict[str, str]:
    topics = {each.id: each.label for some in (digest.themes, digest.concepts) for each in some if each.id}
    return {each.ref: each.title for each in (*digest.exceptions, *digest.quiet)} | topics


def described(selection: Selection, titles: Mapping[str, str] | None = None) -> str:
    """All but its range. What has no title goes by its id."""

    def called(ref: str) -> str:
        return f"“{titles[ref]}”" if titles and ref in titles else ref

    named = {
        "concept": " or ".join(map(called, selection.concepts)),
        "theme": selection.theme and called(selection.theme),
        "incident": selection.incident and called(selection.incident),
        "the words": selection.words and f"“{selection.words}”",
        "kind": " or ".join(selection.kinds),
        **{name: getattr(selection, name) for name in ("saying", "verdict", "status", "reason")},
    }
    return " and ".join(f"{name} {value}" for name, value in (selection.named_values | named).items() if value)


def title(digest: Digest) -> str:
    against = f", against {earlier(digest)}" if digest.since and digest.baseline else ""
    return ", ".join(filter(None, (dates(digest), narrowing(digest)))) + against


def dates(digest: Digest) -> str:
    """With its hours, if it is cut within a day."""
    if not (digest.first and digest.last):
        return "All messages"
    if any(end and (end.hour or end.minute) for end in (digest.since, digest.until)):
        return f"{day(digest.first, hour=True).removesuffix(' UTC')} to {day(digest.last, hour=True)}"
    return days(digest.first, digest.last)


def earlier(digest: Digest) -> str:
    now, then = digest.recent, digest.baseline
    if not (now and then):
        return ""
    return f"what came before, from {day(then.first)}" if then.last.date() == now.first.date() else _days(then)


def is_calm(digest: Digest) -> bool:
    return digest.judged and not any(each.alert for each in digest.exceptions) and not digest.quiet


def headline(digest: Digest) -> list[str]:
    """The range and the baseline, each with its figures."""
    recent, baseline = digest.recent, digest.baseline
    if digest.since and recent and baseline:
        return [title(digest), _against(recent, baseline)]
    rated = [] if digest.rating is None else [f"rated {digest.rating:.2f} on average"]
    whole = " · ".join([title(digest), counted(digest.messages, "message"), *rated])
    if recent and baseline:
        return [whole, f"Latest, {_days(recent)}, against {earlier(digest)}: {_against(recent, baseline)}"]
    return [whole]


CALM = "Nothing is rising steeply enough to act on."
NEAR_MISSES = "A few agree, no concept yet"


def volume(now: Period, then: Period) -> str:
    """By the day, since the two differ in length."""
    rates = (f"{each.daily:,.0f}" if each.daily >= 10 else f"{each.daily:.1f}" for each in (now, then))
    return "{} a day (was {})".format(*rates)


def harm(found: Harm | None) -> str:
    return " · ".join(words for words, _ in harms(found))


def harms(found: Harm | None) -> Iterator[tuple[str, Saying | None]]:
    if found and (found.stars_lost or 0) >= _STARS_WORTH_SAYING:
        yield f"costs {found.stars_lost:.2f} stars", None
    for count, saying in ((found.leaving, Saying.LEAVING), (found.lost_data, Saying.LOST_DATA)) if found else ():
        if count:
            yield f"{count:,} {'speaks' if count == 1 else 'speak'} of {saying.replace('-', ' ')}", saying


def other_sides(item: DigestConcept | DigestTheme) -> Iterator[tuple[str, Side, Saying]]:
    for side, saying, verb, rest in (
        (item.minority, Saying.OTHERWISE, "see", "it otherwise"),
        (item.corrections, Saying.CORRECTION, "correct", "it"),
    ):
        if side:
            voices = f" ({counted(side.voices, 'voice')})" * (side.voices != side.messages)
            yield f"{side.messages:,} {verb}{'s' * (side.messages == 1)} {rest}{voices}", side, saying


def change(digest: Digest, recent: float | None, was: float | None) -> str:
    if recent is None or was is None:
        return ""
    return f"was {percent(was)}" if digest.since else f"lately {percent(recent)}, was {percent(was)}"


def watch_line(digest: Digest, watch: Watch) -> str:
    uses = f"{counted(watch.messages, 'message')}: {percent(watch.share)} use these words"
    return ", ".join(filter(None, (uses, change(digest, watch.recent, watch.was))))


def watched_concept(watch: Watch) -> str:
    part = watch.concept
    return f"Most are in “{part.label}” ({part.id}), which has {counted(part.messages, 'message')}." if part else ""


def arrived(digest: Digest) -> int:
    return sum(digest.counts.values())


def _least(digest: Digest, everything: bool) -> int:
    """Beside large themes, concepts and disputes, the very small ones are left out."""
    return 0 if everything else min(max(digest.messages // 300, min(digest.messages // 100, 3)), _ALWAYS_LARGE_ENOUGH)


def _days(period: Period) -> str:
    return days(period.first, period.last)


def _against(now: Period, then: Period) -> str:
    parts = [f"{counted(now.messages, 'message')}, {volume(now, then)}"]
    if now.rating is not None and then.rating is not None:
        parts.append(f"rated {now.rating:.2f} (was {then.rating:.2f})")
        parts.append(f"{percent(now.lowest or 0)} gave the lowest rating (was {percent(then.lowest or 0)})")
    return " · ".join(parts)
