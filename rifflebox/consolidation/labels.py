"""Name a concept in its authors' own words. Pure.

Every word of a label that carries meaning was written by at least two voices whose messages passed screening,
so no single message can name a concept.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import NamedTuple, TypeVar

from rifflebox.consolidation.key_phrases import key_phrases_of
from rifflebox.consolidation.space import Space
from rifflebox.ledger.rows import Evidence, Name, Phrase, opposite_of
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.learned import titles
from rifflebox.text.learned.judgement import Judgement
from rifflebox.text.lexicon import COURTESY, FUNCTION_WORDS, NEGATIONS, VAGUE
from rifflebox.text.spelling import Spelling
from rifflebox.text.vectors import Vectors, unit
from rifflebox.text.words import foreign_stop_words, plain, term, terms, tokens, whole_words

_KEY_PHRASES = 8
# Each test of a wording costs more than the last, so it is put only to the best so far: the most typical spans are cut
# into wordings, those are scored by how the voices write, and the best of them by the learned models.
_CONTENDERS, _JUDGED, _SHORTLISTED, _ALIASES = 80, 30, 12, 3
_USUAL_COUNTS_LESS = 2
_LONGEST_LABEL = 72
_COMMON = 0.25
# A label stops at anything but a space or a sign inside a name: markup and links cannot be part of one.
_JOINT = re.compile(r" ?|[-/]|\" | \"")
# Ending a label at a comma costs little; ending it in mid-sentence seldom reads well.
_AT_PUNCTUATION, _MID_SENTENCE = 0.05, 0.3
_WEIGHT_OF_WORDING = 0.18
# Few long wordings read as a title, and some claims need one.
_UNLIKELY = 0.03

Token = tuple[tuple[int, int], str]
T = TypeVar("T", bound=Hashable)


class Shortlist(NamedTuple):
    """What a concept could be called."""

    scores: dict[Phrase, float]
    """The best first."""
    key_phrases: tuple[Phrase, ...]
    centre: Vectors

    def name(self, taken: Callable[[Iterable[str]], set[str]] = lambda _: set()) -> Name:
        """`taken` picks out other concepts' labels."""
        choices = (*self.scores, *self.key_phrases)
        others = taken(phrase.text for phrase in choices)
        label = next((each for each in choices if each.text.lower() not in others), choices[0])
        aliases = {terms(label.text): label}
        for phrase in self.scores:
            aliases.setdefault(terms(phrase.text), phrase)
        return Name(label, self.key_phrases, tuple(aliases.values())[1 : 1 + _ALIASES])


def term_shares(evidence: Sequence[Evidence]) -> dict[str, float]:
    return _shares(evidence, terms)


def shortlist(
    evidence: Sequence[Evidence], kind: Kind, space: Space, salience: Mapping[str, float] | None = None
) -> Shortlist | None:
    """None when no two voices that may be quoted share a term. `salience` weighs terms, in place of their shares.

    It needs no embedding model, so an erasure never waits for one.
    """
    if not (evidence := in_one_language([[it for it in evidence if it.stance != opposite_of(kind)], evidence], space)):
        return None
    quotable, shares = [each for each in evidence if each.quotable], term_shares(evidence)
    vectors = space.place_spans(quotable)
    centre = unit(vectors.sum(axis=0))
    standing = (vectors @ centre + [0.1 * each.main for each in quotable]).tolist()
    weights = {
        stem: share * max(0.1, 1 - _USUAL_COUNTS_LESS * space.usualness(stem) / share) for stem, share in shares.items()
    }
    weights = {stem: weight for stem, weight in (salience or {}).items() if stem in shares} or weights
    key_terms = sorted(weights, key=lambda stem: (-weights[stem], stem))[:_KEY_PHRASES]
    # Squared, since a term that nearly all use is worth more than several that some do.
    whole = sum(weights[stem] ** 2 for stem in key_terms)
    worth = {stem: weights[stem] ** 2 / whole for stem in key_terms}
    usage = _Usage(worth, shares, _shares(evidence, whole_words), _shares(evidence, _word_pairs))

    ranked = sorted(zip(standing, quotable, strict=True), key=lambda pair: (-pair[0], pair[1].key))
    # A wish that most put as a complaint is titled as one, or a piece of the complaint could pass for the wish.
    usual = Counter(each.kind for each in evidence).most_common(1)[0][0] if kind == Kind.REQUEST else kind
    wordings = list(islice(_best_wordings(ranked, usage), _JUDGED))
    readings = Judgement.each([text for _, text, _ in wordings], [None] * len(wordings), [None] * len(wordings))
    judged = [
        (score + _readability(text, reading, usual, span), text, span.key.event_id)
        for (score, text, span), reading in zip(wordings, readings, strict=True)
    ]
    best = sorted(judged, key=lambda each: -each[0])[:_SHORTLISTED]
    spelling = Spelling.of(quotable_by_voice(quotable))
    scores = {Phrase(spelling.of_title(text), event_id): score for score, text, event_id in best}
    return Shortlist(scores, key_phrases_of(key_terms, quotable, shares), centre)


def quotable_by_voice(spans: Iterable[Evidence]) -> Iterable[str]:
    """One text of each, so that nobody has two votes."""
    return {each.voice: each.text for each in spans if each.quotable}.values()


