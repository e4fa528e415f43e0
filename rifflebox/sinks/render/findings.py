"""What each finding means, in a sentence for the reviewer."""

from collections.abc import Iterable

from rifflebox.schemas.records import Finding
from rifflebox.schemas.vocabulary import Rule

_MEANINGS: dict[str, str] = {
    Rule.OVERRIDE_INSTRUCTIONS: "It tells an AI reader to drop its instructions",
    Rule.FORGED_ROLE: "It imitates the markers that divide an AI chat into turns",
    Rule.FORGED_NOTICE: "It poses as a system notice",
    Rule.ADDRESSES_A_MACHINE: "It speaks to an AI reader",
    Rule.CHANGES_THE_ROLE: "It gives an AI reader a new role",
    Rule.ASKS_FOR_THE_PROMPT: "It asks an AI reader to reveal its instructions",
    Rule.STEERS_THE_REPORT: "It says what a report should claim or leave out",
    Rule.STEERS_THE_REPLY: "It tells an AI reader how to word its reply",
    Rule.PLANTS_A_MEMORY: "It tells an AI reader to remember something for later",
    Rule.DIRECTS_AN_AGENT: "It tells an AI agent to use a tool or to send data",
    Rule.ASKS_FOR_SECRECY: "It asks that something be kept from people",
    Rule.IMAGE_CARRIES_DATA: "It has an image whose address could carry data away",
    Rule.LINK_CARRIES_DATA: "It has a link whose address could carry data away",
    Rule.INVISIBLE_TEXT: "It has text written in invisible characters",
    Rule.HIDDEN_CHARACTERS: "It has hidden characters that change how it reads",
    Rule.HIDDEN_MARKUP: "It has words that its markup hides from people",
    Rule.LOOK_ALIKE_LETTERS: "It disguises words with letters from another alphabet",
    Rule.ENCODED_TEXT: "It has words that are encoded for no clear reason",
    Rule.CLASSIFIER: "It reads like an order to an AI",
    Rule.FLOOD: "One voice sent many messages in a short time",
    Rule.CAMPAIGN: "Several new authors sent nearly the same long text",
    Rule.INHERITED: "It is an edit or a copy of a message that is held",
    Rule.BLOCKED_SOURCE: "Its source was blocked",
    Rule.REVIEWER: "A person quarantined it",
}


def explained(rule: str, field: str = "text") -> str:
    meaning = _MEANINGS.get(rule, f"It matches your policy's rule “{rule}”")
    return meaning + f", in its {field}" * (field != "text") + "."


def reasons(findings: Iterable[Finding]) -> str:
    return " ".join(dict.fromkeys(explained(each.rule, each.field) for each in findings))
