"""The mark on a title that a model wrote."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from rich.console import Console

from rifflebox.schemas.digest import Digest, DigestConcept, DigestException, DigestTheme

MARK = "†"
NOTE = f"{MARK} A model wrote this title from the messages."
BY_A_MODEL = "written by a model from the messages"
T = TypeVar("T", DigestTheme, DigestConcept, DigestException)


class Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def written(self) -> bool: ...


def marked(item: Labelled | DigestException) -> str:
    return (item.title if isinstance(item, DigestException) else item.label) + f" {MARK}" * item.written


def note_on(items: Iterable[Labelled | DigestException]) -> list[str]:
    return [NOTE] * any(each.written for each in items)


def print_note(console: Console, items: Iterable[Labelled]) -> None:
    for note in note_on(items):
        console.print(note, style="dim")


def with_marks(digest: Digest) -> Digest:
    """For showing only. Every form of a digest starts from this, so that none can leave a mark out."""

    def all_marked(items: Iterable[T], field: str) -> tuple[T, ...]:
        return tuple(each.model_copy(update={field: marked(each)}) if each.written else each for each in items)

    fields = {"exceptions": "title", "quiet": "title", "themes": "label", "concepts": "label", "boilerplate": "label"}
    return digest.model_copy(update={name: all_marked(getattr(digest, name), field) for name, field in fields.items()})
