"""Answer a question from beliefs, then concepts, then the messages that no concept covers."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import polars as pl

from rifflebox.consolidation.maintenance.decay import days_between
from rifflebox.detectors import owned
from rifflebox.insights.concepts import concepts_in
from rifflebox.insights.detect import disputes
from rifflebox.insights.search.beliefs import Believed
from rifflebox.insights.search.corpus import RELEVANT, Corpus, Query, best_first, best_of_each, least_score, near_enough
from rifflebox.insights.search.counts import Subjects, count_of, count_of_words, with_words
from rifflebox.insights.search.narrowing import Narrowed, narrowed
from rifflebox.insights.view import View, tagged
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import browse, evidence, reads, search, tallies
from rifflebox.ledger.queries.selection import count, resolved
from rifflebox.ledger.rows import Phrase
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.answers import Answer, FoundConcept, FoundMessage, Owner
from rifflebox.schemas.base import commit_ref, concept_ref, ref_number
from rifflebox.schemas.digest import Side
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Concept, Quote
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.schemas.vocabulary import Kind, Verdict
from rifflebox.text.clean import readable
from rifflebox.text.embed import Encoder
from rifflebox.text.questions import kind_asked_for, matter_of, subject_terms
from rifflebox.text.vectors import unit

# How far below the best concept another is still listed, and how far above it a message is far better.
_LISTED, _FAR_BETTER = 0.25, 0.12
_LEADING, _FEW, _A_SHARE = 20, 4, 0.25
# A concept's latest messages are read too, so that it has citations even if the indexes named none of its own.
_LATEST_OF_A_CONCEPT = 20
_CITATIONS, _FROM_ONE_CONCEPT = 3, 2


class Answerer:
    """It answers any number of questions while its transaction is open."""

    def __init__(self, ledger: Ledger, tx: Transaction, policy: Policy, encoder: Encoder) -> None:
        self._tx, self._policy = tx, policy
        self.corpus, self._believed = Corpus(ledger, tx, encoder), Believed(tx, encoder)
        self._concepts = evidence.live_concepts(tx)
        self._topics = {key: each for key, each in self._concepts.items() if each.spans and not each.boilerplate}
        self._subjects = Subjects(tx, encoder, self._topics)
        self._is_spoken_for = pl.col("event").is_in(list(self._believed.spoken_for))

    def answer(self, question: str, limit: int, among: Selection = EVERYTHING, *, with_messages: bool = True) -> Answer:
        """`limit` is for each of beliefs, concepts and messages."""
        known_at = None if self._tx.horizon is None else commit_ref(self._tx.horizon)
        empty = Answer(question=question, valid_at=self._tx.valid_at, known_at=known_at, clock=self.corpus.now)
        if fact := owned.asked_for(question, self._policy.owned_facts):
            given = self._policy.owned_facts.get(fact)
            return empty.model_copy(update={"owner": Owner(fact=fact, system=given.system if given else None)})
        asked = narrowed(self._tx, question, self.corpus.now)
        subject = {each for each in subject_terms(asked.question) if not self.corpus.is_usual(each)}
        kind = kind_asked_for(asked.question)
        asks_for_a_list = not subject and (kind or asked.selection != EVERYTHING)
        among = among.timeless if asked.selection.has_range else resolved(self._tx, among)
        own = {name: it for name, it in asked.selection if it} | {"segments": among.segments | asked.selection.segments}
        asked = asked._replace(selection=among.population.but(**own))
        if asks_for_a_list:
            found = self._leading(asked, kind, limit)
        else:
            found = self._searched(asked, subject, kind, limit, with_messages=with_messages)
        found |= self._by_id(question, found, limit) if with_messages else {}
        return empty.model_copy(update=found | {"selection": asked.selection, "not_applied": asked.not_applied})

    def _by_id(self, question: str, found: Mapping[str, Any], limit: int) -> dict[str, Any]:
        """An id can be a word too, such as 404, so other messages follow if any of them says it."""
        own = list(reads.events_among(self._tx, search.standing(self._tx, [question.strip().removeprefix("id:")])))
        quoted = {
            each.ref: FoundMessage(
                score=1,
                quote=Quote(event=each.id, ref=each.ref, text=readable(each.text), time=each.time),
                source=each.source,
                tier=each.tier,
                age_days=days_between(each.time, self.corpus.now),
            )
            for each in own
            if each.verdict == Verdict.PASS
        }
        others = found.get("messages", ()) if found.get("counted") or not own else ()
        messages = (*quoted.values(), *(each for each in others if each.quote.ref not in quoted))
        return {"with_id": tuple(each.ref for each in own), "messages": messages[:limit]}

    def _leading(self, asked: Narrowed, kind: Kind | None, limit: int) -> dict[str, Any]:
        """A question with no subject, such as "What broke in 67?", gets the selection's largest concepts."""
        within, sizes = asked.selection, {key: each.messages for key, each in self._concepts.items()}
        if within != EVERYTHING:
            sizes = {key: each["messages"] for key, each in browse.concept_counts(self._tx, within).items()}
        wanted = [key for key, it in self._topics.items() if sizes.get(key) and kind in (None, it.kind)]
        largest = sorted(wanted, key=lambda key: (-sizes[key], key))[:limit]
        found = tuple(self._typical(largest, within)) if largest else ()
        return {"concepts": found} | (count_of(self._tx, within) if within != EVERYTHING else {})

    def _typical(self, keys: list[int], within: Selection) -> Iterator[FoundConcept]:
        """With no question to answer, each is cited as a digest would cite it, and scored by its place."""
        view, records = self._read(keys, within)
        minorities, corrected = disputes.minorities(view), disputes.corrections(view)
        agreeing = view.placed.filter(~pl.col("opposite"), pl.col("correction").is_null(), ~self._is_spoken_for)
        quotes = view.quotes_by_concept(agreeing, _CITATIONS)
        for place, key in enumerate(keys, 1):
            yield FoundConcept(
                score=round(1 / place, 3),
                concept=records[key],
                citations=quotes.get(key, ()),
                minority=minorities.get(key),
                corrections=corrected.get(key),
            )

    def _read(self, keys: list[int], within: Selection) -> tuple[View, dict[int, Concept]]:
        """Their messages in the selection, and their records as `concepts` lists them for it."""
        view = View.load(self._tx, self._policy.digest, within.but(concepts=tuple(map(concept_ref, keys))))
        return view, {ref_number(each.id): each for each in concepts_in(self._tx, self._policy, within, keys)}

    def _searched(
        self, asked: Narrowed, subject: set[str], kind: Kind | None, limit: int, *, with_messages: bool
    ) -> dict[str, Any]:
        within, (query, spans) = asked.selection, self.corpus.search(asked.question, asked.selection)
        best = best_of_each(spans := tagged(spans, self._concepts))
        differing = dict(best.filter(self._is_spoken_for).select("event", "score").iter_rows())
        believed, scores = self._believed.scores(query, differing), self._concept_scores(query)
        matter = matter_of(asked.question)
        about = self._concepts_about(scores, best) or self._concepts_known_by(query, matter, scores)
        top = max([*best["score"].head(1), *believed.values(), *about.values()], default=0)
        # What is meant is settled over the whole scope, so that a period changes the count and not what is counted.
        meant = self._subjects.meant(matter, subject, kind, about)
        about = {key: scores.get(key, 0) for key in meant.concepts} | about if meant else about
        best = best_of_each(spans := self.corpus.only(spans, within))
        hits = best.filter(pl.col("score") >= (least_score(top) if with_messages else math.inf), ~self._is_spoken_for)
        covered = spans.filter(pl.col("concept").is_in(list(about)[:limit]))["event"]
        loose = hits.filter(~pl.col("event").is_in(covered.implode())).with_columns(qualifies=self._qualifies())
        qualified = loose.head(_CITATIONS).filter("qualifies").select("concept", "score")
        listed = dict(islice((about | dict(qualified.reverse().iter_rows())).items(), limit))
        is_among_the_first = pl.col("concept").is_null() | (pl.int_range(pl.len()).over("concept") < _FROM_ONE_CONCEPT)
        messages = tuple(islice(self.corpus.messages(loose.filter(~pl.col("qualifies"), is_among_the_first)), limit))
        total: dict[str, Any] = {}
        if meant:
            worded = count_of_words(self._tx, within, matter)
            total = count_of(self._tx, within, meant)
            total |= {"worded": worded["matching"], "worded_as": worded["counted"]} if worded else {}
        elif messages:
            total = count_of_words(self._tx, within, matter)
        return total | {
            "beliefs": tuple(islice(self._believed.found(query, believed, differing, near_enough(top)), limit)),
            "concepts": tuple(self._found(query, listed, spans, within)) if listed else (),
            "messages": messages,
        }

    def _concept_scores(self, query: Query) -> dict[int, float]:
        """A concept is scored as one text: its centre, and its usual words."""
        return {
            key: round(query.hybrid(unit(concept.mean), self._coverage(query, key)), 4)
            for key, concept in self._topics.items()
        }

    def _concepts_about(self, scores: Mapping[int, float], best: pl.DataFrame) -> dict[int, float]:
        """With each one's score, the best first."""
        enough = max(RELEVANT, max(scores.values(), default=0) - _LISTED)
        about = {key: scores[key] for key in sorted(scores, key=lambda key: -scores[key]) if scores[key] >= enough}
        # When far better messages lie elsewhere, a concept only shares a word with the question.
        leading = best.filter(pl.col("score") >= max(about.values(), default=0) + _FAR_BETTER).head(_LEADING)
        inside = leading.filter(pl.col("concept").is_in(list(about)))
        return about if len(leading) < _FEW or len(inside) >= _A_SHARE * len(leading) else {}

    def _concepts_known_by(self, query: Query, matter: str, scores: Mapping[int, float]) -> dict[int, float]:
        """A bare word, such as "cups", is far from the centre of whole sentences, even of those that use it.

        So the concepts that go by the question's words are meant too, if they hold most of the uses of those words.
        """
        phrases = {key: " ".join(each.text for each in self._key_phrases.get(key, ())) for key in self._topics}
        if not (
            named := [key for key, text in phrases.items() if query.terms_in(text) == query.weights.keys() != set()]
        ):
            return {}
        uses = with_words(EVERYTHING, matter)
        held = tallies.by_concept(self._tx, uses)
        if 2 * count(self._tx, uses.but(concepts=tuple(map(concept_ref, named)))) <= count(self._tx, uses):
            return {}
        return {key: scores[key] for key in sorted(held.keys() & {*named}, key=lambda key: (-held[key], key))}

    def _coverage(self, query: Query, key: int) -> float:
        """The share of the question's terms that a span of the concept usually has."""
        shares = defaultdict[str, float](float)
        for phrase in self._key_phrases.get(key, ()):
            for term in query.terms_in(phrase.text):
                shares[term] = max(shares[term], phrase.weight)
        return math.fsum(query.weights[term] * share for term, share in shares.items())

    def _qualifies(self) -> pl.Expr:
        """A message that corrects its concept, or takes the other side, is returned only with that concept."""
        differs = pl.col("opposite") | pl.col("correction").is_not_null()
        return (differs & pl.col("concept").is_in(list(self._concepts)) & ~pl.col("boilerplate")).fill_null(False)

    def _found(
        self, query: Query, scores: Mapping[int, float], spans: pl.DataFrame, within: Selection
    ) -> Iterator[FoundConcept]:
        """Those that the selection has, with its counts. `spans` must be its own."""
        tx, (view, records) = self._tx, self._read(list(scores), within)
        latest = set(view.members.sort("event").group_by("concept").tail(_LATEST_OF_A_CONCEPT)["event"])
        more = tagged(query.scored(search.spans_of(tx, latest - set(spans["event"]))), self._concepts)
        spans = best_first(pl.concat([spans, more])).filter(~self._is_spoken_for)
        minorities, corrected = disputes.minorities(view), disputes.corrections(view)
        for key, score in scores.items():
            if not records[key].messages:
                continue
            own, members = (each.filter(pl.col("concept") == key) for each in (spans, view.members))
            corrects = pl.col("correction").is_not_null() & (records[key].kind != Kind.PRAISE)
            minority, corrections = minorities.get(key), corrected.get(key)
            if (best := own.head(1)).filter(corrects).height:
                corrections = _led_by(corrections, self._quotes(best), members.filter("corrects"))
            elif best.filter("opposite").height:
                minority = _led_by(minority, self._quotes(best), members.filter("otherwise"))
            yield FoundConcept(
                score=round(score, 3),
                concept=records[key],
                citations=self._quotes(own.filter(~pl.col("opposite"), ~corrects)),
                minority=minority,
                corrections=corrections,
            )

    def _quotes(self, hits: pl.DataFrame) -> tuple[Quote, ...]:
        return tuple(each.quote for each in islice(self.corpus.messages(best_of_each(hits)), _CITATIONS))

    @cached_property
    def _key_phrases(self) -> dict[int, list[Phrase]]:
        return reads.phrases(self._tx, "key-phrase")


def _led_by(side: Side | None, quotes: tuple[Quote, ...], members: pl.DataFrame) -> Side | None:
    """With the message that best answers the question as its first quote. `members` are those on that side."""
    if not quotes or members.is_empty():
        return side
    others = [each for each in side.quotes if each.ref != quotes[0].ref] if side else []
    messages, voices = len(members), members["voice"].n_unique()
    return Side(messages=messages, voices=voices, quotes=(*quotes, *others)[:_CITATIONS])