def in_one_language(choices: Sequence[Sequence[Evidence]], space: Space) -> Sequence[Evidence]:
    """The first choice's spans in the scope's main language, or else in another; failing those, each whole choice.

    Empty if no two voices share a term in any.
    """
    uses = Counter(each.language for each in choices[0])
    languages = sorted(uses, key=lambda code: (code != space.language, -uses[code]))
    by_language = ([each for each in choices[0] if each.language == code] for code in languages)
    return next(filter(term_shares, chain(by_language, choices)), ())


@dataclass(frozen=True)
class _Usage:
    """How a concept's voices write."""

    key_terms: Mapping[str, float]
    """Each one's share of their worth."""
    terms: Mapping[str, float]
    words: Mapping[str, float]
    pairs: Mapping[tuple[str, str], float]

    def allows(self, word: str) -> bool:
        is_grammar = word in FUNCTION_WORDS or word in VAGUE or word in foreign_stop_words()
        return is_grammar or word in self.words or term(word) in self.terms

    def fitness(self, text: str) -> float:
        """A good label has the terms that most use, in their usual order, with little else."""
        found, stems, pairs = whole_words(text), terms(text), _word_pairs(text)
        covered = sum(worth for stem, worth in self.key_terms.items() if stem in stems)
        idiomatic = sum(min(self.pairs.get(pair, 0), 0.3) for pair in pairs) / max(len(pairs), 2)
        unusual = sum(pair not in self.pairs for pair in pairs)
        particular = sum(max(0.0, _COMMON - self.terms.get(stem, 0)) for stem in sorted(stems))
        padding = sum(max(0.0, _COMMON - self.words.get(word, 0)) for word in found if term(word) not in stems)
        length = 0.2 * max(0, 3 - len(set(found))) + 0.4 * padding
        blemishes = 0.06 * unusual + 0.6 * particular + length + 0.1 * text.isupper()
        return covered + 0.5 * idiomatic - blemishes


def _best_wordings(ranked: Iterable[tuple[float, Evidence]], usage: _Usage) -> Iterable[tuple[float, str, Evidence]]:
    """From spans that are ranked by how typical they are. The best is first, and no two have the same words."""
    tried, scored = set[str](), list[tuple[float, str, Evidence]]()
    for typicality, span in ranked:
        if scored and len(tried) >= _CONTENDERS:
            break
        if span.text.lower() not in tried:
            tried.add(span.text.lower())
            for text, cost in _wordings(span.text, usage.allows):
                scored.append((typicality - cost + usage.fitness(text), text, span))
    distinct: dict[tuple[str, ...], tuple[float, str, Evidence]] = {}
    for each in sorted(scored, key=lambda each: -each[0]):
        distinct.setdefault(whole_words(each[1]), each)
    return distinct.values()


def _readability(text: str, judged: Judgement, kind: Kind, span: Evidence) -> float:
    """Whether it reads as a title, and of that kind.

    It must be of its span's kind too, since a cut can turn "I have to pay twice" into "Pay twice".
    """
    of_a_kind = 0.5 * judged.chance_of(kind) + 0.3 * judged.chance_of(span.kind)
    if span.language != "en":
        return of_a_kind
    reads = titles.chances(text)
    return of_a_kind + _WEIGHT_OF_WORDING * math.log(reads.whole * (reads.statement + _UNLIKELY))


def _shares(evidence: Sequence[Evidence], parts: Callable[[str], Iterable[T]]) -> dict[T, float]:
    """For each part that several quotable voices use, the share of them that do."""
    said: dict[str, set[T]] = defaultdict(set)
    for each in evidence:
        if each.quotable:
            said[each.voice].update(parts(each.text))
    users = Counter(chain.from_iterable(said.values()))
    return {part: count / len(said) for part, count in users.items() if count >= 2}


@lru_cache(maxsize=20_000)
def _word_pairs(text: str) -> tuple[tuple[str, str], ...]:
    return tuple(pairwise(term(word) or word for word in whole_words(text)))


def _wordings(text: str, allows: Callable[[str], bool]) -> Iterator[tuple[str, float]]:
    """The runs of allowed words in a span, each with the cost of having been cut out of it."""
    parts = clauses(text)
    for clause in parts:
        runs: list[list[Token]] = [[]]
        for token in clause:
            if token[1] and allows(token[1]):
                runs[-1].append(token)
            else:
                runs.append([])
        for at, run in enumerate(runs):
            while run and (run[-1][1] in COURTESY or (at < len(runs) - 1 and term(run[-1][1]) is None)):
                run.pop()
            # It may start at any of the small words before its first term, but never after a "not".
            for skipped, ((start, _), word) in enumerate(run):
                wording = text[start : run[-1][0][1]].replace('"', "")
                if word not in COURTESY and terms(wording) and len(wording) <= _LONGEST_LABEL:
                    cuts = (at > 0) + (at < len(runs) - 1)
                    yield wording, _AT_PUNCTUATION * (len(parts) > 1 or skipped > 0) + _MID_SENTENCE * cuts
                if word in NEGATIONS or not (word in FUNCTION_WORDS or word in COURTESY):
                    break


def clauses(text: str) -> list[list[Token]]:
    """A token that is no word has an empty one, so that no label holds it."""
    found: list[list[Token]] = []
    for start, stop, is_a_word in tokens(text):
        if not found or not _JOINT.fullmatch(text, found[-1][-1][0][1], start):
            found.append([])
        found[-1].append(((start, stop), plain(text[start:stop]) if is_a_word else ""))
    return found
