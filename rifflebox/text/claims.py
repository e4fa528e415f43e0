"""Whether two sentences on one matter say the same. Vectors cannot tell, so this goes by their wording."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from rifflebox.text.clean import readable
from rifflebox.text.learned.judgement import Judgement
from rifflebox.text.lexicon import FUNCTION_WORDS, NEGATIONS, VAGUE
from rifflebox.text.quantities import BARE, DATES, Quantity, quantities
from rifflebox.text.spans import split
from rifflebox.text.words import term, terms, words

Difference = Literal["quantity", "date", "polarity", "wording"]

_DENYING = re.compile(
    r"\b(?:un(?=available|supported|limited)|in(?=eligible)|non-?(?=[a-z]{4,})|dis(?=allowed))"
    r"|\b(?:forbidden|prohibited|banned|disabled|discontinued|removed|excluded|optional|stopped|dropped)\b",
    re.IGNORECASE,
)
# These only limit, or are idioms, and deny nothing.
_NO_DENIAL = re.compile(
    r"\b(?:no|not) (?:more|later|less|fewer|longer) than\b|\bnot only\b|\bno questions\b|\bwithout\b"
    r"|\b(?:don['’]?t|do not) (?:forget|worry)\b",
    re.IGNORECASE,
)
_SUBORDINATE = re.compile(
    r"\b(?:if|unless|when|whether|because|which|who|whom|(?:that|\w{3,}s) (?:i|we|you|they))\b[^,.;]*", re.IGNORECASE
)
_PERMITTING = terms("allowed available supported offered offer enabled permitted accepted included required mandatory")
_FILLING = terms("customers customer users user full up least per takes take costs cost")
_REPLY = re.compile(r"^(?:\s*(?:re|fwd?|aw):)+", re.IGNORECASE)
_NO_SUBJECT = re.compile(r"\W*(?:no subject|untitled|none|null|n/a)\W*", re.IGNORECASE)
# These numbers name a thing, and measure nothing.
_NUMBERED = re.compile(
    r"(\b(?:priority|severity|tier|level|zone|phase|section|grade|band)|^(?:version|release))"
    r" v?([0-9]+)(?:\.([0-9]+))?\b",
    re.IGNORECASE,
)
# What happened once, and what someone wants, is no claim about the rule.
_A_STORY = re.compile(
    r"\b(?:yesterday|ago|last (?:night|week|month|quarter|year)|was|were|took)\b"
    r"|\b(?:i|we)(?: will|['’]ll) (?:call|ring|write|reply|e-?mail|get back|check|follow)\b",
    re.IGNORECASE,
)
_A_WISH = re.compile(
    r"\b(?:want\w*|wish\w*|should\w*|would|could|please|pl[sz]|hop(?:e\w*|ing)|why|how|let|option|ability|prefer\w*"
    r"|(?:have|has|had|needs?) to|allow us|give us|ways? to|rather|imagine|suggest\w*)\b",
    re.IGNORECASE,
)
_CITES_A_RULE = re.compile(
    r"\b(?:told|telling|said|says?|promis\w+|advertis\w+|according to|polic(?:y|ies)"
    r"|supposed to|guarantee\w*|quoted|states?)\b",
    re.IGNORECASE,
)
_BEFORE_A_VERB = frozenset({"is", "are", "be", "was", "were", "can", "may", "will", "must", "we", "you", "i", "not"})
# The first person and these tenses tell of one case, and not of the rule.
_OF_ONE_CASE = frozenset({"i", "im", "ive", "me", "my", "did", "didnt", "hasnt", "havent", "still", "yet"})
_ADD_NOTHING = FUNCTION_WORDS | VAGUE
_CONDITIONS = frozenset({"without", "unless"})
_NAME_NOTHING = _PERMITTING | terms("customers users buyers clients employees staff members shoppers subscribers")
# To differ in polarity, two sentences must otherwise have this share of their terms in common.
_OTHERWISE_THE_SAME, _FOR_A_CUSTOMER = 0.6, 0.8


class Claim(NamedTuple):
    quantities: tuple[Quantity, ...]
    matter: frozenset[str]
    """Its terms, less its quantities."""
    wording: tuple[str, ...]
    """Its words, with "" after each clause."""
    denies: bool
    is_plain: bool
    """It has one denial or none, so that its polarity can be trusted."""
    asks: bool
    wishes: bool
    is_a_story: bool
    cites_a_rule: bool


@lru_cache(maxsize=50_000)
def claim(sentence: str) -> Claim:
    found, rest = quantities(_NUMBERED.sub(lambda match: "_".join(filter(None, match.groups())), sentence))
    plain = _NO_DENIAL.sub(" ", rest)
    denials = _denials(_SUBORDINATE.sub(" ", plain))
    cites = bool(_CITES_A_RULE.search(sentence))
    return Claim(
        quantities=found,
        matter=terms(_DENYING.sub("", rest)) - _PERMITTING - _FILLING,
        wording=tuple(word for clause in re.split("[,;:()]", rest) for word in (*words(clause), "")),
        denies=denials == 1,
        is_plain=_denials(plain) == denials <= 1,
        asks=sentence.rstrip().endswith("?"),
        wishes=bool(_A_WISH.search(sentence)),
        is_a_story=bool(_A_STORY.search(sentence)) and not cites,
        cites_a_rule=cites,
    )


@lru_cache(maxsize=10_000)
def claims(text: str) -> tuple[Claim, ...]:
    return tuple(claim(extent.text_in(text)) for extent in split(text))


def subject_key(subject: str | None) -> str | None:
    """Case, punctuation, a plural and "Re:" make no other subject. A sign, such as < or €, does."""
    if _NO_SUBJECT.fullmatch(plain := readable(_REPLY.sub("", subject or "")).casefold()):
        return None
    return " ".join(map(_singular, re.findall(r"[\w+#]+(?:\.[0-9]+)*|[<>=≤≥%$€£¥₹]", plain))) or None


def states_something(text: str, subject: str | None) -> bool:
    """A bare "Yes" may answer its subject. Thanks never does, and nor does a reply such as "Noted"."""
    if claim(text).quantities:
        return True
    if _REPLY.match(subject or ""):
        return len(terms(text)) > 1 or not terms(text).isdisjoint(terms(subject or ""))
    judged = Judgement.of(text)
    return bool(words(text)) and not judged.is_courtesy and bool(subject or terms(text))


def difference(said: Claim, held: Sequence[Claim], *, from_staff: bool = True) -> Difference | None:
    """How a sentence differs from a statement on the same matter.

    Staff are taken to speak of the rule, so their numbers need no unit and their denials fewer of its words.
    """
    if said.asks or (said.is_a_story and not any(each.is_a_story for each in held)):
        return None
    held = [each for each in held if not _names_another(said, each)]
    known = [each for sentence in held for each in sentence.quantities]
    for first in said.quantities:
        rivals = [each for each in known if each.rivals(first)]
        if first.measure == BARE:
            rivals = known if from_staff and len(known) == 1 and known[0].number is not None else []
        own = [each for each in said.quantities if each.measure == first.measure]
        if rivals and not _covers(rivals, own) and not _covers(own, rivals):
            # "Not 30 days" agrees with "14 days".
            return None if said.denies and not any(each.denies for each in held) else _kind(first.measure)
    enough = _OTHERWISE_THE_SAME if from_staff else _FOR_A_CUSTOMER
    alike = [each for each in held if _overlap(said.matter, each.matter) >= enough]
    return "polarity" if alike and all(_is_the_reverse(said, each) for each in alike) else None


def denies_outright(sentence: str, statement: str, subject: str | None) -> bool:
    """It denies, in general, a part of what the statement affirms and adds nothing, so the statement cannot hold.

    A word of its own would narrow the denial to an exception, a fault or an opinion. Its first word is let pass,
    since customers name the firm where the firm says "we".
    """
    said, named = claim(sentence), [_stem(word) for word in words(subject or "")]
    is_general = not (said.asks or said.wishes or said.is_a_story or _OF_ONE_CASE.intersection(said.wording))
    if not (is_general and said.denies and said.is_plain) or said.quantities:
        return False
    own = {_stem(word) for word in words(_DENYING.sub("", sentence)) if word not in _ADD_NOTHING}
    doer = set(map(_stem, words(sentence)[:1]))
    for held in claims(statement):
        added = own - {*map(_stem, held.wording), *named} - _PERMITTING
        if held.is_plain and not held.denies and added <= doer and own - added - _PERMITTING:
            return not _names_another(said, held) and own.issuperset(named[-1:])
    return False


def repeats(said: Claim, held: Sequence[Claim]) -> bool:
    """It gives one of the statement's quantities."""
    return any(own.is_like(each) for own in said.quantities for sentence in held for each in sentence.quantities)


