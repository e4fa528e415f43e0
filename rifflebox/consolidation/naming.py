"""Name a concept in its authors' own words. Pure.

Every word of a label that carries meaning was written by at least two voices whose messages passed screening,
so no single message can name a concept.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rifflebox.ledger.rows import Evidence, Name, Phrase
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text import tone
from rifflebox.text.lexicon import ABUSE, COURTESY, FUNCTION_WORDS, NEGATIONS, PRAISE, VAGUE
from rifflebox.text.vectors import unit, unpack
from rifflebox.text.words import WORD, plain, term, terms, words

_KEY_PHRASES = 8
_CONTENDERS = 60
_LONGEST_LABEL = 72
_COMMON_TO = 1 / 3
_OPENERS = COURTESY | {"and", "but", "also", "so", "plus", "however", "then", "now", "or", "because", "just", "well"}
_LEANING = {"it", "its", "this", "that", "they", "them", "these", "those", "which", "there", "here", "he", "she"}
# A label stops at anything but a space, a hyphen or a sign inside a name: markup and links cannot be part of one.
_JOINT = re.compile(r" ?|[-/.:]|,? |\" | \"")


def can_be_named(evidence: Sequence[Evidence]) -> bool:
    """Whether a fair part of the voices use one same term: vectors alone also group spans that only sound alike."""
    return max(_shares(evidence).values(), default=0) >= _COMMON_TO


def name(evidence: Sequence[Evidence], kind: Kind) -> Name | None:
    """None when no two voices that may be quoted share a term."""
    shares = _shares(evidence)
    if not shares:
        return None
    quotable = [each for each in evidence if each.quotable]
    vectors = unpack([each.vector for each in quotable])
    typical = (vectors @ unit(vectors.sum(axis=0))).tolist()
    key_terms = sorted(shares, key=lambda stem: (-shares[stem], stem))[:_KEY_PHRASES]
    shared_words = _used_by_several(quotable)

    best, best_score, tried = None, -1e9, set()
    for typicality, span in sorted(zip(typical, quotable, strict=True), key=lambda pair: (-pair[0], pair[1].key)):
        if span.text.lower() in tried or (best and len(tried) >= _CONTENDERS):
            continue
        tried.add(span.text.lower())
        for text, completeness in _wordings(span.text, shares, shared_words):
            score = typicality + completeness + _fitness(text, shares, key_terms, kind)
            if score > best_score:
                best, best_score = Phrase(_tidy(text), span.key.event_id), score
    key_phrases = tuple(_commonest_form(stem, quotable, shares[stem]) for stem in key_terms)
    return Name(best or key_phrases[0], key_phrases)


def _shares(evidence: Sequence[Evidence]) -> dict[str, float]:
    """For each term that several quotable voices use, the share of them that do."""
    said: dict[str, set[str]] = defaultdict(set)
    for each in evidence:
        if each.quotable:
            said[each.voice] |= terms(each.text)
    users = Counter(stem for stems in said.values() for stem in stems)
    return {stem: count / len(said) for stem, count in users.items() if count >= 2}


def _used_by_several(evidence: Sequence[Evidence]) -> set[str]:
    users = Counter(word for _, word in {(each.voice, word) for each in evidence for word in words(each.text)})
    return {word for word, count in users.items() if count >= 2}


def _wordings(text: str, shares: Mapping[str, float], shared_words: set[str]) -> Iterator[tuple[str, float]]:
    """The runs of shared words in a span, each with a reward for being a whole statement."""
    tokens = [(match, plain(match[0])) for match in WORD.finditer(text)]
    while tokens and tokens[0][1] in _OPENERS:
        tokens.pop(0)
    while tokens and tokens[-1][1] in COURTESY:
        tokens.pop()
    runs: list[list[int]] = [[]]
    for at, (match, word) in enumerate(tokens):
        if at and not _JOINT.fullmatch(text, tokens[at - 1][0].end(), match.start()):
            runs.append([])
        if word in FUNCTION_WORDS or word in VAGUE or word in shared_words or term(word) in shares:
            runs[-1].append(at)
        else:
            runs.append([])
    for run in runs:
        cut_before, cut_after = bool(run and run[0] > 0), bool(run and run[-1] < len(tokens) - 1)
        while run and cut_before and tokens[run[0]][1] in FUNCTION_WORDS - NEGATIONS:
            run.pop(0)
        while run and cut_after and (tokens[run[-1]][1] in FUNCTION_WORDS or tokens[run[-1]][1] in VAGUE):
            run.pop()
        if any(term(tokens[at][1]) for at in run):
            wording = text[tokens[run[0]][0].start() : tokens[run[-1]][0].end()].replace('"', "")
            if len(wording) <= _LONGEST_LABEL:
                yield wording, -0.25 * (cut_before + cut_after)


def _fitness(text: str, shares: Mapping[str, float], key_terms: Sequence[str], kind: Kind) -> float:
    found, stems = words(text), terms(text)
    covered = sum(shares[stem] for stem in key_terms if stem in stems) / sum(shares[stem] for stem in key_terms)
    particular = sum(max(0.0, 0.25 - shares.get(stem, 0)) for stem in stems)
    noise = sum(word in _LEANING or word in COURTESY or word in ABUSE or word.isdigit() for word in found)
    noise += sum(word in PRAISE for word in found) * (kind not in (Kind.PRAISE, Kind.REMARK))
    length = 0.12 * max(0, 3 - len(found)) + 0.03 * max(0, len(found) - 6)
    return (
        0.8 * covered
        + 0.25 * (tone.kind(text) == kind)
        - 0.5 * particular
        - 0.08 * noise
        - length
        - 0.1 * text.isupper()
    )


def _tidy(text: str) -> str:
    text = text.lower() if text.isupper() and len(text) > 5 else text
    first = text.split()[0]
    return text[0].upper() + text[1:] if first.islower() else text


def _commonest_form(stem: str, evidence: Sequence[Evidence], share: float) -> Phrase:
    uses = [(word, each.key.event_id) for each in evidence for word in words(each.text) if term(word) == stem]
    form = Counter(word for word, _ in uses).most_common(1)[0][0]
    return Phrase(form, dict(uses)[form], round(share, 3))
