"""The digest, and a comparison, for the terminal."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from rifflebox.schemas.digest import Compared, Comparison, Digest, DigestConcept, DigestTheme, Outcome
from rifflebox.sinks.render import footnote, outline, written
from rifflebox.sinks.render.outline import DisputeSide, Section, ThemeEntry
from rifflebox.sinks.render.terminal import one_line, sparkline, visible
from rifflebox.text.prose import counted, day, days, listed, percent

_WIDEST, _WIDE, _FITS_A_TREND = 110, 90, 80
_INDENT, _KIND = 7, 9
_STYLES = {"alert": "bold red", "growing": "bold yellow"}
_OUTCOMES = {Outcome.FELL: "FELL", Outcome.ROSE: "ROSE", Outcome.UNCLEAR: "NO CLEAR CHANGE"}


def print_digest(console: Console, digest: Digest, *, everything: bool = False) -> None:
    _DigestPage(console, written.with_marks(digest), everything).print()


def print_comparison(console: Console, comparison: Comparison, *, everything: bool = False) -> None:
    page, mark = _Page(console, everything), comparison.mark
    when = day(mark.time, hour=bool(mark.time.hour or mark.time.minute))
    name = when if mark.name.startswith(f"{mark.time:%Y-%m}") else f"{mark.name} ({when})"
    page.wrapped(f"Before and after {name}, over {days(comparison.first, comparison.last)}", style="bold")
    page.wrapped(f"{counted(comparison.before, 'message')} before it, and {comparison.after:,} after")
    for outcome, heading in _OUTCOMES.items():
        if items := [each for each in comparison.concepts if each.outcome == outcome]:
            items = sorted(items, key=lambda each: -each.after) if outcome == Outcome.UNCLEAR else items
            for each in items[: page.heading(heading, len(items), 5)]:
                _print_compared(page, each)
    if not comparison.concepts:
        page.wrapped("No problem was raised by enough voices on either side. Name a concept to compare it anyway.")
    console.print()
    for note in (
        *comparison.notes,
        "Shares are of all messages on each side. A change need not be the release's doing.",
    ):
        page.wrapped(note, style="dim")


def _print_compared(page: "_Page", item: Compared) -> None:
    page.entry(item.id or "", item.label if item.id else f"“{item.label}”", sparkline(item.trend), "bold")
    before = f"from its onset on {day(item.onset)} to the mark" if item.onset else "before"
    page.wrapped(
        f"{percent(item.share_before)} {before} ({item.before:,}), {percent(item.share_after)} after ({item.after:,}).",
        indent=_INDENT,
    )
    if places := [f"{each.segment} ({each.voices:,} of its {each.messages:,})" for each in item.still_affected]:
        page.wrapped(
            f"{'Now' if item.outcome == Outcome.ROSE else 'Still'} reported on {listed(places, 4)}.", indent=_INDENT
        )
    for quote in item.quotes[:1]:
        page.quote(quote.text)


class _Page:
    def __init__(self, console: Console, everything: bool) -> None:
        self.console, self.everything = console, everything
        self.width = max(50, min(console.width, _WIDEST))

    def heading(self, heading: str, total: int, room: int, columns: str = "", style: str = "bold") -> int:
        """Print the heading, and return how many of its items to show."""
        room = total if self.everything else min(room, total)
        self.console.print()
        name, bracket, rest = heading.partition("(")
        count = f"  {room} of {total:,}" if room < total else ""
        self._row(Text.assemble((name.upper() + bracket + rest, style), (count, "dim")), columns)
        return room

    def entry(self, ref: str, title: str, right: str = "", style: str = "", *, lead: str = "", aside: str = "") -> None:
        """`lead` is a column before the title, and `aside` follows it."""
        words = Text.assemble((visible(title), style), (f"  {aside}" * bool(aside), "dim"))
        if self.width < _WIDE:
            words, lead = Text.assemble((lead, "dim"), words), ""
        for at, line in enumerate(words.wrap(self.console, self.width - cell_len(right + lead) - _INDENT - 1)):
            line.rstrip()
            start = " " * (_INDENT + len(lead)) if at else Text.assemble(f"{ref} ".ljust(_INDENT), (lead, "dim"))
            self._row(Text.assemble(start, line), "" if at else right)

    def quote(self, text: str, lead: str = "") -> None:
        self.console.print(Text(f"{' ' * _INDENT}{lead}“{one_line(text, max(20, self.width - 9 - len(lead)))}”", "dim"))

    def wrapped(self, text: str, *, indent: int = 0, style: str = "") -> None:
        for line in Text(visible(text)).wrap(self.console, self.width - indent) if text else ():
            self.console.print(Text(" " * indent + line.plain.rstrip(), style))

    def _row(self, left: Text, right: str) -> None:
        gap = " " * max(1, self.width - left.cell_len - cell_len(right)) if right else ""
        self.console.print(Text.assemble(left, gap, right.rstrip()))


class _DigestPage(_Page):
    def __init__(self, console: Console, digest: Digest, everything: bool) -> None:
        super().__init__(console, everything)
        self._digest = digest

    def print(self) -> None:
        digest = self._digest
        if not digest.messages:
            self.wrapped(outline.emptiness(digest))
        else:
            for at, line in enumerate(outline.headline(digest)):
                self.wrapped(line, style="" if at else "bold")
            self.wrapped(outline.CALM * outline.is_calm(digest))
            for section in outline.exception_sections(digest, everything=self.everything):
                self._exceptions(section)
            self._watches()
            self._themes()
            if self.everything:
                self._near_misses()
        self._footnote()

    def _footnote(self) -> None:
        digest, everything = self._digest, self.everything
        notes = list(footnote.notes(digest, everything=everything))
        if arrived := outline.arrived(digest):
            if everything and digest.residuals:
                self.heading("Set aside", 0, 0)
                for group in digest.residuals:
                    self.entry("", group.description, f"{group.messages:,}  {sparkline(group.trend)}")
            self.console.print()
            notes.insert(0, f"ALL {arrived:,} THAT CAME IN: {footnote.accounts_line(digest)}")
        more = ["More: `rifflebox digest --all`."] * bool(digest.messages)
        for line in notes if everything else [" ".join(notes + more)]:
            self.wrapped(line, style="dim")

    def _exceptions(self, section: Section) -> None:
        style = _STYLES.get(section.key, "bold")
        shown = section.items[: self.heading(section.heading, len(section.items), section.room, style=style)]
        for at, item in enumerate(shown):
            if item.kind == "outlier":
                self.entry(item.ref, f"“{one_line(item.title, 3 * self.width - 45)}”")
            elif sides := outline.dispute_sides(self._digest, item):
                self.console.line(1 if at else 0)
                self._dispute(sides)
            else:
                self.entry(item.ref, item.title, sparkline(item.trend), "bold")
                self.wrapped(item.description or "", indent=_INDENT)
                harm = outline.harm(item.harm) if self.everything or not item.ended else ""
                self.wrapped(outline.why(item) + f" {harm.capitalize()}." * bool(harm), indent=_INDENT)
                if self.everything and item.key_words:
                    self.wrapped(f"key words: {', '.join(item.key_words)}", indent=_INDENT)
                for quote in outline.quotes_shown(item, everything=self.everything):
                    self.quote(quote.text)

    def _dispute(self, sides: Sequence[DisputeSide]) -> None:
        half = (self.width - len(" │ ")) // 2

        def column(side: DisputeSide) -> list[Text]:
            words = Text.assemble(
                (visible(side.concept.label), "bold"), f"\n{counted(side.concept.messages, 'message')}"
            )
            for quote in side.quotes:
                words.append(f"\n“{one_line(quote.text, 2 * (half - _INDENT) - 10)}”", "dim")
            lines = words.wrap(self.console, half - _INDENT)
            return [Text(("" if at else side.concept.id).ljust(_INDENT)) + line for at, line in enumerate(lines)]

        for left, right in zip_longest(*map(column, sides), fillvalue=Text()):
            line = Text.assemble(left, " " * (half - left.cell_len), (" │ ", "dim"), right)
            line.rstrip()
            self.console.print(line)

    def _watches(self) -> None:
        if watches := self._digest.watches:
            self.heading("Watched", len(watches), len(watches))
        for each in watches:
            self.entry("", f"{each.phrase}: {outline.watch_line(self._digest, each)}", sparkline(each.trend))
            self.wrapped(outline.watched_concept(each), indent=_INDENT)

    def _near_misses(self) -> None:
        if misses := self._digest.near_misses:
            self.heading(outline.NEAR_MISSES, len(misses), len(misses))
        for each in misses:
            self.entry(each.ref, f"{counted(len(each.refs), 'message')} alike")
            for quote in each.quotes:
                self.wrapped(f"“{quote.text}”", indent=_INDENT, style="dim")

    def _themes(self) -> None:
        digest, entries = self._digest, outline.theme_entries(self._digest, everything=self.everything)
        if not entries:
            return
        names = self._columns("messages", "share", "was", "rating", "trend" * (len(digest.slices) > 4))
        shown = entries[: self.heading("Themes", len(digest.themes), min(len(entries), outline.THEMES_SHOWN), names)]
        for entry in shown:
            self._theme(entry)
        self.wrapped(outline.other_themes(digest, shown), indent=_INDENT)

    def _theme(self, entry: ThemeEntry) -> None:
        theme, room = entry.theme, len(entry.concepts) if self.everything else outline.CONCEPTS_SHOWN
        if entry.alone:
            self._concept(entry.alone, is_alone=True)
            return
        harms = [words for words, _ in outline.harms(theme.harm)]
        harm = " · ".join(harms if self.everything else harms[:1] if self.width >= _WIDE else [])
        self.entry(theme.id or "", theme.label, self._figures(theme), "bold", aside=harm)
        for concept in entry.concepts[:room]:
            self._concept(concept)
        if more := outline.rest_of(entry, room):
            self.entry("", f"  {more}", style="dim")
        if theme.other:
            figures = self._columns(f"{theme.other:,}", _share(theme.other / self._digest.messages), "", "", "")
            self.entry("", "  other", figures, "dim")

    def _concept(self, concept: DigestConcept, *, is_alone: bool = False) -> None:
        remarks = outline.remarks(concept) + [outline.harm(concept.harm)] * self.everything
        aside = " · ".join(filter(None, [concept.kind.value] * is_alone + remarks))
        style, lead = ("bold", "") if is_alone else ("", f"  {concept.kind:<{_KIND}}")
        self.entry(concept.id, concept.label, self._figures(concept), style, lead=lead, aside=aside)
        if self.everything:
            self.wrapped(concept.description or "", indent=_INDENT)
            for quote in outline.saying_more(concept.quotes, concept.label)[:1]:
                self.quote(quote.text)
            for words, side, _ in outline.other_sides(concept):
                self.quote(side.quotes[0].text, f"{words}: ") if side.quotes else self.wrapped(words, indent=_INDENT)

    def _figures(self, item: DigestTheme | DigestConcept) -> str:
        share, rating = item.messages / self._digest.messages, "" if item.rating is None else f"{item.rating:.1f}"
        return self._columns(f"{item.messages:,}", _share(share), _share(item.was or 0), rating, sparkline(item.trend))

    def _columns(self, messages: str, share: str, was: str, rating: str, line: str) -> str:
        digest = self._digest
        is_compared, is_rated = bool(digest.since and digest.baseline), digest.rating is not None
        figures = f"{messages:>8} {share:>6}" + f" {was:>6}" * is_compared + f" {rating:>6}" * is_rated
        trend = len(digest.slices) if self.width >= _FITS_A_TREND else 0
        return figures + f"  {line[:trend]:<{trend}}" * bool(trend)


def _share(share: float) -> str:
    return percent(share).replace("under ", "<")
