"""Hybrid search: how well a text answers a question, by its vector and by its words.

The indexes only name candidates. Those are read from the ledger and scored here.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rifflebox.consolidation.index import spans as span_index
from rifflebox.consolidation.maintenance.decay import days_between
from rifflebox.consolidation.space import SAMPLE, Space
from rifflebox.insights.view import QUOTABLE, quote
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import browse, frames, search, selection
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.answers import FoundMessage
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.text.clean import readable
from rifflebox.text.embed import Encoder
from rifflebox.text.questions import matter_of
from rifflebox.text.vectors import Vectors, unit, unpack
from rifflebox.text.words import index_term, index_terms, term, words

# Nothing is relevant unless something reaches the first score. The rest must then be near enough to the best.
RELEVANT, _LEAST, _BELOW_THE_BEST = 0.47, 0.42, 0.3
# What having all the terms adds to a similarity, and what it scores alone: enough to be relevant, as a code must be.
_KEYWORDS, _ALL_KEYWORDS = 0.2, 0.55
# A few words are like many questions and answer few.
_SHORT, _FOR_BEING_SHORT = 50, 0.1
_BACKGROUND = 0.5  # removing all of it would lose questions about the product as a whole
# These bound a question's cost: the candidates by meaning and by words, and the messages looked up for each term.
_NEAREST, _BY_WORDS, _FOR_A_TERM, _MOST_TERMS = 600, 400, 1_000, 24
# A term in this share of the latest messages, such as the product's name, is no subject. A small scope has none.
_USUAL, _MESSAGES_FOR_USUAL_TERMS = 0.15, 200
_QUOTED_WHOLE, _READ_AT_ONCE = 280, 50


def near_enough(best: float) -> float:
    return max(_LEAST, best - _BELOW_THE_BEST)


def least_score(best: float) -> float:
    """Among many messages, one is always a little like the question. Beliefs are few, and need only be near enough."""
    return near_enough(best) if best >= RELEVANT else math.inf


@dataclass(frozen=True)
class Query:
    vector: Vectors
    weights: dict[str, float]
    """Its terms, the rarer the heavier. They sum to 1."""

    def terms_in(self, text: str) -> set[str]:
        return self.weights.keys() & index_terms(text)

    def coverage(self, terms: Collection[str]) -> float:
        return math.fsum(self.weights[each] for each in terms)

    def score(self, vector: Vectors, text: str) -> float:
        return self.hybrid(vector, self.coverage(self.terms_in(text)))

    def hybrid(self, vector: Vectors, covered: float) -> float:
        return max(float(vector @ self.vector) + _KEYWORDS * covered, _ALL_KEYWORDS * covered**2)

    def scored(self, spans: pl.DataFrame) -> pl.DataFrame:
        """With the share of the terms that each has `covered`, and its `score`. Give it all of a message's spans."""
        has, in_message = [self.terms_in(text) for text in spans["text"]], dict[int, set[str]]()
        for event, terms in zip(spans["event"], has, strict=True):
            in_message.setdefault(event, set()).update(terms)
        covered = np.array([self.coverage(terms) for terms in has])
        around = np.array([self.coverage(in_message[event]) for event in spans["event"]])
        similarity = np.zeros(len(spans))
        if packed := spans["vector"].drop_nulls().to_list():
            similarity[spans["vector"].is_not_null().to_numpy()] = unpack(packed) @ self.vector
        shortness = 1 - np.minimum(spans["length"].to_numpy(), _SHORT) / _SHORT
        hybrid = similarity + _KEYWORDS * (covered + around) / 2 - _FOR_BEING_SHORT * shortness
        score = np.maximum(hybrid, _ALL_KEYWORDS * covered**2).round(4)
        return best_first(spans.drop("text", "vector").with_columns(covered=covered, score=score))


