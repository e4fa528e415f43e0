"""Facts that another system owns. They are true for one customer at one moment, so they are looked up, not believed."""

import re
from collections.abc import Mapping
from functools import lru_cache

from rifflebox.schemas.policy import OwnedFactPolicy
from rifflebox.schemas.policy_values import compiled
from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.clean import mask_markup, readable
from rifflebox.text.spans import sentences

Facts = Mapping[str, OwnedFactPolicy]

# A number that says how many or how much is no id.
_ID = (
    r"(?: (?:number|no\.?|id|ref))?(?: is|:)? ?(?:#\s?[\w-]*\d[\w-]*|\[(?:number|account|phone|card)\]"
    r"|[a-z]{1,4}-?\d{3,}[\w-]*|(?!(?:19|20)\d\d\b)(?:\d{4,}[\w-]*|\d[a-z]\w*\d{6,})\b"
    r"(?! ?(?:or more|\+|%|days|items|units)))"
)
_MONEY = r"(?:[$€£] ?-?\d|\d[\d.,]* ?(?:usd|eur|gbp|dollars|euros|pounds|points|credits)\b)"
_WHOSE = rf"(?:\b(?:my|your|his|her|their|current|outstanding)|\w['’]s|\b(?:account|customer){_ID})"
_ACCOUNT = rf"\b(?:account|customer|user|subscription){_ID}"
_BALANCE, _PLAN = r"\b(?:balance|credits?|owes?|owed)\b", r"\b(?:plan|tier|subscription)\b"
_ORDER = rf"\b(?:order|shipment|parcel|package|invoice|booking|ticket){_ID}"
_ON_A_PLAN = (
    r"\b(?:is|am|i['’]m|(?:we|you|they)(?: are|['’]re)) (?:now |currently |still )?on (?:the|an?) [\w -]{1,30}?"
)
_THEIR = r"(?:\b(?:your|his|her|their)|\w['’]s)"
_HAS_MOVED = (
    r"(?:(?:has(?: been)?|was) (?:shipped|dispatched|delivered|cancell?ed|refunded)"
    r"|is (?:now )?(?:in transit|out for delivery|on its way))"
)
_STATED = {
    "order": rf"{_ORDER}|{_THEIR} (?:order|parcel|package|shipment) {_HAS_MOVED}",
    "balance": rf"{_WHOSE}(?: \w+){{0,4}} {_BALANCE}.{{0,25}}{_MONEY}|{_BALANCE}.{{0,20}}{_ACCOUNT}",
    "plan": rf"{_ON_A_PLAN}{_PLAN}|{_ACCOUNT}.{{0,50}}{_PLAN}"
    rf"|{_THEIR} (?:account|plan|subscription) (?:was|has been) (?:up|down)graded",
}
_ASKED = {
    "order": rf"{_ORDER}|\b(?:where is|where['’]s|status of|when (?:does|will)) my (?:order|parcel|package)\b",
    "balance": rf"{_ACCOUNT}.*{_BALANCE}|{_BALANCE}.*{_ACCOUNT}"
    r"|\bwhat(?: is|['’]s) (?:my|his|her|[\w ]{1,30}['’]s) (?:\w+ )?balance\b",
    "plan": rf"{_ACCOUNT}.*{_PLAN}|{_PLAN}.*{_ACCOUNT}|\b(?:which|what) plan (?:is|am|are) [\w ]{{1,30}} on\b",
}
# A rule about all customers is no fact about one.
_GENERAL = re.compile(
    r"\b(?:every\w*|each|all|any\w*|if|when\w*|once|unless|after|requires?|must|may|who|an? new)\b", re.IGNORECASE
)
_GRIEVANCE = re.compile(
    r"\b(?:still|yet|again|never|not|no|wrong|only|but|why|pending|waiting)\b|n['’]t\b|!", re.IGNORECASE
)
_MAY_STATE_ONE = re.compile(r"[0-9\[]|plan|tier|subscription|graded|order|parcel|package|shipment", re.IGNORECASE)
_own = lru_cache(maxsize=1_000)(compiled)


def stated(sentence: str, facts: Facts) -> str | None:
    """The name of the owned fact that a sentence gives."""
    is_particular = _MAY_STATE_ONE.search(sentence) and not _GENERAL.search(sentence)
    return _matching(sentence, facts, _STATED if is_particular else {})


def asked_for(question: str, facts: Facts) -> str | None:
    return _matching(question, facts, _ASKED)


def is_bare_fact(span: str, kind: Kind, facts: Facts) -> bool:
    """It gives an owned fact, and no complaint or request."""
    return kind == Kind.REMARK and bool(stated(span, facts)) and not _GRIEVANCE.search(span)


def without_them(text: str, subject: str | None, facts: Facts) -> str:
    """What is left of a message to be believed. Nothing, if its subject is one order or account."""
    if subject and (stated(subject, facts) or re.fullmatch(_ACCOUNT, subject.strip(), re.IGNORECASE)):
        return ""
    parts = [readable(text[start:end]) for start, end in sentences(mask_markup(text))]
    kept = [part for part in parts if not stated(part, facts)]
    return readable(text) if len(kept) == len(parts) else " ".join(kept)


def _matching(text: str, facts: Facts, built_in: Mapping[str, str]) -> str | None:
    for name, fact in facts.items():
        if fact.enabled and fact.pattern and _own(fact.pattern).search(text):
            return name
    for name, pattern in built_in.items():
        is_in_use = name not in facts or (facts[name].enabled and not facts[name].pattern)
        if is_in_use and re.search(pattern, text, re.IGNORECASE):
            return name
    return None
