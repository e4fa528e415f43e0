"""Themes for the terminal."""

from collections.abc import Sequence

from rich.console import Console

from rifflebox.schemas.digest import Theme
from rifflebox.sinks.render.terminal import visible
from rifflebox.sinks.render.written import marked, print_note
from rifflebox.text.prose import counted

_CONCEPTS_UNDER_A_THEME = 5


def print_themes(console: Console, themes: Sequence[Theme], *, everything: bool) -> None:
    for theme in themes:
        _print_rows(console, theme, None if everything else _CONCEPTS_UNDER_A_THEME)
    if not themes:
        console.print("No concepts yet: one is added when several voices agree.")
    print_note(console, [*themes, *(part for theme in themes for part in theme.concepts)])


def print_theme(console: Console, theme: Theme, limit: int | None) -> None:
    _print_rows(console, theme, limit)
    if theme.description:
        console.print(f"\n{visible(theme.description)}")
    print_note(console, (theme, *theme.concepts))
    other = " For those in none of its concepts, add `--saying other`." * bool(theme.other)
    console.print(f"\nFor its messages: `rifflebox messages --theme {theme.id}`.{other}", style="dim")


def _print_rows(console: Console, theme: Theme, limit: int | None) -> None:
    sizes = f"{counted(theme.messages, 'message')}, {counted(len(theme.concepts), 'concept')}"
    title = f"{theme.id}  {marked(theme)}" if theme.id else "In no theme yet"
    console.print(visible(f"{title} ({sizes})"), style="bold")
    for part in theme.concepts[:limit]:
        console.print(visible(f"  {part.id:<7}{counted(part.messages, 'message'):>16}  {part.kind:<9}{marked(part)}"))
    if more := len(theme.concepts) - len(theme.concepts[:limit]):
        console.print(f"  and {counted(more, 'more concept')}", style="dim")
    if theme.other:
        console.print(f"  {'other':<7}{counted(theme.other, 'message'):>16}", style="dim")
