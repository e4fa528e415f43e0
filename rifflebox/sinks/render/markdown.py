"""The digest as Markdown, in which customers' words stay text."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rifflebox.schemas.digest import Digest, DigestConcept, DigestException, DigestTheme
from rifflebox.sinks.render import footnote, outline, written
from rifflebox.sinks.render.outline import DisputeSide, ThemeEntry
from rifflebox.sinks.render.terminal import sparkline, visible
from rifflebox.text.prose import counted, percent

# GitHub and chat tools make links and mentions even of escaped text, but never of code.
_LIVE = re.compile(r"[^\s`|]*?(?:://|\bwww\.|@\w|\w\.[a-z]{2,6}(?![a-z]))[^\s`|]*+", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$!{}]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]|:(?=\w+:)")


def to_markdown(digest: Digest, *, everything: bool = False) -> str:
    return "\n".join(_lines(written.with_marks(digest), everything)) + "\n"


def as_text(text: str) -> str:
    def word(match: re.Match[str]) -> str:
        is_live = len(match[0]) > 2_000 or _LIVE.match(match[0])
        return f"`{match[0]}`" if is_live else _MARKUP.sub(r"\\\g<0>", match[0])

    return re.sub(
        r"[`|]|[^\s`|]+",
        lambda match: "\\" + match[0] if match[0] in "`|" else word(match),
        visible(" ".join(text.split())),
    )


def _lines(digest: Digest, everything: bool) -> Iterator[str]:
    first, *rest = outline.headline(digest) if digest.messages else [outline.emptiness(digest)]
    yield f"# {as_text(first)}"
    for line in rest + [outline.CALM] * outline.is_calm(digest):
        yield from ("", as_text(line))
    for section in outline.exception_sections(digest, everything=everything):
        room = len(section.items) if everything else section.room
        yield from ("", f"## {section.heading}" + f" · {room} of {len(section.items):,}" * (room < len(section.items)))
        for item in section.items[:room]:
            sides = outline.dispute_sides(digest, item)
            yield from ("", *(_dispute(sides) if sides else _exception(item, everything)))
    if digest.watches:
        yield from ("", "## Watched", "")
        for watch in digest.watches:
            figures = f"{outline.watch_line(digest, watch)} {sparkline(watch.trend)}".rstrip()
            yield f"- **{as_text(watch.phrase)}**: {figures} {as_text(outline.watched_concept(watch))}".rstrip()
    if entries := outline.theme_entries(digest, everything=everything):
        shown = entries[: None if everything else outline.THEMES_SHOWN]
        yield from ("", "## Themes", "", *_table(digest, shown, everything))
        if also := outline.other_themes(digest, shown):
            yield from ("", as_text(also))
    if everything and digest.near_misses:
        yield from ("", f"## {outline.NEAR_MISSES}", "")
        for miss in digest.near_misses:
            yield f"- {counted(len(miss.refs), 'message')} alike ({miss.ref})"
            yield from (f"  - “{as_text(quote.text)}”" for quote in miss.quotes)
    yield from ("", "---", "", _footnote(digest, everything))


def _footnote(digest: Digest, everything: bool) -> str:
    notes = [footnote.without_commands(note) for note in footnote.notes(digest, everything=everything)]
    if arrived := outline.arrived(digest):
        notes.insert(0, f"All {arrived:,} that came in: {footnote.accounts_line(digest, everything=everything)}")
    return ("\n\n" if everything else " ").join(map(as_text, filter(None, [*notes, digest.notice])))


def _exception(item: DigestException, everything: bool) -> Iterator[str]:
    if item.kind == "outlier":
        yield f"- “{as_text(item.title)}” ({item.ref})"
        return
    yield f"- **{as_text(item.title)}** ({item.ref}) {sparkline(item.trend)}".rstrip()
    yield from ("", f"  {as_text(item.description)}") if item.description else ()
    harm = outline.harm(item.harm)
    yield from ("", "  " + as_text(outline.why(item) + f" {harm.capitalize()}." * bool(harm)))
    for quote in outline.quotes_shown(item, everything=everything):
        yield from ("", f"  > “{as_text(quote.text)}”")


def _dispute(sides: Sequence[DisputeSide]) -> Iterator[str]:
    yield _row([f"{as_text(each.concept.label)} ({each.concept.id})" for each in sides])
    yield _row(["---"] * len(sides))
    yield _row([counted(each.concept.messages, "message") for each in sides])
    yield _row(["".join(f"“{as_text(quote.text)}”" for quote in each.quotes) for each in sides])


def _table(digest: Digest, entries: Sequence[ThemeEntry], everything: bool) -> Iterator[str]:
    is_compared, is_rated = bool(digest.since and digest.baseline), digest.rating is not None
    wanted = (True, True, True, is_compared, is_rated, bool(digest.slices), everything)

    def row(*cells: str) -> str:
        return _row([cell for cell, is_wanted in zip_longest(cells, wanted, fillvalue="") if is_wanted])

    def figures(title: str, item: DigestTheme | DigestConcept) -> str:
        sides = [
            lead + "".join(f": “{as_text(quote.text)}”" for quote in side.quotes[:1])
            for lead, side, _ in outline.other_sides(item)
        ]
        return row(
            title,
            f"{item.messages:,}",
            percent(item.messages / digest.messages),
            percent(item.was or 0),
            "" if item.rating is None else f"{item.rating:.1f}",
            sparkline(item.trend),
            " · ".join(filter(None, (outline.harm(item.harm), *sides))),
        )

    def named(concept: DigestConcept, label: str) -> str:
        return f"{label} · _{', '.join((concept.kind, *outline.remarks(concept)))}_ ({concept.id})"

    yield row("Theme", "Messages", "Share", "Was", "Rating", "Trend", "Harm and other side")
    yield row("---", "--:", "--:", "--:", "--:", "---", "---")
    for entry in entries:
        theme, room = entry.theme, len(entry.concepts) if everything else outline.CONCEPTS_SHOWN
        if entry.alone:
            yield figures(named(entry.alone, f"**{as_text(theme.label)}**"), entry.alone)
            continue
        yield figures(f"**{as_text(theme.label)}** ({theme.id})", theme)
        yield from (figures(named(each, f"↳ {as_text(each.label)}"), each) for each in entry.concepts[:room])
        if more := outline.rest_of(entry, room):
            yield row(f"↳ _{more}_")
        if theme.other:
            yield row("↳ _other_", f"{theme.other:,}", percent(theme.other / digest.messages))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
