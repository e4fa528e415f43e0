"""Whether one group of spans says in initials what another spells out. A product's own are unknown to the model."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rifflebox.ledger.rows import Evidence
from rifflebox.text.words import term, words

# The share of a group's spans that must use the initials, and the share of the other's that must spell them out.
_USUAL, _OFTEN = 0.35, 0.05
_LENGTHS = (2, 3)


class Initials(NamedTuple):
    short: frozenset[str]
    of_phrases: frozenset[str]

    @classmethod
    def of(cls, spans: Sequence[Evidence]) -> "Initials":
        short, phrases = Counter[str](), Counter[tuple[str | None, ...]]()
        for said in (words(span.text) for span in spans):
            short.update({bare for word in said if term(word) and len(bare := word.removesuffix("s")) in _LENGTHS})
            stems = list(map(term, said))
            phrases.update({tuple(stems[at : at + size]) for size in _LENGTHS for at in range(len(said) - size + 1)})
        usual = (each for each, count in phrases.items() if count >= max(2, _OFTEN * len(spans)) and all(each))
        return cls(
            frozenset(word for word, count in short.items() if count >= max(2, _USUAL * len(spans))),
            frozenset("".join(stem[0] for stem in each if stem) for each in usual),
        )

    def matches(self, other: "Initials") -> bool:
        return bool(self.short & other.of_phrases or other.short & self.of_phrases)
