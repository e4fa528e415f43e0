"""Name a concept in its authors' own words. Pure.

Every word of a label that carries meaning was written by at least two voices whose messages passed screening,
so no single message can name a concept.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from rifflebox.ledger.rows import Evidence, Name, Phrase
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text import tone
from rifflebox.text.lexicon import ABUSE, COURTESY, FUNCTION_WORDS, NEGATIONS, PRAISE, VAGUE
from rifflebox.text.vectors import unit, unpack
from rifflebox.text.words import NOT_WORDS, WORD, plain, term, terms, words

_KEY_PHRASES = 8
_CONTENDERS = 120
_LONGEST_LABEL = 72
_COMMON = 0.25
_OPENERS = COURTESY | {"and", "but", "also", "so", "plus", "however", "then", "now", "or", "because", "just", "even"}
_LEANING = {"it", "its", "this", "that", "they", "them", "these", "those", "which", "there", "here", "he", "she"}
_DANGLING = {"is", "are", "was", "the", "a", "an", "my", "i", "of", "to", "for", "with", "at", "and", "or", "tho"}
_NOISE = _LEANING | COURTESY | ABUSE | PRAISE
_TOKEN = re.compile(rf"{NOT_WORDS.pattern}|\w++(?:\.\w++)+|(?P<word>{WORD.pattern})", re.IGNORECASE)
# A label stops at anything but a space or a sign inside a name: markup and links cannot be part of one.
_JOINT = re.compile(r" ?|[-/]|\" | \"")
# Ending a label at a comma costs little; ending it in mid-sentence seldom reads well.
_AT_PUNCTUATION, _MID_SENTENCE = 0.1, 0.35

Token = tuple[re.Match[str], str]
T = TypeVar("T", bound=Hashable)


def term_shares(evidence: Sequence[Evidence]) -> dict[str, float]:
    return _shares(evidence, terms)


def name(evidence: Sequence[Evidence], kind: Kind) -> Name | None:
    """None when no two voices that may be quoted share a term."""
    if not (shares := term_shares(evidence)):
        return None
    quotable = [each for each in evidence if each.quotable]
    vectors = unpack([each.vector for each in quotable])
    standing = (vectors @ unit(vectors.sum(axis=0)) + [0.2 * each.leads for each in quotable]).tolist()
    key_terms = sorted(shares, key=lambda stem: (-shares[stem], stem))[:_KEY_PHRASES]
    usage = _Usage(kind, key_terms, shares, _shares(evidence, words), _shares(evidence, _word_pairs))

    best, best_score, tried = None, -1e9, set()
    for typicality, span in sorted(zip(standing, quotable, strict=True), key=lambda pair: (-pair[0], pair[1].key)):
        if span.text.lower() in tried or (best and len(tried) >= _CONTENDERS):
            continue
        tried.add(span.text.lower())
        for text, cost in _wordings(span.text, usage.allows):
            if (score := typicality - cost + usage.fitness(text)) > best_score:
                best, best_score = Phrase(_tidy(text), span.key.event_id), score
    key_phrases = _key_phrases(key_terms, quotable, shares)
    return Name(best or key_phrases[0], key_phrases)


@dataclass(frozen=True)
class _Usage:
    """How a concept's voices write."""

    kind: Kind
    key_terms: Sequence[str]
    terms: Mapping[str, float]
    words: Mapping[str, float]
    pairs: Mapping[tuple[str, str], float]

    def allows(self, word: str) -> bool:
        return word in FUNCTION_WORDS or word in VAGUE or word in self.words or term(word) in self.terms

    def fitness(self, text: str) -> float:
        """A good label has the terms that most use, in their usual order, with little else, and is of their kind."""
        found, stems, pairs = words(text), terms(text), _word_pairs(text)
        weights = [self.terms[stem] for stem in self.key_terms]
        covered = sum(self.terms[stem] for stem in self.key_terms if stem in stems) / sum(weights)
        idiomatic = sum(min(self.pairs.get(pair, 0), 0.3) for pair in pairs) / max(len(pairs), 2)
        unusual = sum(pair not in self.pairs for pair in pairs)
        particular = sum(max(0.0, _COMMON - self.terms.get(stem, 0)) for stem in stems)
        noise = sum((word in _NOISE or word.isdigit()) and self.words.get(word, 0) < _COMMON for word in found)
        noise += 2 * (len(found) - len(set(found)) - (len(found) > 6) > 0) + 4 * (found[-1] in _DANGLING)
        noise += 2 * (found[0] in _DANGLING - {"the", "my", "a", "i"})
        length = 0.1 * max(0, 3 - len(found)) + 0.025 * max(0, len(found) - 6)
        blemishes = 0.04 * unusual + 0.6 * particular + 0.08 * noise + length + 0.1 * text.isupper()
        return 0.8 * covered + 0.8 * idiomatic + 0.25 * (tone.kind(text) == self.kind) - blemishes


def _shares(evidence: Sequence[Evidence], parts: Callable[[str], Iterable[T]]) -> dict[T, float]:
    """For each part that several quotable voices use, the share of them that do."""
    said: dict[str, set[T]] = defaultdict(set)
    for each in evidence:
        if each.quotable:
            said[each.voice].update(parts(each.text))
    users = Counter(part for found in said.values() for part in found)
    return {part: count / len(said) for part, count in users.items() if count >= 2}


def _word_pairs(text: str) -> list[tuple[str, str]]:
    return list(pairwise(term(word) or word for word in words(text)))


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
                wording = text[run[0][0].start() : run[-1][0].end()].replace('"', "")
                if len(wording) <= _LONGEST_LABEL:
                    yield wording, _AT_PUNCTUATION * (len(clauses) > 1) + _MID_SENTENCE * (cut_before + cut_after)


def _clauses(text: str) -> list[list[Token]]:
    """A link, handle, redaction mark or dotted name is one token with no word, so that no label holds it."""
    clauses: list[list[Token]] = []
    for match in _TOKEN.finditer(text):
        if not clauses or not _JOINT.fullmatch(text, clauses[-1][-1][0].end(), match.start()):
            clauses.append([])
        clauses[-1].append((match, plain(match["word"] or "")))
    return clauses


def _tidy(text: str) -> str:
    text = text.lower() if text.isupper() and len(text) > 5 else text
    return text[0].upper() + text[1:] if text.split()[0].islower() else text


def _key_phrases(stems: Sequence[str], evidence: Sequence[Evidence], shares: Mapping[str, float]) -> tuple[Phrase, ...]:
    """Each term in its commonest spelling."""
    uses: dict[str | None, list[tuple[str, int]]] = defaultdict(list)
    for each in evidence:
        for word in words(each.text):
            uses[term(word)].append((word, each.key.event_id))
    forms = {stem: Counter(word for word, _ in uses[stem]).most_common(1)[0][0] for stem in stems}
    return tuple(Phrase(form, dict(uses[stem])[form], round(shares[stem], 3)) for stem, form in forms.items())
