"""The short phrases that most of a concept's voices use. Pure."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rifflebox.ledger.rows import Evidence, Phrase
from rifflebox.text.words import UNSPACED, term, terms, whole_words

_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
# A neighbouring term is part of the phrase when this share of the voices that use the phrase use it too.
_USUALLY = 0.5
_MOST_WORDS, _MOST_CHARACTERS = 3, 6

_Use = tuple[Evidence, int, int]


def key_phrases_of(
    stems: Sequence[str], evidence: Sequence[Evidence], shares: Mapping[str, float]
) -> tuple[Phrase, ...]:
    """ "dark" and "mode" give one phrase. So do the characters of a word in a script without spaces."""
    uses: dict[str | None, list[_Use]] = defaultdict(list)
    for each in evidence:
        for at, word in enumerate(whole_words(each.text)):
            uses[term(word)].append((each, at, at + 1))
    found, covered = [], set[str | None]()
    for stem in stems:
        if stem not in covered:
            spellings: dict[tuple[str, ...], list[_Use]] = defaultdict(list)
            for use in _grown(uses[stem]):
                spellings[whole_words(use[0].text)[use[1] : use[2]]].append(use)
            commonest = max(spellings, key=lambda each: _voices(spellings[each]))
            covered.update(map(term, commonest))
            text = ("" if _IS_UNSPACED.match(stem) else " ").join(commonest)
            found.append(Phrase(text, spellings[commonest][0][0].key.event_id, round(shares[stem], 3)))
    return tuple(found)


def _grown(uses: list[_Use]) -> list[_Use]:
    span, start, _ = uses[0]
    is_unspaced = bool(_IS_UNSPACED.match(whole_words(span.text)[start]))
    for _ in range((_MOST_CHARACTERS if is_unspaced else _MOST_WORDS) - 1):
        longer: dict[tuple[bool, str], list[_Use]] = defaultdict(list)
        for span, start, stop in uses:
            said = whole_words(span.text)
            for at in (stop, start - 1):
                stem = term(said[at]) if 0 <= at < len(said) else None
                if stem and stem in terms(span.text) and bool(_IS_UNSPACED.match(stem)) == is_unspaced:
                    longer[at == stop, stem].append((span, min(start, at), max(stop, at + 1)))
        best = max(longer.values(), key=_voices, default=[])
        if _voices(best) < max(2, _USUALLY * _voices(uses)):
            break
        uses = best
    return uses


def _voices(uses: Sequence[_Use]) -> int:
    return len({span.voice for span, _, _ in uses})