class Corpus:
    """The spans of the messages that count. Those in a language that the model cannot read are found by their words."""

    def __init__(self, ledger: Ledger, tx: Transaction, encoder: Encoder) -> None:
        self._ledger, self.tx, self.encoder = ledger, tx, encoder
        self.now, self._latest = selection.now(tx), search.latest(tx, SAMPLE)

    def search(self, question: str, within: Selection = EVERYTHING) -> tuple[Query, pl.DataFrame]:
        """The scored spans of the messages that are nearest, or have most of its terms.

        The indexes know of no selection, so its latest messages are read too. `only` keeps its own.
        """
        matter = matter_of(question)
        terms = sorted({index_term(word) for word in words(matter) if term(word)} - {""})[:_MOST_TERMS]
        having = {each: search.latest_with(self.tx, [each], _FOR_A_TERM) for each in terms}
        rarity = {each: self._rarity(events) for each, events in having.items()}
        query = Query(self._vector(question, matter), {each: it / sum(rarity.values()) for each, it in rarity.items()})
        candidates = self._nearest(query.vector) | self._by_words(query, having)
        if within != EVERYTHING:
            candidates.update(search.latest(self.tx, _NEAREST, within))
        return query, query.scored(search.spans_of(self.tx, candidates))

    def only(self, spans: pl.DataFrame, within: Selection) -> pl.DataFrame:
        if within == EVERYTHING:
            return spans
        return spans.filter(pl.col("event").is_in(browse.selected_among(self.tx, within, set(spans["event"]))))

    def is_usual(self, term: str) -> bool:
        enough = math.ceil(_USUAL * (len(self._latest) + _MESSAGES_FOR_USUAL_TERMS))
        return len({*search.latest_with(self.tx, [term], enough)}.intersection(self._latest)) == enough

    def messages(self, hits: pl.DataFrame) -> Iterator[FoundMessage]:
        """Those that passed screening, in the order given, without repeats."""
        said: set[tuple[str, ...]] = set()
        for some in hits.filter(QUOTABLE).iter_slices(_READ_AT_ONCE):
            texts = frames.raw_texts(self.tx, some["event"])
            for row in some.to_dicts():
                text = _around(texts[row["event"]], row["start"], row["length"])
                if words(text) not in said:
                    said.add(words(text))
                    yield FoundMessage(
                        score=round(row["score"], 3),
                        quote=quote(row, text),
                        source=row["source"],
                        tier=row["tier"],
                        age_days=days_between(row["said"], self.now),
                    )

    def _rarity(self, having: list[int]) -> float:
        """Ids have no gaps, so they count messages. A common term is counted over its latest uses."""
        among = max(self._latest, default=0) - (min(having) if len(having) == _FOR_A_TERM else 0)
        return math.log(1 + (among + 1) / (len(having) + 1))

    def _by_words(self, query: Query, having: Mapping[str, list[int]]) -> set[int]:
        covered = Counter[int]()
        for each, events in having.items():
            covered.update(dict.fromkeys(events, round(1_000 * query.weights[each])))
        # An old message is not among the latest to use a common term, but may be among the few that have them all.
        covered.update(dict.fromkeys(search.latest_with(self.tx, having, _BY_WORDS) if having else (), 1_000))
        return set(sorted(covered, key=lambda event: (-covered[event], -event))[:_BY_WORDS])

    def _nearest(self, vector: Vectors) -> set[int]:
        """The index knows only the present, so a view of the past reads the vectors of then."""
        found = None if self.tx.is_past else span_index.nearest(self._ledger, self.tx.scope, vector, _NEAREST)
        if found is not None:
            return found
        best: list[tuple[float, int]] = []
        for page in search.every_vector(self.tx):
            similarity = (unpack([packed for _, packed in page]) @ vector).round(4).tolist()
            best = sorted([*best, *zip(similarity, (event for event, _ in page), strict=True)])[-_NEAREST:]
        return {event for _, event in best}

    def _vector(self, question: str, matter: str) -> Vectors:
        """What all of a scope's messages have in common, such as the product's name, counts for less."""
        vector, background = unit(self.encoder.encode([question, matter]).sum(axis=0)), self._background
        if not background.any():
            return vector
        return unit(vector - _BACKGROUND * float(vector @ unit(background)) * unit(background))

    @cached_property
    def _background(self) -> Vectors:
        return Space.around(unpack(search.spans_of(self.tx, self._latest)["vector"].drop_nulls().to_list())).background


def best_first(spans: pl.DataFrame) -> pl.DataFrame:
    return spans.sort("score", "event", "position", descending=[True, True, False])


def best_of_each(spans: pl.DataFrame) -> pl.DataFrame:
    """A message's first span among these."""
    return spans.unique("event", keep="first", maintain_order=True)


def _around(text: str, start: int, length: int) -> str:
    """A short message is quoted whole, since one sentence may take back another."""
    if len(text) <= _QUOTED_WHOLE:
        return readable(text)
    before, after = bool(text[:start].strip()), bool(text[start + length :].strip())
    return "… " * before + readable(text[start : start + length]) + " …" * after
