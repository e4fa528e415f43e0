"""An incident's title, in the terms that most set its messages apart from those before it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from rifflebox.consolidation.labels import shortlist, term_shares
from rifflebox.consolidation.space import Space
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Phrase
from rifflebox.ledger.transaction import Transaction
from rifflebox.text.words import terms

# More messages than these would change no title.
_NAMED_FROM, _COMPARED_WITH = 150, 400
# Names and gibberish resemble each other, but share no word.
_SHARING_A_TERM = 0.25
_TELLING_TERMS, _AS_TELLING = 3, 0.5
_KEY_WORDS, _A_KEY_WORD = 7, 0.1


def title_of(tx: Transaction, members: Sequence[int], before: Sequence[int]) -> list[Phrase] | None:
    """The title and then the key words, each term written by two voices. None if the messages share too little."""
    spans = evidence.of_events(tx, members[:: len(members) // _NAMED_FROM + 1])
    earlier, usual = (
        evidence.of_events(tx, before[:: len(before) // _COMPARED_WITH + 1]),
        defaultdict[int, set[str]](set),
    )
    for span in earlier:
        usual[span.key.event_id] |= terms(span.text)
    uses = Counter(stem for stems in usual.values() for stem in stems)

    def surprise(stem: str, share: float) -> float:
        return share * math.log(share * (len(usual) + 1) / (uses[stem] + 1)) if share else 0

    own = [span for span in spans if span.main]
    whole, inside = term_shares(spans), term_shares(own)
    if max(whole.values(), default=0) < _SHARING_A_TERM:
        return None
    # What is only ever said beside the matter, such as what they have tried, is not the matter.
    weights = {stem: surprise(stem, min(share, 2 * inside.get(stem, 0))) for stem, share in whole.items()}
    ranked = sorted((stem for stem in weights if weights[stem] > 0), key=lambda stem: (-weights[stem], stem))
    telling = {stem for stem in ranked[:_TELLING_TERMS] if weights[stem] >= _AS_TELLING * weights[ranked[0]]}
    said = [span for span in spans if span.main or not telling.isdisjoint(terms(span.text))]
    space = Space.of(earlier)
    choices = shortlist(said, space.kind_of(own), Space(space.background), {stem: weights[stem] for stem in ranked})
    found = choices.name() if choices else None
    return found and [found.label, *[each for each in found.key_phrases if each.weight >= _A_KEY_WORD][:_KEY_WORDS]]