def _denials(text: str) -> int:
    return len(_DENYING.findall(text)) + sum(word in NEGATIONS for word in words(text))


def _is_the_reverse(said: Claim, held: Claim) -> bool:
    """ "Not over three days" is "up to three days"."""
    turned = any(
        one.is_like(other) and one.bound * other.bound < 0 for one in said.quantities for other in held.quantities
    )
    is_clear = said.is_plain and held.is_plain and (held.wishes or not said.wishes)
    on_the_same_terms = _CONDITIONS.intersection(said.wording) == _CONDITIONS.intersection(held.wording)
    return (said.denies != held.denies) != turned and on_the_same_terms and is_clear


def _names_another(one: Claim, other: Claim) -> bool:
    """Each has a word of its own in the same place, as "the Pro plan" and "the Team plan" do."""
    return not _own_places(one, other).isdisjoint(_own_places(other, one))


def _own_places(said: Claim, other: Claim) -> set[tuple[str, str]]:
    shared = set(map(_stem, other.wording))
    return {place for place, stem in _places(said) if stem not in shared}


def _places(said: Claim) -> Iterator[tuple[tuple[str, str], str]]:
    """Each word that may name a thing, by the word beside it."""
    for before, word, after in zip(("", *said.wording), said.wording, said.wording[1:], strict=False):
        stem = _stem(word)
        if word and word not in FUNCTION_WORDS and stem not in _NAME_NOTHING and before not in _BEFORE_A_VERB:
            if any(map(str.isdigit, word)) or (not after and before in ("on", "to", "in", "for")):
                yield ("after", before), stem
            if after and (after not in FUNCTION_WORDS or (not before and after in _BEFORE_A_VERB)):
                yield ("before", _stem(after)), stem


def _stem(word: str) -> str:
    return term(word) or word


def _singular(word: str) -> str:
    if not re.search("[aeiouy]", word):  # HTTPS
        return word
    return re.sub(r"(?<=\w\w[^s])s$", "", re.sub(r"(?<=\w{3})ies$", "y", re.sub(r"(x|ch|sh|ss)es$", r"\1", word)))


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / max(len(one) + len(other), 1)


def _covers(some: Sequence[Quantity], others: Sequence[Quantity]) -> bool:
    return all(any(each.is_like(other) for each in some) for other in others)


def _kind(measure: str) -> Difference:
    return "date" if measure in DATES else "quantity"
