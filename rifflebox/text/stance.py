"""Whether a span speaks for or against its matter, from its English wording. Vectors do not carry this."""

import re
from collections.abc import Container, Sequence
from functools import lru_cache

from rifflebox.schemas.vocabulary import Stance
from rifflebox.text.lexicon import APPROVAL, NEGATIONS, REPROACH
from rifflebox.text.words import REMEMBERED, term, words

_FAULT = re.compile(
    r"crash\w*|bugs?|buggy|glitch\w*|freez\w*|froze\w*|lag(?:s|gy|ging|ged)?|stuck|hang(?:s|ing)?|broke\w*|breaks?"
    r"|errors?|fail\w*|blank|lost|losing|loses|disappear\w*|vanish\w*|refus\w+|corrupt\w*|drain\w*|suspend\w*|bann(?:ed|ing)"
    r"|blocked|locked|declined|denied|hacked|stole\w*|overcharged|delayed|disconnect\w*|overheat\w*|died|dies|dead"
    r"|problems?|issues?|troubles?|complaints?|complain|regrets?|flaws?|defect\w*|stutter\w*|flicker\w*|twice"
)
_WORKS = re.compile(r"works?|work(?:ed|ing)|fixed|solved|resolved")
_CANNOT = frozenset({"cant", "cannot", "couldnt", "unable", "wont", "doesnt", "didnt", "isnt", "arent", "wouldnt"})
_MAY_DENY = _CANNOT | {"not", "no", "stopped", "stops"}
_UNDOES = NEGATIONS | {"stopped", "stops", "stop", "quit", "hardly", "barely", "zero", "less", "rarely", "lacks", "nt"}
_NOT_SAID_AS_FACT = re.compile(
    r"\b(?:(?:would|id|could)(?! (?:not |never |\w+ly )?(?:recommend|buy|go back|return))(?! not\b)"
    r"|will be|if|wish|hope\w*)\b"
    r"|^(?:(?:and|but|so|hi|hello) )?(?:how|what(?! an?\b)|where|which|is there|does|(?:can|do|could) (?:i|you))\b"
)
_EMPHASIS = re.compile(
    r"\b(?:cant|cannot|couldnt|can not|could not) (?:be (?:more|\w+er)|beat|wait|go wrong|ask for|say enough)\b"
)
_NO_LONGER = re.compile(r"\b(?:used to|was working|were working|work\w* .*\b(?:until|before))\b")
_CONTRAST = frozenset({"but", "however", "though", "although", "yet"})
_THE_WHOLE = frozenset({"app", "apps", "application", "platform", "product", "job", "work"})
_LOW_RATING, _HIGH_RATING, _TOP_RATING = 2, 4, 5


def stance(text: str, rating: float | None = None) -> Stance:
    """A rating out of five decides only when the wording points both ways, or denies without judging."""
    found = words(text)
    line = " ".join(found)
    if _EMPHASIS.search(line):
        return Stance.FOR
    cues = _cues(found)
    if cues and (_NOT_SAID_AS_FACT.search(line) or _NO_LONGER.search(line)):
        cues = tuple((at, value) for at, value in cues if value < 0)
    turn = max((at for at, word in enumerate(found) if word in _CONTRAST), default=0)
    balance = sum(value * (2 if at > turn > 0 else 1) for at, value in cues)
    if not balance and rating is not None and 1 <= rating <= _TOP_RATING:
        is_low, is_high = rating <= _LOW_RATING, rating >= _HIGH_RATING
        balance = is_high - is_low if cues else -(is_low and not NEGATIONS.isdisjoint(found))
    return Stance.FOR if balance > 0 else Stance.AGAINST if balance < 0 else Stance.NEUTRAL


def judges(text: str, matter: Container[str | None]) -> bool:
    """Whether praise or blame is of these terms, and not of something else in the sentence or of the whole app."""
    found = words(text)
    cues = {at for at, _ in _cues(found)}
    kept = [(at in cues, word) for at, word in enumerate(found) if term(word) or at in cues or word in _THE_WHOLE]
    return any(
        is_cue
        and _THE_WHOLE.isdisjoint(word for _, word in kept[at + 1 : at + 2])
        and any(term(near) in matter for _, near in kept[max(0, at - 2) : at + 3])
        for at, (is_cue, _) in enumerate(kept)
    )


@lru_cache(maxsize=4_096)
def _cues(found: tuple[str, ...]) -> tuple[tuple[int, int], ...]:
    """Each judging word's place, with 1 or -1. A negation turns the first that follows it closely."""
    spent, cues = -1, []
    denials = {at for at, word in enumerate(found) if word in _MAY_DENY and _is_denial(found, at, word)}
    for at, word in enumerate(found):
        if not _may_judge(word):
            continue
        reach = range(max(spent + 1, at - 4), at)
        negation = next((before for before in reach if found[before] in _UNDOES), None)
        if value := _value(found, at, word, is_negated=negation is not None):
            if negation is not None and not _CONTRAST.union(("only", "just", "and")).intersection(found[negation:at]):
                value = -value
                denials -= set(reach)
            if found[at + 1 : at + 2] not in (("or",), ("nor",)):
                spent = at
            cues.append((at, value))
    return (*cues, *((at, -1) for at in sorted(denials)))


@lru_cache(maxsize=REMEMBERED)
def _may_judge(word: str) -> bool:
    is_listed = word in REPROACH or word in APPROVAL or word in ("too", "like", "well")
    return is_listed or bool(_FAULT.fullmatch(word) or _WORKS.fullmatch(word))


def _value(found: Sequence[str], at: int, word: str, *, is_negated: bool) -> int:
    before = found[at - 1] if at else ""
    if word in REPROACH or _FAULT.fullmatch(word) or (word == "too" and at + 1 < len(found)):
        return -1
    if word == "work":  # mostly a noun, or a purpose
        return is_negated or found[at + 1 : at + 2] in (("fine",), ("well",))
    if word == "like":
        return before in ("i", "we", "really", "dont", "not", "didnt", "do")
    if word == "well":
        return at > 0 and before != "as"
    return (word in APPROVAL or bool(_WORKS.fullmatch(word))) and before != "too"


def _is_denial(found: Sequence[str], at: int, word: str) -> bool:
    """ "Won't open" and "no longer syncs" blame with no judging word."""
    after = found[at + 1] if at + 1 < len(found) else ""
    if after in ("know", "think", "sure", "mind", "need", "want", "believe", "matter", "care"):
        return False
    follows_a_verb = at > 0 and found[at - 1] in ("does", "did", "can", "will", "could", "would", "is", "are")
    return (
        word in _CANNOT
        or (word == "not" and (follows_a_verb or after.endswith(("ing", "ed")) or after == "able"))
        or (word, after) == ("no", "longer")
        or (word in ("stopped", "stops") and after.endswith("ing"))
    )
