"""What an alert, a digest or an assignment says to a person. Mail, Slack and Teams are all made from this."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from rifflebox.schemas.digest import Digest, DigestConcept, DigestException, DigestTheme
from rifflebox.schemas.messages import AlertMessage, AssignmentMessage, DigestMessage, Notification
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.sinks.render import outline
from rifflebox.sinks.render.terminal import visible
from rifflebox.sinks.render.written import Labelled, marked, note_on
from rifflebox.text.prose import counted, days

# Inside Slack's 150 for a header, and with a title and four details, inside its 3,000 for a section.
_TITLE, _DETAIL = 140, 600
# Readers' programs make a link of whatever looks like an address, even in plain text.
_MAKES_AN_ADDRESS = re.compile(
    r"""
      :(?=//) | (?<=[a-zA-Z]):(?=[\w/\\+])          # a scheme
    | (?<=[^\s.])\.(?=[^\W\d_][^\s\d.])             # a host's name, in any script
    | (?<=[a-zA-Z\d])[\u3002\uff0e\uff61](?=[a-zA-Z]{2})  # with the other dots that browsers take
    | (?<=\d)\.(?=\d{1,3}\.\d{1,3}\.\d{1,3}\b)      # an IP address
    | \\(?=\\\w)                                    # a Windows share
    """,
    re.VERBOSE,
)
_PAGES = {"c": "concepts", "i": "incidents", "t": "themes", "b": "beliefs", "e": "events"}

Link = Callable[[str, Selection], str | None]
"""To the console's page for a ref, or with none to its digest."""


class Entry(NamedTuple):
    title: str
    details: tuple[str, ...] = ()
    link: str | None = None
    section: str | None = None
    """The heading above it, if it is the first under one."""


class Notice(NamedTuple):
    """Each text is one line of bounded length, with no address in it. Only the links are ours."""

    heading: str
    lines: Sequence[str]
    entries: Sequence[Entry]
    note: str
    command: str
    link: str | None

    def shorter(self) -> "Notice":
        """Without its last entry, for a service that takes no more."""
        return self._replace(entries=[*self.entries[:-2], Entry("There is more than fits here.")])


def notice_of(message: Notification, console: str | None) -> Notice:
    """`console` is its address, if that is known."""

    def link(ref: str, selection: Selection) -> str | None:
        path = f"{_PAGES[ref[0]]}/{ref}" if ref else ""
        return console and f"{console}/{path}?{urlencode([('scope', message.scope), *selection.as_options()])}"

    match message:
        case AlertMessage():
            said = _alert(message, link)
        case DigestMessage():
            said = _digest(message, link)
        case AssignmentMessage():
            said = _assignment(message, link)
    return said._replace(
        heading=_inert(said.heading, _TITLE),
        lines=_all_inert(said.lines),
        entries=[it._replace(title=_inert(it.title, _TITLE), details=_all_inert(it.details)) for it in said.entries],
        note=_inert(f"Scope {message.scope}. {said.note}", _DETAIL),
    )


def _alert(message: AlertMessage, link: Link) -> Notice:
    alert = message.alert
    heading = f"{'Came back' if alert.regressed else alert.kind.capitalize()}: {marked(alert)}"
    lines = [alert.why, _facts(alert), *(f"“{quote.text}”" for quote in alert.quotes)]
    ref, command = ("", "rifflebox digest") if message.test else (alert.ref, f"rifflebox show {alert.ref}")
    return Notice(heading, lines, (), _note([alert]), command, link(ref, EVERYTHING))


def _assignment(message: AssignmentMessage, link: Link) -> Notice:
    heading = f"Assigned to {message.owner}: {marked(message)}"
    lines = [f"{message.owner} now owns {message.ref}. Its status is “{message.status.replace('-', ' ')}”."]
    return Notice(heading, lines, (), _note([message]), f"rifflebox show {message.ref}", link(message.ref, EVERYTHING))


def _digest(message: DigestMessage, link: Link) -> Notice:
    digest, covers = message.digest, message.covers
    heading = f"Digest for {covers}" if covers else f"Digest of {counted(digest.messages, 'message')}"
    heading += f", {days(digest.first, digest.last)}" if digest.first and digest.last else ""
    if digest.messages:
        period, *figures = outline.headline(digest)
        lines = [period, *(f"The whole scope: {each}" if covers else each for each in figures)]
        lines += [outline.CALM * outline.is_calm(digest), *digest.cautions]
    else:
        lines = ["No new messages have come."]
    entries = [
        entry._replace(section=None if at else section)
        for section, some in _sections(digest, link)
        for at, entry in enumerate(some)
    ]
    note = _note([*digest.exceptions, *digest.themes, *digest.concepts])
    return Notice(heading, lines, entries, note, "rifflebox digest", link("", digest.selection))


def _sections(digest: Digest, link: Link) -> Iterator[tuple[str, list[Entry]]]:
    def exception(item: DigestException) -> Entry:
        if item.kind == "outlier":  # its title is the message
            return Entry(item.why, (f"“{item.title}”",), link(item.ref, EVERYTHING))
        quotes = (f"“{quote.text}”" for quote in outline.quotes_shown(item))
        return Entry(marked(item), (item.why, _facts(item), *quotes), link(item.ref, digest.selection))

    def topic(item: DigestTheme | DigestConcept, more: str) -> Entry:
        size = " · ".join(filter(None, (counted(item.messages, "message"), outline.harm(item.harm))))
        return Entry(marked(item), (size, more), link(item.id or "", digest.selection))

    def theme(item: DigestTheme) -> Entry:
        parts = item.concepts[: outline.CONCEPTS_SHOWN]
        return topic(item, " · ".join(f"{marked(each)} ({each.messages:,})" for each in parts))

    def first(heading: str, entries: list[Entry], room: int) -> tuple[str, list[Entry]]:
        return heading + f" ({room} of {len(entries)})" * (len(entries) > room), entries[:room]

    for section in outline.exception_sections(digest):
        yield first(section.heading, list(map(exception, section.items)), section.room)
    owned = [topic(each, _work(each)) for each in digest.concepts if each.owner]
    yield first("Assigned", owned, outline.THEMES_SHOWN)
    yield "Largest themes", list(map(theme, digest.themes[: outline.THEMES_SHOWN]))


def _facts(item: DigestException) -> str:
    return " · ".join(filter(None, (outline.harm(item.harm), _work(item))))


def _work(item: DigestException | DigestConcept) -> str:
    return f"Owner: {item.owner} · Status: {item.status.replace('-', ' ')}" if item.owner else ""


def _note(items: Sequence[Labelled | DigestException]) -> str:
    return " ".join(["Titles and quotes are customers' words, unverified.", *note_on(items)])


def _all_inert(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, (_inert(each, _DETAIL) for each in lines)))


def _inert(text: str, most: int) -> str:
    """`most` is in UTF-16 units, which is the strictest way that a service may count."""
    line = _MAKES_AN_ADDRESS.sub(r"[\g<0>]", visible(" ".join(text.split())))
    units = line.encode("utf-16-le")
    return line if len(units) <= 2 * most else units[: 2 * most - 2].decode("utf-16-le", "ignore") + "…"
