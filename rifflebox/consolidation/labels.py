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
from itertools import chain, dropwhile, pairwise, takewhile
from operator import itemgetter
from typing import TypeVar

from rifflebox.consolidation.space import Space
from rifflebox.ledger.rows import Evidence, Name, Phrase, opposite_of
from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.learned.judgement import Judgement
from rifflebox.text.lexicon import ABUSE, COURTESY, FUNCTION_WORDS, NEGATIONS, PRAISE, VAGUE
from rifflebox.text.vectors import unit
from rifflebox.text.words import UNSPACED, foreign_stop_words, plain, term, terms, tokens, whole_words

_KEY_PHRASES = 8
_CONTENDERS, _RUNNERS_UP, _ALIASES = 70, 15, 3
_TYPICAL, _USUAL_COUNTS_LESS = 1.0, 2
_LONGEST_LABEL, _LONGEST_MATTER = 72, 4
_COMMON = 0.25
_SIDES = (Stance.FOR, Stance.AGAINST)
_OPENERS = COURTESY | {"and", "but", "also", "so", "plus", "however", "then", "now", "or", "because", "just", "even"}
_LEANING = {"it", "its", "this", "that", "they", "them", "these", "those", "which", "there", "here", "he", "she"}
_DANGLING = {"is", "are", "was", "the", "a", "an", "my", "i", "of", "to", "for", "with", "at", "and", "or", "tho"}
_BAD_STARTS = (_DANGLING - {"the", "my", "a", "i"}) | {"if", "me", "when", "than", "as"}
_NOISE = _LEANING | COURTESY | ABUSE | PRAISE
# A label stops at anything but a space or a sign inside a name: markup and links cannot be part of one.
_JOINT = re.compile(r" ?|[-/]|\" | \"")
# Ending a label at a comma costs little; ending it in mid-sentence seldom reads well.
_AT_PUNCTUATION, _MID_SENTENCE = 0.1, 0.45

Token = tuple[tuple[int, int], str]
T = TypeVar("T", bound=Hashable)


def term_shares(evidence: Sequence[Evidence]) -> dict[str, float]:
    return _shares(evidence, terms)


def name(
    evidence: Sequence[Evidence],
    kind: Kind,
    space: Space,
    taken: Callable[[Iterable[str]], set[str]],
    *,
    is_contested: bool = False,
    salience: Mapping[str, float] | None = None,
) -> Name | None:
    """None when no two voices that may be quoted share a term.

    `taken` picks out other concepts' labels. `salience` weighs terms, in place of their shares.
    """
    agreeing = [each for each in evidence if is_contested or each.stance != opposite_of(kind)]
    for some in (*_by_language(agreeing, space.language), agreeing, evidence):
        if shares := term_shares(some):
            evidence = some
            break
    else:
        return None
    quotable = [each for each in evidence if each.quotable]
    vectors = space.place_spans(quotable)
    standing = (vectors @ unit(vectors.sum(axis=0)) + [0.1 * each.main for each in quotable]).tolist()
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
            scores[Phrase(_tidy(text), span.key.event_id)] = _TYPICAL * typicality - cost + usage.fitness(text)
    key_phrases = key_phrases_of(list(key_terms), quotable, shares)
    ranked = [*sorted(scores, key=lambda phrase: -scores[phrase])[:_RUNNERS_UP], *key_phrases]
    if is_contested:
        ranked = [*_disputed(ranked, evidence), *ranked]
    others = taken(phrase.text for phrase in ranked)
    label = next((phrase for phrase in ranked if phrase.text.lower() not in others), ranked[0])
    wordings = {terms(phrase.text): phrase for phrase in reversed(ranked) if phrase in scores}
    aliases = [
        phrase
        for phrase in ranked
        if wordings.get(terms(phrase.text)) is phrase and terms(phrase.text) != terms(label.text)
    ]
    return Name(label, key_phrases, tuple(aliases[:_ALIASES]))


