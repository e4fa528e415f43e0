"""Links that a sentence itself states: "since the update, sync fails". Two things in one message are no link."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rifflebox.schemas.vocabulary import Basis, RelationType
from rifflebox.text.learned.judgement import Judgement
from rifflebox.text.words import terms

_VERSION = r"v?[0-9]{1,4}(?:\.[0-9]{1,4}){0,3}"
_CHANGE = (
    r"(?:update|upgrade|release|redesign|migration|patch|outage|relaunch|reinstall|price (?:rise|increase|change))s?"
)
_CHANGING = r"(?:updat|upgrad|install|reinstall|switch|migrat)(?:ing|ed)"
_EVENT = (
    rf"(?:(?:the|this|that|your|an?|today['’]s|yesterday['’]s) )?(?:(?:{_VERSION}|[a-z]+) ){{0,2}}?"
    rf"{_CHANGE}\b(?: (?:to )?{_VERSION})?"
    rf"|(?:(?:i|we|you|it|they) )?{_CHANGING}\b(?: to (?:[a-z]+ )?{_VERSION})?"
    rf"|version {_VERSION}"
)
_THING = (
    r"(?:the |an? |your |my |this )?[\w'’-]+(?: (?!(?:and|but|so|i|it|which|that|is|the|my|we|when)\b)[\w'’-]+){0,4}"
)
_CUES = (
    (RelationType.CAUSES, Basis.TEMPORAL, rf"\b(?:since|after) (?P<phrase>{_EVENT})"),
    (RelationType.CAUSES, Basis.CAUSAL, rf"\b(?:because of|due to|caused by|as a result of) (?P<phrase>{_THING})"),
    (
        RelationType.REFINES,
        Basis.DIRECT,
        rf"\b(?P<phrase>(?:only (?:happens|occurs)|(?:happens|occurs|happening) only) (?:on|in|with|when) {_THING})",
    ),
)
_PATTERNS = [(type, basis, re.compile(pattern, re.IGNORECASE)) for type, basis, pattern in _CUES]
_ANY_CUE = re.compile("since|after|because|due to|caused|result of|only", re.IGNORECASE)
# A wish, a guess, a denial or a failed remedy states no link.
_NOT_STATED = re.compile(
    r"\b(?:if|whether|maybe|perhaps|hope\w*|might|will|would|should|even|still|not|isn['’]?t)(?: \w+){0,3} $",
    re.IGNORECASE,
)
_NO_MATTER_WHICH = terms("latest recent recently newest today yesterday")


class StatedLink(NamedTuple):
    type: RelationType
    basis: Basis
    start: int
    stop: int
    """Of the words that name its source. Its target is what the rest of the sentence is about."""


def stated_links(sentence: str) -> Iterator[StatedLink]:
    if not _ANY_CUE.search(sentence) or sentence.rstrip().endswith("?"):
        return
    for type, basis, pattern in _PATTERNS:
        if not (found := pattern.search(sentence)) or not terms(found["phrase"]):
            continue
        before = sentence[: found.start()]
        rest = f"{before} {sentence[found.end() :]}"
        is_hedged = (hedge := _NOT_STATED.search(before)) and not (
            hedge[0].lower().startswith(("not", "isn")) and len(hedge[0].split()) > 1
        )
        has_an_effect = type == RelationType.REFINES or (
            Judgement.of(rest).is_fault if basis == Basis.CAUSAL else terms(rest)
        )
        if has_an_effect and not is_hedged:
            yield StatedLink(type, basis, *found.span("phrase"))


def gist(phrase: str) -> frozenset[str]:
    """The same for "the latest update" and "updating"."""
    return terms(phrase) - _NO_MATTER_WHICH | frozenset(re.findall(_VERSION, phrase))
