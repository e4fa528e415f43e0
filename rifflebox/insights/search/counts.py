"""The one concept or theme that a question means, and its count as every list gives it."""

import shlex
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from rifflebox.insights.themes import Heading, headings
from rifflebox.ledger.queries import reads, selection
from rifflebox.ledger.rows import ConceptRow
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.answers import Counted
from rifflebox.schemas.base import commit_ref, concept_ref, theme_ref
from rifflebox.schemas.selection import Selection
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.embed import Encoder
from rifflebox.text.questions import subject_terms

# Scores this close do not tell concepts apart, and the larger is then the likelier to be meant.
_AS_GOOD = 0.08
_SAME_SUBJECT = 0.8


class Meant(NamedTuple):
    id: str
    label: str
    is_a_theme: bool
    concepts: list[int]
    """The concept, or those of the theme that are of the kind asked for, the largest first."""


class Subjects:
    def __init__(self, tx: Transaction, encoder: Encoder, concepts: Mapping[int, ConceptRow]) -> None:
        self._tx, self._encoder, self._concepts = tx, encoder, concepts

    def meant(self, matter: str, subject: set[str], kind: Kind | None, about: Mapping[int, float]) -> Meant | None:
        """`about` has the scores of the concepts that answer the question."""
        key = self._likeliest(kind, about)
        if theme := self._theme_named(matter, subject, key):
            own = self._largest_first([each for each in theme.concepts if each in self._concepts])
            own = [each for each in own if self._concepts[each].kind == kind] or own
            sizes = [self._concepts[each].messages for each in own]
            # "Who asks for DMs?" names a theme, but means the request that most of that theme's requests make.
            if own and self._concepts[own[0]].kind == kind and 2 * sizes[0] > sum(sizes) and own[0] in about:
                key = own[0]
            elif theme.theme_id:
                return Meant(theme_ref(theme.theme_id), theme.label, True, own)
        return Meant(concept_ref(key), self._labels[key], False, [key]) if key else None

    def _likeliest(self, kind: Kind | None, about: Mapping[int, float]) -> int | None:
        """Being of the kind that is asked for makes up for a slightly lower score, and so does being a
        concept that a person defined.
        """
        scores = {key: score + _AS_GOOD * (self._concepts[key].kind == kind) for key, score in about.items()}
        scores |= {key: score + 2 * _AS_GOOD for key, score in scores.items() if self._concepts[key].seed is not None}
        best = max(scores.values(), default=0)
        return next(iter(self._largest_first([key for key in scores if scores[key] > best - _AS_GOOD])), None)

    def _theme_named(self, matter: str, subject: set[str], likeliest: int | None) -> Heading | None:
        """The one whose title is all that the question says, in the same words or in others."""
        named = [each for each in self._themes if subject and subject_terms(each.label) == subject]
        own = next((each for each in self._themes if likeliest in each.concepts), None)
        if named:
            return own if own in named else max(named, key=lambda each: len(each.concepts))
        if not (own and likeliest) or subject > subject_terms(own.label):
            return None
        asked, title, label = self._encoder.encode([matter, own.label, self._labels[likeliest]])
        return own if asked @ title >= max(_SAME_SUBJECT, asked @ label) else None

    def _largest_first(self, keys: list[int]) -> list[int]:
        return sorted(keys, key=lambda key: (-self._concepts[key].messages, key))

    @cached_property
    def _labels(self) -> dict[int, str]:
        return reads.labels(self._tx)

    @cached_property
    def _themes(self) -> list[Heading]:
        sizes = {key: each.messages for key, each in self._concepts.items()}
        return [each for each in headings(self._tx, sizes, self._labels) if each.theme_id]


def count_of(tx: Transaction, within: Selection, meant: Meant | None = None) -> dict[str, Any]:
    """An answer's `matching` and `counted`."""
    if meant:
        within = within.but(theme=meant.id) if meant.is_a_theme else within.but(concepts=(meant.id,))
    options = within.as_options()
    if tx.valid_at:
        options.append(("valid-at", tx.valid_at.isoformat().replace("+00:00", "Z")))
    if tx.horizon is not None:
        options.append(("known-at", commit_ref(tx.horizon)))
    parts = (part for name, value in options for part in (f"--{name}", value.removesuffix("T00:00:00Z")))
    names = {"id": meant.id, "label": meant.label} if meant else {}
    counted = Counted(selection=within, command=shlex.join(["rifflebox", "messages", *parts]), **names)
    return {"matching": selection.count(tx, within), "counted": counted}


def count_of_words(tx: Transaction, within: Selection, phrase: str) -> dict[str, Any]:
    """For a matter that has no concept. That nobody uses these very words says nothing, and is left out."""
    found = count_of(tx, with_words(within, phrase))
    return found if found["matching"] else {}


def with_words(within: Selection, phrase: str) -> Selection:
    return within.but(words=phrase.replace(" OR ", " or "))