def _by_language(evidence: Sequence[Evidence], main: str | None) -> Iterator[Sequence[Evidence]]:
    """Those in the scope's main language, and then those in each other, the commonest first."""
    uses = Counter(each.language for each in evidence)
    for language in sorted(uses, key=lambda code: (code != main, -uses[code])):
        yield [each for each in evidence if each.language == language]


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

    def fitness(self, text: str) -> float:
        """A good label has the terms that most use, in their usual order, with little else, and is of their kind."""
        found, stems, pairs = whole_words(text), terms(text), _word_pairs(text)
        covered = sum(weight for stem, weight in self.key_terms.items() if stem in stems) / sum(self.key_terms.values())
        idiomatic = sum(min(self.pairs.get(pair, 0), 0.3) for pair in pairs) / max(len(pairs), 2)
        unusual = sum(pair not in self.pairs for pair in pairs)
        particular = sum(max(0.0, _COMMON - self.terms.get(stem, 0)) for stem in stems)
        noise = sum((word in _NOISE or word.isdigit()) and self.words.get(word, 0) < _COMMON for word in found)
        noise += 2 * (len(found) - len(set(found)) - (len(found) > 6) > 0) + 4 * (found[-1] in _DANGLING)
        noise += 2 * (found[0] in _BAD_STARTS) + (found[0] in ("i", "we", "my"))
        noise += 4 * any(word == following for word, following in pairwise(found))
        length = 0.15 * max(0, 3 - len(found)) + 0.025 * max(0, len(found) - 6)
        blemishes = 0.08 * unusual + 0.6 * particular + 0.08 * noise + length + 0.1 * text.isupper()
        return 0.8 * covered + 0.8 * idiomatic + 0.4 * (Judgement.of(text).kind == self.kind) - blemishes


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
    clauses = _clauses(text)
    for clause in clauses:
        runs: list[list[Token]] = [[]]
        for token in clause:
            if token[1] and allows(token[1]):
                runs[-1].append(token)
            else:
                runs.append([])
        for at, run in enumerate(runs):
            cut_before, cut_after = at > 0, at < len(runs) - 1
            while run and (run[0][1] in _OPENERS or (cut_before and run[0][1] in FUNCTION_WORDS - NEGATIONS)):
                run.pop(0)
            while run and (run[-1][1] in COURTESY or (cut_after and term(run[-1][1]) is None)):
                cut_after |= run.pop()[1] not in ("please", "pls", "plz")
            if any(term(word) for _, word in run):
                wording = text[run[0][0][0] : run[-1][0][1]].replace('"', "")
                if len(wording) <= _LONGEST_LABEL:
                    yield wording, _AT_PUNCTUATION * (len(clauses) > 1) + _MID_SENTENCE * (cut_before + cut_after)


def _clauses(text: str) -> list[list[Token]]:
    """A token that is no word has an empty one, so that no label holds it."""
    clauses: list[list[Token]] = []
    for start, stop, is_a_word in tokens(text):
        if not clauses or not _JOINT.fullmatch(text, clauses[-1][-1][0][1], start):
            clauses.append([])
        clauses[-1].append(((start, stop), plain(text[start:stop]) if is_a_word else ""))
    return clauses


def _disputed(ranked: Sequence[Phrase], evidence: Sequence[Evidence]) -> Iterator[Phrase]:
    """What each wording is about: its first run of the terms that both sides use, which so take neither side."""
    in_favour, against = (term_shares([it for it in evidence if it.stance == each]) for each in _SIDES)
    both = {stem: min(share, against.get(stem, 0)) for stem, share in in_favour.items()}
    common = {stem for stem, share in both.items() if share > max(both.values()) / 2}
    for phrase in ranked:
        marked = [
            (*token[:2], term(plain(phrase.text[token[0] : token[1]])) in common) for token in tokens(phrase.text)
        ]
        if run := list(takewhile(itemgetter(2), dropwhile(lambda each: not each[2], marked)))[:_LONGEST_MATTER]:
            matter = phrase.text[run[0][0] : run[-1][1]]
            matter = matter[0].lower() + matter[1:] if not run[0][0] and matter[1:].islower() else matter
            yield phrase._replace(text=f"Mixed views on {matter}" if evidence[0].language == "en" else _tidy(matter))


def _tidy(text: str) -> str:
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


_DEFINING, _QUESTIONS = 0.4, 0.2


def profile(spans: Sequence[Evidence]) -> dict[str, float]:
    """Empty for spans with no defining term, and for questions, which turn on their small words."""
    shares = term_shares(spans)
    questions = sum(span.kind == Kind.QUESTION or span.text.endswith("?") for span in spans)
    if max(shares.values(), default=0) < _DEFINING or questions > _QUESTIONS * len(spans):
        return {}
    length = math.hypot(*shares.values())
    return {stem: share / length for stem, share in shares.items()}


def overlap(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    return sum(weight * other.get(stem, 0) for stem, weight in one.items())
