"""The digest for a reader: no hashes, states or internal terms."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from rifflebox.insights.wording import counted, day, percent
from rifflebox.schemas.digest import Digest, DigestConcept, DigestException, Theme
from rifflebox.schemas.vocabulary import Kind, Status
from rifflebox.sinks.terminal import one_line, sparkline, visible

_WIDEST = 110
_ALWAYS_LARGE_ENOUGH = 30
# How many of each are shown unless all are asked for. Exceptions have their own room, whatever the volume.
_SECTIONS = (
    (Kind.PROBLEM, "PROBLEMS", 10),
    (Kind.REQUEST, "REQUESTS", 8),
    (Kind.QUESTION, "QUESTIONS", 4),
    (Kind.PRAISE, "PRAISE", 3),
    (Kind.REMARK, "ALSO SAID", 5),
)


def print_digest(console: Console, digest: Digest, *, everything: bool = False) -> None:
    _Page(console, digest, everything).print()


class _Page:
    def __init__(self, console: Console, digest: Digest, everything: bool) -> None:
        self._console, self._digest, self._everything = console, digest, everything
        self._width = max(50, min(console.width, _WIDEST))
        # Beside large concepts and disputes, the very small ones are left to --all.
        self._least = 0 if everything else min(digest.messages // 300, _ALWAYS_LARGE_ENOUGH)

    def print(self) -> None:
        digest = self._digest
        if not digest.messages:
            within = " in that range" if digest.since or digest.until else ""
            self._wrapped(f"The scope `{digest.scope}` has no messages{within}.")
        else:
            self._headline()
            rises = self._of_kind("new", "spike")
            disputes = [each for each in self._of_kind("dissent") if len(each.events) >= self._least]
            concepts = [each for each in digest.concepts if each.voices >= self._least]
            self._shifts("ACT NOW", "bold red", [each for each in rises if each.alert], 5)
            self._shifts("GROWING", "bold yellow", [each for each in rises if not each.alert and not each.ended], 3)
            self._shifts("FLARED UP EARLIER", "bold", [each for each in rises if each.ended], 3)
            self._shifts("DISPUTED", "bold", disputes, 2, quotes=2)
            self._outliers(self._of_kind("outlier"))
            self._shifts("FADING", "bold", self._of_kind("drop"), 2, quotes=0)
            for kind, heading, room in _SECTIONS:
                self._concepts(heading, [each for each in concepts if each.kind == kind], room)
            if len(digest.themes) < len(digest.concepts):
                self._themes(digest.themes)
            self._accounts()
        self._footnotes()

    def _of_kind(self, *kinds: str) -> list[DigestException]:
        return [each for each in self._digest.exceptions if each.kind in kinds]

    def _headline(self) -> None:
        digest, parts = self._digest, []
        if digest.first and digest.last:
            parts.append(" to ".join(dict.fromkeys([day(digest.first), day(digest.last)])))
        parts.append(counted(digest.messages, "message"))
        if digest.rating is not None:
            parts.append(f"rated {digest.rating:.2f} on average")
        self._wrapped(" · ".join(parts), style="bold")

    def _heading(self, heading: str, style: str, total: int, room: int, columns: str = "") -> int:
        """Print the heading, and return how many of its items to show."""
        room = total if self._everything else min(room, total)
        self._console.print()
        self._row(Text.assemble((heading, style), (f"  {room} of {total:,}" if room < total else "", "dim")), columns)
        return room

    def _shifts(self, heading: str, style: str, items: Sequence[DigestException], room: int, quotes: int = 1) -> None:
        for item in items[: self._heading(heading, style, len(items), room)] if items else ():
            self._entry(item.concepts[0], item.title, sparkline(item.trend), "bold")
            self._wrapped(item.why, indent=7)
            for quote in item.quotes[:quotes]:
                self._quote(quote.text)
            if self._everything:
                self._wrapped("Messages: " + " ".join(one_line(own, 260) for own in item.events), indent=7, style="dim")

    def _outliers(self, items: Sequence[DigestException]) -> None:
        heading = "SAID ONCE, WORTH A LOOK (unverified)"
        for item in items[: self._heading(heading, "bold", len(items), 4)] if items else ():
            lines = Text(f"“{one_line(item.title, 3 * self._width - 45)}”").wrap(self._console, self._width - 7)
            for at, line in enumerate(lines):
                self._console.print(Text.assemble(("" if at else item.quotes[0].ref).ljust(7), line.plain.rstrip()))

    def _concepts(self, heading: str, concepts: Sequence[DigestConcept], room: int) -> None:
        if not concepts:
            return
        rated, trend = self._digest.rating is not None, len(concepts[0].trend) if self._width >= 78 else 0

        def columns(messages: str, share: str, rating: str, line: str) -> str:
            return f"{messages:>8} {share:>6}" + f" {rating:>6}" * rated + f"  {line[:trend]:<{trend}}" * bool(trend)

        shown = self._heading(
            heading, "bold", len(concepts), room, columns("messages", "share", "rating", "trend" * (trend > 4))
        )
        for at, concept in enumerate(sorted(concepts[:shown], key=lambda concept: -concept.messages)):
            rating = "" if concept.rating is None else f"{concept.rating:.1f}"
            share = percent(concept.share).replace("under ", "<")
            self._entry(
                concept.id, concept.label, columns(f"{concept.messages:,}", share, rating, sparkline(concept.trend))
            )
            if concept.voices * 2 < concept.messages:
                self._wrapped(f"from only {counted(concept.voices, 'independent voice')}", indent=7)
            others = [quote for quote in concept.quotes if quote.text.lower().strip(".!? ") != concept.label.lower()]
            if others and (at < room // 3 or self._everything):
                self._quote(others[0].text)

    def _themes(self, themes: Sequence[Theme]) -> None:
        for theme in themes[: self._heading("THEMES", "bold", len(themes), 8, "messages concepts")]:
            self._entry("", theme.label, f"{theme.messages:>8,} {len(theme.concepts):>8}")

    def _accounts(self) -> None:
        digest = self._digest
        parts = [(digest.counts[Status.ATTACHED], "with a topic")]
        parts += [(group.messages, group.description) for group in digest.residuals]
        parts += [
            (digest.counts[Status.QUARANTINED], "held for review (`rifflebox quarantine list`)"),
            (digest.counts[Status.PENDING], "still waiting"),
            (digest.counts[Status.RETRACTED], "retracted"),
            (digest.counts[Status.ERASED], "erased"),
        ]
        self._console.print()
        self._wrapped(
            f"ALL {digest.messages:,}: " + ", ".join(f"{count:,} {what}" for count, what in parts if count) + "."
        )
        if digest.boilerplate:
            examples = ", ".join(f"“{each.label}”" for each in digest.boilerplate[: None if self._everything else 3])
            self._wrapped(f"Said in passing or about nothing in particular, so not listed: {examples}.", style="dim")

    def _footnotes(self) -> None:
        digest = self._digest
        notes = list(digest.notes)
        if digest.suspect:
            notes.append(f"{counted(digest.suspect, 'suspect message')}: counted, but not quoted.")
        if digest.rejects:
            notes.append(f"{counted(digest.rejects, 'row')} could not be read: see `rifflebox export rejects`.")
        if digest.messages:
            notes.append(
                "A message can have several topics. Evidence: `rifflebox show ID`. More: `rifflebox digest --all`."
            )
        for note in notes:
            self._wrapped(note, style="dim")

    def _entry(self, ref: str, title: str, right: str, style: str = "") -> None:
        lines = Text(visible(title), style).wrap(self._console, self._width - cell_len(right) - 8)
        for at, line in enumerate(lines):
            line.rstrip()
            self._row(Text.assemble(("" if at else ref).ljust(7), line), "" if at else right)

    def _row(self, left: Text, right: str) -> None:
        gap = " " * max(1, self._width - left.cell_len - cell_len(right)) if right else ""
        self._console.print(Text.assemble(left, gap, right.rstrip()))

    def _quote(self, text: str) -> None:
        self._console.print(Text(f"       “{one_line(text, self._width - 9)}”", "dim"))

    def _wrapped(self, text: str, *, indent: int = 0, style: str = "") -> None:
        for line in Text(visible(text)).wrap(self._console, self._width - indent):
            self._console.print(Text(" " * indent + line.plain.rstrip(), style))
