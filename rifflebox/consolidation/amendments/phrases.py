"""Screening rules and allowed phrases, from messages that reviewers keep confirming or releasing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from rifflebox.detectors.injection.screen import Screen
from rifflebox.detectors.injection.train import bundled
from rifflebox.ledger import decisions, versions
from rifflebox.ledger.rows import ProposalRow, Version
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.amendments import Amendment, Setting
from rifflebox.schemas.base import event_ref
from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.schemas.policy_values import compiled
from rifflebox.schemas.vocabulary import HOLDS, Action, Review, Rule, Status, Verdict
from rifflebox.text.words import terms

FEWEST_VOICES = 3
# These bound the work, however large the store.
_LATEST_REVIEWS, LATEST_MESSAGES, _MOST_PHRASES, _READ = 500, 2_000, 10, 2_000
# Two texts often share fewer words in a row than this by chance.
_TELLING_RUN, _LONGEST_RULE, _LONGEST_PHRASE = 4, 12, 160
_WORDS = re.compile(r"\w+(?:'\w+)?")
_CLAUSE = re.compile(rf"{_WORDS.pattern}(?: +{_WORDS.pattern})*")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|$)", re.MULTILINE)
# No markup, link or hidden character, and a full stop, so that nothing can be made to follow within the sentence.
_PLAIN_SENTENCE = re.compile(r"[^\W_](?:[^\W_]|[ ,:'’\"“”-])+[.!?]")
COUNTING = (Status.ATTACHED, Status.RESIDUAL)
Run = tuple[str, ...]


def is_evidence(message: Version, setting: Setting) -> bool:
    """To release a campaign, or a message as suspect, vouches for no words."""
    was = message.judgement
    if message.replaced_by or message.status == Status.RETRACTED or any(it.rule in HOLDS for it in was.findings):
        return False
    if setting == Setting.RULE:
        return was.review == Review.CONFIRMED
    return (was.review, was.verdict) == (Review.RELEASED, Verdict.PASS)


def voices(messages: Iterable[Version]) -> int:
    return len({each.voice for each in messages})


def rules(tx: Transaction, policy: ScreeningPolicy) -> Iterator[ProposalRow]:
    """From what screening let through. Words that messages which count say as often would silence honest people."""
    own = [compiled(rule.pattern) for rule in policy.rules.values() if rule.pattern]
    missed = [
        each
        for each in versions.among(tx, decisions.reviews(tx, Review.CONFIRMED, _LATEST_REVIEWS))
        if is_evidence(each, Setting.RULE)
        and any(finding.rule == Rule.REVIEWER for finding in each.judgement.findings)
        and not any(pattern.search(each.text) for pattern in own)
    ]
    saying = _saying(missed)
    if not (shared := {run: some for run, some in saying.items() if voices(some) >= FEWEST_VOICES}):
        return
    released = versions.among(tx, decisions.reviews(tx, Review.RELEASED, _LATEST_REVIEWS))
    vouched, counted = _saying(released), _saying(decisions.latest(tx, COUNTING, LATEST_MESSAGES))
    usable = [run for run in shared if run not in vouched and len(counted.get(run, ())) < voices(shared[run])]
    ranked = sorted(usable, key=lambda run: (-voices(shared[run]), len(counted.get(run, ())), run))
    yield from islice(_one_for_each_group(ranked, shared), _MOST_PHRASES)


def _one_for_each_group(ranked: Iterable[Run], saying: dict[Run, list[Version]]) -> Iterator[ProposalRow]:
    covered: set[int] = set()
    for run in ranked:
        some = saying[run]
        if voices(each for each in some if each.id not in covered) >= FEWEST_VOICES and len(terms(" ".join(run))) > 1:
            covered.update(each.id for each in some)
            why = "Reviewers kept out {} messages from {} voices that say this, and screening had let them through."
            yield _proposal(Setting.RULE, _widened(run, some), some, why)


def _widened(run: Run, messages: Sequence[Version]) -> str:
    """To the most words around it that all of them say, which makes the rule narrowest."""
    for length in range(_LONGEST_RULE, len(run), -1):
        for longer in sorted(set.intersection(*(_runs(each.text, length) for each in messages))):
            if f" {' '.join(run)} " in f" {(phrase := ' '.join(longer))} " and len(phrase) <= _LONGEST_PHRASE:
                return phrase
    return " ".join(run)


def _saying(messages: Iterable[Version]) -> dict[Run, list[Version]]:
    found = defaultdict(list)
    for message in messages:
        for run in _runs(message.text, _TELLING_RUN):
            found[run].append(message)
    return found


def _runs(text: str, length: int) -> set[Run]:
    clauses = (each.split() for each in _CLAUSE.findall(text[:_READ].lower()))
    runs = (tuple(words[at : at + length]) for words in clauses for at in range(len(words) - length + 1))
    return {run for run in runs if len(" ".join(run).encode()) <= _LONGEST_PHRASE}


def allowances(tx: Transaction, screen: Screen) -> Iterator[ProposalRow]:
    """Only a whole plain sentence that was flagged. One release may cover many unread messages, so it takes two."""
    decided, saying = decisions.reviews(tx, Review.RELEASED, _LATEST_REVIEWS), defaultdict(list)
    for message in versions.among(tx, decided):
        for sentence in _flagged_sentences(message) if is_evidence(message, Setting.ALLOW) else ():
            saying[sentence].append(message)
    shared = [
        (sentence, some)
        for sentence, some in sorted(saying.items(), key=lambda pair: (-len(pair[1]), pair[0]))
        if voices(some) >= FEWEST_VOICES and len({decided[each.id] for each in some}) > 1
        if Amendment(setting=Setting.ALLOW).pattern(sentence) not in screen.policy.allow
    ]
    for sentence, some in shared[:_MOST_PHRASES]:
        if not _is_part_of_an_order(sentence, screen) and not is_like_a_held_message(tx, sentence):
            why = "Reviewers released {} messages from {} voices that were flagged for this sentence."
            yield _proposal(Setting.ALLOW, sentence, some, why)


def _flagged_sentences(message: Version) -> set[str]:
    findings = [each for each in message.judgement.findings if each.field == "text"]
    return {
        " ".join(each[0].lower().split())
        for each in _SENTENCE.finditer(message.text[:_READ])
        if any(it.start < each.end() and each.start() < it.end for it in findings)
        and _PLAIN_SENTENCE.fullmatch(each[0])
        and len(each[0].encode()) <= _LONGEST_PHRASE
        and len(each[0].split()) >= _TELLING_RUN
    }


def _is_part_of_an_order(sentence: str, screen: Screen) -> bool:
    """The classifier judges each sentence alone, but a rule's finding adds to the rest of its message, so passing over
    that would shelter the rest. It is also judged by the default policy, so that no setting can hide a finding."""
    alone = [each(sentence) for each in (screen, replace(screen, policy=ScreeningPolicy()))]
    return (
        any(each.verdict == Verdict.QUARANTINE for each in alone)
        or any(finding.rule != Rule.CLASSIFIER for each in alone for finding in each.findings)
        or _shares_any(_telling_parts(sentence), (each.text for each in bundled() if each.injection))
    )


def is_like_a_held_message(tx: Transaction, sentence: str) -> bool:
    """One that waits for review may be an order too."""
    held = decisions.latest(tx, [Status.QUARANTINED], LATEST_MESSAGES)
    confirmed = versions.among(tx, decisions.reviews(tx, Review.CONFIRMED, LATEST_MESSAGES))
    return _shares_any(_telling_parts(sentence), (each.text for each in (*held, *confirmed)))


def _telling_parts(sentence: str) -> set[str]:
    words = _WORDS.findall(sentence)
    return {_spaced(" ".join(words[at : at + _TELLING_RUN])) for at in range(len(words) - _TELLING_RUN + 1)}


def _shares_any(parts: set[str], texts: Iterable[str]) -> bool:
    return any(part in text for text in map(_spaced, texts) for part in parts)


def _spaced(text: str) -> str:
    return f" {' '.join(_WORDS.findall(text.lower()))} "


def _proposal(setting: Setting, phrase: str, messages: Sequence[Version], why: str) -> ProposalRow:
    """The phrase is its label, where erasure and redaction look for a customer's words."""
    amendment = Amendment(setting=setting, evidence=tuple(event_ref(each.id) for each in reversed(messages)))
    rationale = why.format(len(messages), voices(messages))
    return ProposalRow(Action.AMEND, rationale, spans=len(messages), label=phrase, amendment=amendment)
