"""Whether two sentences on one matter say the same. Vectors cannot tell, so this goes by their wording."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from rifflebox.text.clean import readable
from rifflebox.text.lexicon import NEGATIONS
from rifflebox.text.quantities import BARE, DATES, Quantity, quantities
from rifflebox.text.spans import split
from rifflebox.text.words import terms, words

Difference = Literal["quantity", "date", "polarity", "wording"]

_DENYING = re.compile(
    r"\b(?:un(?=available|supported|limited)|in(?=eligible)|non-?(?=[a-z]{4,})|dis(?=allowed))"
    r"|\b(?:forbidden|prohibited|banned|disabled|discontinued|removed|excluded|optional|stopped|dropped)\b",
    re.IGNORECASE,
)
# These limit or set a condition, and deny nothing.
_NO_DENIAL = re.compile(
    r"\b(?:no|not) (?:more|later|less|fewer|longer) than\b|\bnot only\b|\bno questions\b"
    r"|\b(?:if|unless|when|without|whether)\b[^,.;]*",
    re.IGNORECASE,
)
_PERMITTING = terms("allowed available supported offered offer enabled permitted accepted included required mandatory")
_FILLING = terms("customers customer users user full up least per takes take costs cost")
_REPLY = re.compile(r"^(?:\s*(?:re|fwd?|aw):)+", re.IGNORECASE)
# To differ in polarity, two sentences must otherwise have this share of their terms in common.
_OTHERWISE_THE_SAME = 0.6


class Claim(NamedTuple):
    quantities: tuple[Quantity, ...]
    matter: frozenset[str]
    """Its terms, less its quantities."""
    denies: bool
    asks: bool


@lru_cache(maxsize=50_000)
def claim(sentence: str) -> Claim:
    found, rest = quantities(sentence)
    plain = _NO_DENIAL.sub(" ", rest)
    denials = len(_DENYING.findall(plain)) + any(word in NEGATIONS for word in words(plain))
    matter = terms(_DENYING.sub("", rest)) - _PERMITTING - _FILLING
    return Claim(found, matter, denials == 1, sentence.rstrip().endswith("?"))


@lru_cache(maxsize=10_000)
def claims(text: str) -> tuple[Claim, ...]:
    return tuple(claim(readable(text[start:end])) for start, end, _ in split(text))


def subject_key(subject: str | None) -> str | None:
    """Case, punctuation, a plural and "Re:" make no other subject."""
    found = re.findall(r"[\w+#]+(?:\.[0-9]+)*", readable(_REPLY.sub("", subject or "")).casefold())
    singular = (re.sub(r"(?<=\w{3})ies$", "y", word) for word in found)
    return " ".join(re.sub(r"(?<=\w\w[^s])s$", "", word) for word in singular) or None


def difference(said: Claim, held: Sequence[Claim], *, bare: bool = False) -> Difference | None:
    """How a sentence differs from a statement on the same matter. With `bare`, a number needs no unit."""
    if said.asks:
        return None
    known = [each for sentence in held for each in sentence.quantities]
    for measure in dict.fromkeys(each.measure for each in said.quantities):
        rivals = [each for each in known if each.measure == measure]
        if measure == BARE:
            rivals = known if bare and len(known) == 1 and known[0].number is not None else []
        own = [each for each in said.quantities if each.measure == measure]
        if rivals and not _covers(rivals, own) and not _covers(own, rivals):
            # "Not 30 days" agrees with "14 days".
            return None if said.denies and not any(each.denies for each in held) else _kind(measure)
    alike = [each for each in held if _overlap(said.matter, each.matter) >= _OTHERWISE_THE_SAME]
    return "polarity" if alike and all(each.denies != said.denies for each in alike) else None


def repeats(said: Claim, held: Sequence[Claim]) -> bool:
    """It gives one of the statement's quantities."""
    return any(own.is_like(each) for own in said.quantities for sentence in held for each in sentence.quantities)


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / max(len(one) + len(other), 1)


def _covers(some: Sequence[Quantity], others: Sequence[Quantity]) -> bool:
    return all(any(each.is_like(other) for each in some) for other in others)


def _kind(measure: str) -> Difference:
    return "date" if measure in DATES else "quantity"
