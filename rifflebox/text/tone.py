"""A span's stance and kind, from its English wording. Vectors do not carry either."""

import re
from collections import Counter
from collections.abc import Iterable

from rifflebox.schemas.vocabulary import Kind, Stance
from rifflebox.text.lexicon import ABUSE, NEGATIONS, PRAISE
from rifflebox.text.words import words

_FAULT = re.compile(
    r"\b(?:crash\w*|bug\w*|glitch\w*|freez\w*|froze\w*|lag\w*|slow\w*|stuck|hang(?:s|ing|ed)?|broke\w*|breaks?"
    r"|errors?|fail\w*|blank|lost|losing|disappear\w*|vanish\w*|gone|stop(?:s|ped|ping)?|refus\w+|corrupt\w*|drain\w*"
    r"|suspend\w*|bann(?:ed|ing)|blocked|disabled|locked|declined|denied|hacked|steal\w*|stole\w*|censor\w*|spam\w*"
    r"|(?:over)?charged|billed|twice|late|delayed|cancell?ed|wrong|forc(?:e|es|ed|ing)|invasi\w+|intrusive|confusing"
    r"|too (?:many|much)|no longer|never|cant|cannot|can not|unable|not able|couldnt|wont|will not|problems?|issues?"
    r"|(?:not|doesnt|dont|didnt|isnt|arent) (?:even )?(?:work|load|open|show|sync|play|respond|sav|updat|recogni)\w*)\b"
)
_NO_FAULT = re.compile(r"\b(?:no|without|zero|never) (?:any |more )?(?:bugs?|glitch|crash|lags?|problems?|issues?|ads)")
_ASK = re.compile(
    r"\b(?:add(?! ons?\b)|adding|wish|needs?|bring|would (?:be|love|like)|id (?:love|like)|(?:i|we) want|should|hope"
    r"|hopefully|missing(?! from)|lack\w*|(?:doesnt|dont|does not) have|(?:there is|theres|has|still) no|^no|wheres"
    r"|option|ability|request|(?:can|could) (?:you|we)|give us|let us|please|pls|plz)\b"
)
_QUESTION = re.compile(r"^(?:(?:and|but|so|hi|hello) )?(?:how|what|where|when|which|is there|(?:can|do|could) i)\b")
_WISHFUL = re.compile(r"\b(?:would|id|could|will be|if|wish|hope)\b")
# "like" is mostly a preposition, and "better" may be said of a rival.
_APPROVAL = (PRAISE - {"like", "better", "top", "super", "fire", "luck", "success"}) | {"easy", "smooth", "clean"}
_REPROACH = ABUSE | {"confusing", "cluttered", "clunky", "unusable", "mess", "downgrade"}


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
    return {Stance.FOR: Kind.PRAISE, Stance.AGAINST: Kind.PROBLEM}.get(stance(text), Kind.REMARK)


def prevailing(kinds: Iterable[Kind]) -> Kind:
    """Most spans carry no cue, so a fair share of one kind decides."""
    counts = Counter(kinds)
    remarks = counts.pop(Kind.REMARK, 0)
    if counts.total() * 3 < counts.total() + remarks or not counts:
        return Kind.REMARK
    return max(Kind, key=lambda each: counts[each])
