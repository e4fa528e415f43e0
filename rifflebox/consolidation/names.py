"""Naming concepts again as their evidence changes, so that no name rests on a message that has gone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rifflebox.consolidation.labels import Shortlist, shortlist, term_shares
from rifflebox.consolidation.recount import kept_spans
from rifflebox.consolidation.space import Space
from rifflebox.consolidation.themes.titles import Encode
from rifflebox.consolidation.truth import checked
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.rows import Change, ConceptRow, Evidence, Name, Phrase
from rifflebox.ledger.transaction import Transaction, chunks
from rifflebox.schemas.base import concept_ref
from rifflebox.schemas.vocabulary import Kind, State
from rifflebox.text.learned.judgement import Judgement
from rifflebox.text.words import terms

_NAMING_SAMPLE = 200
# A young concept is named again each time it doubles. After that, maintenance looks at its title.
_YOUNG = 32
_MOST_ALIASES = 8
_NAMED_TOGETHER = 100


class _Draft(NamedTuple):
    concept: ConceptRow
    label: Phrase | None
    spans: list[Evidence]
    kind: Kind
    shortlist: Shortlist | None


class Namer:
    """Puts the names into a change."""

    def __init__(self, tx: Transaction, space: Space, change: Change) -> None:
        self._tx, self._space, self._change = tx, space, change
        self.tainted = evidence.ever_held(tx, change.withdrawn)
        """Concepts that have had withdrawn evidence, so that a word of their names may rest on it."""
        self.labels: dict[int, Phrase | None] = {}
        """People's names, and titles that an undo brings back. None asks for one from the evidence."""
        self.aliases: dict[int, list[Phrase]] = defaultdict(list)
        self.checked: set[int] = set()
        """Concepts to name again."""
        self.encode: Encode | None = None
        """The model that checks the titles, if they are to be checked."""
        self.leaves_growth = False
        """Arranging is to follow, and will name the concepts that have only grown."""
        self.ending: set[int] = set()
        """Concepts that this change merges or archives, whose labels are free for others."""

    def renamed(
        self,
        concepts: Mapping[int, ConceptRow],
        olds: Mapping[int, ConceptRow],
        gained: Mapping[int, list[Evidence]],
        lost: Mapping[int, list[Evidence]],
    ) -> dict[int, ConceptRow]:
        """Names those whose stored labels will no longer do, which may change their kinds or end them."""
        labels = {key: own[0] for key, own in reads.phrases(self._tx, "label", concepts).items()} | self.labels
        asked, due, named = {*self.labels, *self.checked, *self.tainted}, [], dict[int, ConceptRow]()
        for key, concept in concepts.items():
            label, old = labels.get(key), olds[key]
            has_grown = key in self.aliases or _size(concept) > _size(old)
            is_stale = _size(concept) < _size(old) or not old.is_live or _loses_its_message(label, lost[key])
            if concept.is_live and (key in asked or is_stale or (has_grown and not self.leaves_growth)):
                due.append(key)
            elif key in self.tainted:
                self._change.names[key] = Name(label) if label and not label.event_id else None
        for some in chunks(due, _NAMED_TOGETHER):
            drafts = [self._draft(concepts[key], labels.get(key), gained[key], lost[key]) for key in some]
            if self.encode:
                found = iter(
                    checked([(it.shortlist, it.spans) for it in drafts if it.shortlist], self._space, self.encode)
                )
                drafts = [each._replace(shortlist=each.shortlist and next(found)) for each in drafts]
            named |= {each.concept.id: self._named(each) for each in drafts}
        return named

    def tell_apart(self) -> None:
        """Where a label would be shared, the concept that comes to it last adds its id."""
        concepts = self._change.concepts
        names = {key: each for key, each in self._change.names.items() if each and concepts[key].is_live}
        owners = reads.owners_of_labels(self._tx, (each.label.text for each in names.values()))
        taken = {
            text for text, key in owners.items() if key not in names and (key not in concepts or concepts[key].is_live)
        }
        for key in sorted(names, key=lambda key: owners.get(names[key].label.text.lower()) != key):
            if (label := names[key].label).text.lower() in taken:
                label = label._replace(text=f"{label.text} ({concept_ref(key)})")
                self._change.names[key] = names[key]._replace(label=label)
            taken.add(label.text.lower())

    def to_be_named_again(self) -> set[int]:
        """The tainted that are live, and those that have ended but still go by a withdrawn message's words."""
        if not self.tainted:
            return set()
        roles = [reads.phrases(self._tx, role, self.tainted) for role in ("label", "key-phrase", "alias")]
        quoting = {
            key
            for role in roles
            for key, some in role.items()
            for each in some
            if each.event_id in self._change.withdrawn
        }
        return quoting | evidence.live_concepts(self._tx, self.tainted).keys()

    def _draft(self, concept: ConceptRow, label: Phrase | None, gained: list[Evidence], lost: list[Evidence]) -> _Draft:
        spans = sorted(kept_spans(self._tx, concept, lost, _NAMING_SAMPLE) + gained)
        kind = self._space.kind_of(spans) if spans else _kind_of_name(label, concept)
        found = shortlist(spans[-_NAMING_SAMPLE:], kind, self._space)
        if not found and len(spans) >= _NAMING_SAMPLE:
            found = shortlist(kept_spans(self._tx, concept, lost, None) + gained, kind, self._space)
        return _Draft(concept, label, spans, kind, found)

    def _named(self, draft: _Draft) -> ConceptRow:
        """One that no two voices can name any longer comes to an end, unless a person named it."""
        concept, label, spans, kind, choices = draft
        is_given = label is not None and label.event_id is None
        found = choices.name(partial(self._labels_of_others, concept.id)) if choices else None
        if label and is_given and (spans or concept.seed is not None):
            found = (found or Name(label))._replace(label=label)
        elif label and found and self._is_kept(concept, label, spans):
            found = found._replace(label=label)
        if not found:
            is_withdrawn = concept.id in self.tainted
            if is_withdrawn:
                self._change.names[concept.id] = Name(label) if label and is_given else None
            return replace(concept, state=State.RETRACTED if is_withdrawn else State.ARCHIVED)
        self._change.names[concept.id] = found._replace(aliases=self._all_aliases(concept.id, found, spans))
        return replace(concept, kind=kind)

    def _is_kept(self, concept: ConceptRow, label: Phrase, spans: Sequence[Evidence]) -> bool:
        """A title from a message stays under a pin, and returns with an undo if that counts here and is quotable."""
        if concept.id in self.labels:
            source = [label.event_id or 0]
            counts = any(each.concept_id == concept.id for each in evidence.placements_of(self._tx, source))
            is_quotable = any(each.quotable for each in evidence.of_events(self._tx, source))
            return counts and is_quotable and self._stands(label, spans)
        return concept.pinned and (concept.id not in self.tainted or self._stands(label, spans))

    def _stands(self, label: Phrase, spans: Sequence[Evidence]) -> bool:
        return label.event_id not in self._change.withdrawn and terms(label.text) <= term_shares(spans).keys()

    def _all_aliases(self, concept_id: int, found: Name, spans: Sequence[Evidence]) -> tuple[Phrase, ...]:
        """Names that people gave to what was merged into it are kept; others last while their message is a sample."""
        sampled = {None, *(span.key.event_id for span in spans)}
        earlier = reads.phrases(self._tx, "alias", [concept_id]).get(concept_id, [])
        given = [each for each in earlier if each.event_id is None]
        merged = [each for each in self.aliases.get(concept_id, ()) if each.event_id in sampled]
        distinct = {each.text.lower(): each for each in (*given, *merged, *found.aliases)}
        distinct.pop(found.label.text.lower(), None)
        return tuple(distinct.values())[:_MOST_ALIASES]

    def _labels_of_others(self, concept_id: int, labels: Iterable[str]) -> set[str]:
        owners = reads.owners_of_labels(self._tx, labels)
        owners = {text: key for text, key in owners.items() if key not in self._change.names and key not in self.ending}
        owners |= {each.label.text.lower(): key for key, each in self._change.names.items() if each}
        return {text for text, key in owners.items() if key != concept_id}


def _loses_its_message(label: Phrase | None, lost: Sequence[Evidence]) -> bool:
    return not label or any(span.key.event_id == label.event_id for span in lost)


def _kind_of_name(label: Phrase | None, concept: ConceptRow) -> Kind:
    return Judgement.of(label.text).kind if label else concept.kind


def _size(concept: ConceptRow) -> int:
    return min(concept.spans, _YOUNG).bit_length()
