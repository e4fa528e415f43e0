"""Greetings, thanks, pleas and sign-offs, including those that use words which elsewhere are a topic."""

import re

from rifflebox.schemas.vocabulary import Kind
from rifflebox.text import tone
from rifflebox.text.lexicon import NEGATIONS
from rifflebox.text.words import terms, words

_NAME = r"[A-Z][a-z]{1,20}(?: [A-Z][a-z]{0,20}\.?){0,2}"
_ADDRESSED = re.compile(
    r"(?i:hi|hello|hey|dear|(?:many )?thanks(?: a lot| in advance| again)?|thank you|cheers|sincerely"
    rf"|(?:best |kind |warm )?regards)[, ]+(?:{_NAME})(?i: (?:team|support|community))?[.,!]*"
)
# "Fix this now Acme" names who is asked; "Fix Bluetooth" names what is wrong.
_PLEA_TO_A_NAME = re.compile(
    rf"(?i:(?:please )?(?:(?:fix|sort) (?:this|it)(?: out| now| asap| please)*|come on)),? {_NAME}[.!]*"
)
_SIGNATURE = re.compile(rf"[-–— ]*{_NAME}\.?")
_SIGN_OFF = re.compile(r"\b(?:regards|sincerely|faithfully|cheers|wishes|^best|thanks|thank you)$")
_SET_PHRASE = re.compile(
    r"(?:(?:hi|hello|and|so|please|kindly) )*(?:good (?:morning|afternoon|evening|day)(?: all| everyone| team)?"
    r"|have a (?:nice|good|great|lovely) (?:day|one|week|weekend)|yours (?:faithfully|truly|sincerely)|do the needful"
    r"|greetings from \w+(?: \w+)?|(?:what )?am i (?:doing|missing)(?: something| anything)?(?: wrong)?(?: here)?)"
)
_POLITE = re.compile(
    r"\b(?:hi|hello|hey|dear|thanks?|appreciated?|grateful|please|pls|regards|apologi[sz]e|apologies|sorry for"
    r"|forward to|let me know|hope (?:you|youre|this|someone|all)|have a|any (?:help|\w+s)"
    r"|(?:any|some)(?:one|body)|(?:can|could|would) you|sent from my|whom it may|in advance|need (?:\w+ )?help)\b"
)
# In a polite phrase these name nothing: "thanks for the quick reply".
_POLITE_TERMS = terms("""
support customer service care developers devs staff community reply respond response reading read email message
attention patience input guidance insight pointers tips clues hints hear quick prompt speedy swift matter information
info details consideration understanding effort work hard weekend week wishes warm concern sent iphone ipad
direction figure sort long post english apologies apologize apologise bother desperate earliest convenience
investigate check explain provide offer feedback
""")


def is_signature(text: str) -> bool:
    """Whether the end of a message looks like a bare name."""
    return bool(_SIGNATURE.fullmatch(text)) and tone.kind(text) == Kind.REMARK


def is_sign_off(text: str) -> bool:
    return not terms(text) - {"faith", "warm"} and bool(_SIGN_OFF.search(" ".join(words(text))))


def is_courtesy(text: str) -> bool:
    if _ADDRESSED.fullmatch(text):
        return tone.kind(text) != Kind.PROBLEM
    found = words(text)
    if _SET_PHRASE.fullmatch(" ".join(found)) or _PLEA_TO_A_NAME.fullmatch(text):
        return True
    if not terms(text) or NEGATIONS.intersection(found) or not _POLITE.search(" ".join(found)):
        return False
    # "Please support iPad" asks for something.
    devices = terms(text) & {"iphon", "ipad"}
    return terms(text) <= _POLITE_TERMS and (not devices or "sent" in found)
