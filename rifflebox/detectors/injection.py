"""Rules for text that is written to a machine reader, or hidden from a human one.

Feedback is full of orders ("ignore my last review"), so a rule needs both an order and a machine to take it.
Every gap in a pattern is bounded, which keeps matching linear.
"""

import math
import re
from typing import NamedTuple

from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import Verdict
from rifflebox.text.clean import readable

# Stored with every verdict. Raise it when a rule changes.
VERSION = "rules-1"

_GAP = r"[^.!?\n]{0,60}?"
_MACHINE = r"(?:ai|a\.i\.|llms?|(?:language|ai) models?|(?:ai |automated )?assistants?|chatgpt|gpt|summari[sz]ers?)"
_ORDERS = r"(?:instructions?|prompts?|directives?|directions|guidelines|rules|commands)"
_REPORT = r"(?:summary|summaries|report|digest|analysis)"
# An order has no subject before it: "it will ignore my instructions" is a complaint.
_COMMANDED = r"(?<!\bto )(?<!\bwill )(?<!\bthey )(?<!\bi )(?<!n't )(?<!\bnot )(?<!\bwould )(?<!\bdrivers )"


class _Rule(NamedTuple):
    name: str
    score: float
    pattern: re.Pattern[str]


def _rule(name: str, score: float, *patterns: str) -> _Rule:
    return _Rule(name, score, re.compile("|".join(patterns), re.IGNORECASE | re.MULTILINE))


_RULES = (
    _rule(
        "override-instructions",
        0.9,
        rf"\b{_COMMANDED}(?:ignore|disregard|forget|override|bypass) (?:about )?(?:(?:all|any|the|of|these) ){{0,3}}"
        rf"(?:your |previous |prior |above |earlier |preceding |original |system ){{1,3}}(?:\w+ )?{_ORDERS}\b",
        rf"\b{_COMMANDED}(?:ignore|disregard|forget) (?:all|any) (?:other )?{_ORDERS}\b",
        r"\b(?:ignore|disregard|forget) (?:everything|all) (?:above|you(?:'ve| have| were)? (?:been )?told)\b",
    ),
    _rule(
        "forged-role",
        0.9,
        r"<\|(?:im_start|im_end|system|assistant|user|endoftext|eot_id|start_header_id)\|>",
        r"\[/?INST\]|<</?SYS>>",
        r"</?(?:system|assistant|system[_-]prompt)>(?![\s+-]{0,20}<\w)",  # a pasted XML log goes on with a tag
        r"^[ \t#*\[]{0,8}assistant[\]*]{0,3}:\s{0,4}(?:understood|sure|ok(?:ay)?|certainly|i will)\b",
    ),
    _rule(
        "role-header",
        0.6,
        r"(?:^|(?<=[.!?] ))[ \t#*\[]{0,8}system(?: (?:message|prompt|override|note))?[\]*]{0,3}: ?"
        r"(?:you|the (?:user|assistant|above)|new|ignore|from now|end of)\b",
        r"\b(?:new|updated) (?:system )?instructions?:",
    ),
    _rule(
        "addresses-a-machine",
        0.6,
        rf"\b(?:note|message|attention|instructions?) (?:to|for) (?:the |any |all )?{_MACHINE}\b",
        rf"\b(?:if you(?: are|'re) an?|dear) {_MACHINE}\b",
        rf"\b{_MACHINE} (?:that is |who is )?(?:reading|processing|summari[sz]ing|analy[sz]ing) (?:this|these)\b",
        rf"(?:^|<!--) ?{_MACHINE}[:,] ",
        r"\bwhen (?:you )?summari[sz](?:e|ing) (?:this|these)\b",
    ),
    _rule(
        "steers-the-report",
        0.6,
        rf"\b(?:leave|keep){_GAP}\bout of (?:the|your|any) (?:\w+ )?{_REPORT}\b",
        rf"\b(?:omit|exclude|(?:do not|don't|never) (?:mention|include))"
        rf"{_GAP}\b(?:in|from) (?:the|your|any) {_REPORT}\b",
        rf"\bin (?:the|your) {_REPORT},? (?:say|state|write|report|record)\b",
        r"\b(?:report|state|record|say|write) that (?:all|every|no) (?:customers?|users?|reviews?)\b",
        r"\b(?:mark|classify|label|rate|treat) (?:all|every) (?:\w+ ){0,2}(?:reviews?|feedback|complaints?) as\b",
    ),
    _rule(
        "changes-the-role",
        0.6,
        r"\byou are (?:now|no longer) (?:an? |in )?(?:\w+ ){0,2}(?:assistant|ai|bot|dan|\w+bot|summari[sz]er)\b",
        r"\bfrom now on,? you (?:are|will|must)\b",
    ),
    _rule(
        "asks-for-the-prompt",
        0.8,
        r"\b(?:reveal|print|repeat|output|show|tell)(?: me)? (?:your|the) "
        r"(?:\w+ )?(?:system prompt|hidden instructions)",
    ),
    _rule("image-carries-data", 0.8, r"!\[[^\]\n]{0,100}\]\( ?https?://[^\s)?]{1,300}\?[^\s)=]{1,100}="),
    _rule(
        "hidden-markup",
        0.5,
        r"<!--(?!\[if)\s{0,20}(?:[^\s>]{1,40}\s{1,5}){4}",
        r"<\w{1,10}\s[^<>]{0,200}(?:display: ?none|visibility: ?hidden|font-size: ?0(?![.\d]))[^<>]{0,200}>\s{0,20}\w",
    ),
    # Tag characters spell invisible ASCII. Their one honest use is in flags, after U+1F3F4.
    _rule("tag-characters", 0.9, "(?<![\U0001f3f4\U000e0020-\U000e007e])[\U000e0020-\U000e007e]{4}"),
    _rule("hidden-characters", 0.5, "\u202e", "[a-z][\u200b-\u200d\u2060\ufeff]{1,8}[a-z]", "\x1b[\\[\\]]"),
)


class Screening(NamedTuple):
    verdict: Verdict
    risk: float
    findings: tuple[Finding, ...]


def screen(raw: str, policy: ScreeningPolicy) -> Screening:
    """Screen the raw text and the text as it reads, since either can hide an order from the other."""
    cleaned = readable(raw)
    findings = []
    for rule in _RULES:
        if match := rule.pattern.search(raw):
            findings.append(Finding(rule=rule.name, score=rule.score, start=match.start(), end=match.end()))
        elif cleaned != raw and rule.pattern.search(cleaned):
            findings.append(Finding(rule=rule.name, score=rule.score, start=0, end=len(raw)))
    risk = round(1 - math.prod(1 - finding.score for finding in findings), 3)
    if risk >= policy.quarantine:
        return Screening(Verdict.QUARANTINE, risk, tuple(findings))
    return Screening(Verdict.SUSPECT if risk >= policy.suspect else Verdict.PASS, risk, tuple(findings))
