"""A span's stance and kind, from its English wording. Vectors do not carry either."""

import re
from collections import Counter
from collections.abc import Container, Iterable

from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.lexicon import ABUSE, NEGATIONS, PRAISE
from rifflebox.text.words import term, words

_FAULT = re.compile(
    r"\b(?:crash\w*|bug\w*|glitch\w*|freez\w*|froze\w*|lag\w*|slow\w*|stuck|hang(?:s|ing|ed)?|broke\w*|breaks?"
    r"|errors?|fail\w*|blank|lost|losing|disappear\w*|vanish\w*|(?:is|are|all) gone|stop(?:s|ped|ping)?"
    r"|refus\w+|corrupt\w*|drain\w*"
    r"|suspend\w*|bann(?:ed|ing)|blocked|disabled|locked|declined|denied|hacked|steal\w*|stole\w*|censor\w*|spam\w*"
    r"|(?:over)?charged|billed|twice|late|delayed|cancell?ed|forc(?:e|es|ed|ing)|invasi\w+|intrusive|confusing"
    r"|too (?:many|much)|no longer|never|cant|cannot|can not|unable|not able|couldnt|wont|will not"
    r"|(?:not|doesnt|dont|didnt|isnt|arent) (?:even )?(?:work|load|open|show|sync|play|respond|sav|updat|recogni)\w*)\b"
)
_NO_FAULT = re.compile(r"\b(?:no|without|zero|never) (?:any |more )?(?:bugs?|glitch|crash|lags?|problems?|issues?|ads)")
_ASK = re.compile(
    r"(?:^|\b(?:just|also|but|and|must|kindly|you|u|(?:needs?|have|has) to|by|consider) )add(?:ing)?\b(?! ons?\b)"
    r"|\b(?:wish|needs?|bring|would (?:be|love|like)|id (?:love|like)|(?:i|we) want|should|hope"
    r"|hopefully|missing(?! from)|lack\w*|(?:doesnt|dont|does not) have|(?:there is|theres|has|still) no|^no|wheres"
    r"|(?:an|no) option|option (?:to|for|of)|ability|request|(?:can|could) (?:you|we)|give us|let us|please|pls|plz)\b"
)
_QUESTION = re.compile(
    r"^(?:(?:and|but|so|hi|hello) )?(?:how|what|where|when (?:will|is|do|can)|which|is there|(?:can|do|could) i)\b"
)
_DOES_NOT = re.compile(r"\b(?:doesnt|does not|isnt|is not|arent|are not|not \w+(?:ing|ed)|wrong|keeps \w+ing)\b")
_WISHFUL = re.compile(r"\b(?:would|id|could|will be|if|wish|hope)\b")
# "like" is mostly a preposition, and "better" may be said of a rival.
_APPROVAL = (PRAISE - {"like", "better", "super", "luck", "success"}) | {"easy", "smooth", "clean"}
_REPROACH = (ABUSE - {"waste", "wasted"}) | {
    "confusing",
    "cluttered",
    "clunky",
    "unusable",
    "mess",
    "downgrade",
    "ruined",
}
_TAKES_A_SIDE = _APPROVAL | _REPROACH | {"like"}
_THE_WHOLE = {"app", "apps", "application", "platform", "product", "job", "work"}


def stance(text: str) -> Stance:
    found = words(text)
    if _WISHFUL.search(" ".join(found)):
        return Stance.NEUTRAL
    balance = 0
    for at, word in enumerate(found):
        before = found[max(0, at - 3) : at]
        likes = word == "like" and bool({"i", "we", "really", "dont"}.intersection(before[-1:]))
        if value := (word in _APPROVAL or likes) - (word in _REPROACH):
            balance += -value if NEGATIONS.intersection(before) else value
    return Stance.FOR if balance > 0 else Stance.AGAINST if balance < 0 else Stance.NEUTRAL


def judges(text: str, matter: Container[str | None]) -> bool:
    """Whether praise or blame is of these terms, and not of something else in the sentence or of the whole app."""
    found = [word for word in words(text) if term(word) or word in _TAKES_A_SIDE or word in _THE_WHOLE]
    return any(
        word in _TAKES_A_SIDE
        and _THE_WHOLE.isdisjoint(found[at + 1 : at + 2])
        and any(term(near) in matter for near in found[max(0, at - 2) : at + 3])
        for at, word in enumerate(found)
    )


def kind(text: str) -> Kind:
    line = " ".join(words(text))
    if _NO_FAULT.search(line):
        return Kind.PRAISE
    if _FAULT.search(line):
        return Kind.PROBLEM
    if _QUESTION.search(line):
        return Kind.QUESTION
    if _ASK.search(line):
        return Kind.REQUEST
    unless_taking_sides = Kind.PROBLEM if _DOES_NOT.search(line) else Kind.REMARK
    return {Stance.FOR: Kind.PRAISE, Stance.AGAINST: Kind.PROBLEM}.get(stance(text), unless_taking_sides)


def prevailing(kinds: Iterable[Kind]) -> Kind:
    """Most spans carry no cue, so a fair share decides. Kind words come cheap, so praise needs a larger one."""
    counts = Counter(kinds)
    pointed = (Kind.PROBLEM, Kind.REQUEST, Kind.QUESTION)
    most = max(pointed, key=lambda each: counts[each])
    if counts[Kind.PRAISE] >= max(0.4 * counts.total(), 2 * counts[most], 1):
        return Kind.PRAISE
    if sum(counts[each] for each in pointed) < max(counts.total() / 3, 1.5 * counts[Kind.PRAISE], 1):
        return Kind.REMARK
    is_clear = counts[most] >= 0.3 * counts.total() and (
        most != Kind.QUESTION or counts[most] > 2 * counts[Kind.PROBLEM]
    )
    return most if is_clear or not counts[Kind.PROBLEM] else Kind.PROBLEM
