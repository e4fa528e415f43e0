"""Whether a written title or description rests on the messages together, and not on one of them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from rifflebox.consolidation.space import Space
from rifflebox.ledger import fulltext
from rifflebox.ledger.queries.selection import COUNTS
from rifflebox.ledger.rows import Evidence
from rifflebox.ledger.transaction import Transaction
from rifflebox.text.embed import Encoder
from rifflebox.text.vectors import unit
from rifflebox.text.words import index_terms, term, terms, whole_words

# A word that this many of the scope's messages use is no one's own.
_COMMON = 3
_LEAST_SIMILARITY = 0.2


def borrows(tx: Transaction, text: str, shown: Sequence[Evidence], allowed: int) -> bool:
    """It has a rare word that only one voice in the request used, or more than `allowed` of one voice's common ones."""
    sayers = defaultdict(set)
    for span in shown:
        for stem in terms(span.quote) | terms(span.text):
            sayers[stem].add(span.voice)
    lone = {own: word for word in whole_words(text) if (own := term(word)) and len(sayers[own]) == 1}
    if max(Counter(voice for stem in lone for voice in sayers[stem]).values(), default=0) > allowed:
        return True
    indexed = filter(None, map(index_terms, lone.values()))
    return any(len(fulltext.latest_with(tx, each, COUNTS, _COMMON)) < _COMMON for each in indexed)


def is_about(text: str, own: Sequence[Evidence], space: Space, encoder: Encoder) -> bool:
    """Its sample without the one span that it is most like. The encoder can check only an English title."""
    if space.language not in ("en", None):
        return True
    placed, title = space.place_spans(own), space.place(encoder.encode([text]))[0]
    return float(title @ unit(placed.sum(axis=0) - placed[(placed @ title).argmax()])) >= _LEAST_SIMILARITY
