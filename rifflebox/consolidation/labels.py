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
from itertools import chain, pairwise
from typing import TypeVar

from rifflebox.consolidation.space import Space
from rifflebox.ledger.rows import Evidence, Name, Phrase, opposite_of
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.learned import titles
from rifflebox.text.learned.judgement import Judgement
from rifflebox.text.lexicon import COURTESY, FUNCTION_WORDS, NEGATIONS, VAGUE
from rifflebox.text.vectors import Vectors, unit
from rifflebox.text.words import UNSPACED, foreign_stop_words, plain, term, terms, tokens, whole_words

_KEY_PHRASES = 8
_CONTENDERS, _RUNNERS_UP, _CHECKED, _ALIASES = 70, 15, 12, 3
_USUAL_COUNTS_LESS = 2
_LONGEST_LABEL = 72
_COMMON = 0.25
# A label stops at anything but a space or a sign inside a name: markup and links cannot be part of one.
_JOINT = re.compile(r" ?|[-/]|\" | \"")
# Ending a label at a comma costs little; ending it in mid-sentence seldom reads well.
_AT_PUNCTUATION, _MID_SENTENCE = 0.05, 0.3
# How much it counts that a title, read alone, means what the messages mean.
_WEIGHT_OF_TRUTH = 3

Token = tuple[tuple[int, int], str]
Encode = Callable[[Sequence[str]], Vectors]
T = TypeVar("T", bound=Hashable)


def term_shares(evidence: Sequence[Evidence]) -> dict[str, float]:
    return _shares(evidence, terms)


def name(
    evidence: Sequence[Evidence],
    kind: Kind,
    space: Space,
    taken: Callable[[Iterable[str]], set[str]],
    *,
    salience: Mapping[str, float] | None = None,
    encode: Encode | None = None,
) -> Name | None:
    """None when no two voices that may be quoted share a term.

    `taken` picks out other concepts' labels. `salience` weighs terms, in place of their shares. With `encode`, the best
    wordings are checked against the messages. Without it no model is needed, so an erasure never waits for one.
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
    key_terms = {
        stem: weights[stem] for stem in sorted(weights, key=lambda stem: (-weights[stem], stem))[:_KEY_PHRASES]
    }
    usage = _Usage(kind, key_terms, shares, _shares(evidence, whole_words), _shares(evidence, _word_pairs))

    scores: dict[Phrase, float] = {}
    tried: set[str] = set()
    for typicality, span in sorted(zip(standing, quotable, strict=True), key=lambda pair: (-pair[0], pair[1].key)):
        if span.text.lower() in tried or (scores and len(tried) >= _CONTENDERS):
            continue
        tried.add(span.text.lower())
        for text, cost in _wordings(span.text, usage.allows):
            fitness = usage.fitness(text, is_english=span.language == "en")
            scores[Phrase(tidy(text), span.key.event_id)] = typicality - cost + fitness
    wordings: dict[tuple[str, ...], Phrase] = {}
    for phrase in sorted(scores, key=lambda phrase: -scores[phrase]):
        wordings.setdefault(whole_words(phrase.text), phrase)
    best = list(wordings.values())[: _CHECKED if encode else _RUNNERS_UP]
    if encode and best:
        truth = dict(zip(best, (space.place(encode([each.text for each in best])) @ centre).tolist(), strict=True))
        best.sort(key=lambda phrase: -scores[phrase] - _WEIGHT_OF_TRUTH * truth[phrase])
    key_phrases = key_phrases_of(list(key_terms), quotable, shares)
    others = taken(phrase.text for phrase in (*best, *key_phrases))
    label = next((it for it in (*best, *key_phrases) if it.text.lower() not in others), (*best, *key_phrases)[0])
    aliases = {terms(phrase.text): phrase for phrase in reversed(best) if terms(phrase.text) != terms(label.text)}
    return Name(label, key_phrases, tuple(phrase for phrase in best if phrase in aliases.values())[:_ALIASES])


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

    kind: Kind
    key_terms: Mapping[str, float]
    terms: Mapping[str, float]
    words: Mapping[str, float]
    pairs: Mapping[tuple[str, str], float]

    def allows(self, word: str) -> bool:
        is_grammar = word in FUNCTION_WORDS or word in VAGUE or word in foreign_stop_words()
        return is_grammar or word in self.words or term(word) in self.terms

    def fitness(self, text: str, *, is_english: bool) -> float:
        """A good label has the terms that most use, in their usual order, with little else, and is of their kind."""
        found, stems, pairs = whole_words(text), terms(text), _word_pairs(text)
        covered = sum(weight for stem, weight in self.key_terms.items() if stem in stems) / sum(self.key_terms.values())
        idiomatic = sum(min(self.pairs.get(pair, 0), 0.3) for pair in pairs) / max(len(pairs), 2)
        unusual = sum(pair not in self.pairs for pair in pairs)
        particular = sum(max(0.0, _COMMON - self.terms.get(stem, 0)) for stem in stems)
        padding = sum(max(0.0, _COMMON - self.words.get(word, 0)) for word in found if term(word) not in stems)
        length = 0.2 * max(0, 3 - len(found)) + 0.02 * len(found) + 0.4 * padding
        blemishes = 0.06 * unusual + 0.6 * particular + length + 0.1 * text.isupper()
        reads = titles.chances(" ".join(found))
        reads_well = (0.5 * reads.whole + 0.6 * math.sqrt(reads.statement)) * is_english
        return 0.8 * covered + 0.5 * idiomatic + 0.4 * Judgement.of(text).chance_of(self.kind) + reads_well - blemishes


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


def tidy(text: str) -> str:
    text = text.lower() if text.isupper() and len(text) > 5 else text
    return text[0].upper() + text[1:] if text.split()[0].islower() else text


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
