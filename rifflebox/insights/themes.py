"""The themes of a selection, each with its concepts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import starmap
from typing import NamedTuple, TypeVar

from rifflebox.ledger import themes, written
from rifflebox.ledger.queries import evidence, reads, tallies
from rifflebox.ledger.queries.selection import concept_ids, theme_id
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import concept_ref, theme_ref
from rifflebox.schemas.digest import Theme, ThemePart
from rifflebox.schemas.selection import Selection

T = TypeVar("T", bound=Theme)
_UNTITLED = "Untitled"


class Heading(NamedTuple):
    theme_id: int | None
    """None for a concept that has no theme yet, and stands alone."""
    label: str
    concepts: list[int]
    """With those that have ended, since a span may name one as its nearest."""
    title: written.Title | None
    """If a model wrote its label."""


def headings(tx: Transaction, sizes: Mapping[int, int], labels: Mapping[int, str]) -> list[Heading]:
    """`sizes` has the live concepts but boilerplate. A theme with no title goes by its largest concept's."""
    filed, titles, under = themes.filed(tx), themes.titles(tx), defaultdict(list)
    for key, filing in filed.items():
        under[filing.theme_id].append(key)
    of_themes, of_concepts = (written.titles(tx, role) for role in (written.Role.THEME, written.Role.CONCEPT))

    def heading(key: int | None, own: list[int]) -> Heading:
        if key in titles:
            return Heading(key, titles[key].text, own, of_themes.get(key))
        largest = max(own, key=lambda each: (sizes.get(each, -1), -each))
        if largest not in sizes:
            return Heading(key, _UNTITLED, own, None)
        return Heading(key, labels[largest], own, of_concepts.get(largest))

    return [*starmap(heading, under.items()), *(heading(None, [key]) for key in sizes if key not in filed)]


def theme_titles(tx: Transaction) -> dict[str, str]:
    """Of those with a live concept, by id. No message is counted."""
    concepts = evidence.any_concepts(tx, None).values()  # `live_concepts` would sum a past view's centroids
    sizes = {each.id: each.messages for each in concepts if each.is_live and not each.boilerplate}
    found = headings(tx, sizes, reads.labels(tx))
    return {theme_ref(it.theme_id): it.label for it in found if it.theme_id and sizes.keys() & it.concepts}


def all_themes(tx: Transaction, selection: Selection) -> list[Theme]:
    return themes_with(tx, selection, tallies.by_topic(tx, selection))


def themes_with(tx: Transaction, selection: Selection, counts: tallies.Topics) -> list[Theme]:
    concepts, labels, found = evidence.live_concepts(tx), reads.labels(tx), []
    whole = {key: each.messages for key, each in concepts.items() if not each.boilerplate}
    wanted = whole.keys() & (concept_ids(tx, selection) or whole)
    sizes = {key: each.messages for key, each in counts.concepts.items() if key in wanted}
    only, none = selection.theme and theme_id(tx, selection), tallies.Tally()
    titled = written.titles(tx, written.Role.CONCEPT)
    for key, label, own, title in headings(tx, whole, labels):
        parts = tuple(
            ThemePart(
                id=concept_ref(each),
                label=labels[each],
                messages=sizes[each],
                kind=concepts[each].kind,
                written=each in titled,
            )
            for each in sorted(sizes.keys() & own, key=lambda each: (-sizes[each], each))
        )
        messages = counts.themes.get(key, none).messages if key else sizes.get(own[0], 0)
        other = counts.other.get(key or 0, none).messages
        if (parts or messages) and only in (None, key):
            ref = theme_ref(key) if key else None
            found.append(
                Theme(id=ref, label=label, messages=messages, other=other, concepts=parts, **written.fields(title))
            )
    return largest_first(found)


def largest_first(found: Iterable[T]) -> list[T]:
    return sorted(found, key=lambda theme: (-theme.messages, theme.label, theme.id or ""))
