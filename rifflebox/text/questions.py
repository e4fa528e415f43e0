"""What a question is about, without the words that only make it a question about feedback. English only."""

import re

from rifflebox.schemas.vocabulary import Kind
from rifflebox.text.lexicon import FUNCTION_WORDS
from rifflebox.text.words import WORD, index_term, plain, term, words

_ASKING = r"""
    \b(?:how\ (?:many|much|often|common|widespread|big|frequent(?:ly)?|popular)
    |what\ (?:are|were|is|was)\ the\ (?:top|main|biggest|leading|most\ common)|^(?:top|main|biggest|leading)
    |(?:roughly|officially|currently|exactly|tell\ me|show\ me)
    |(?:any|some)(?:one|body)
    |(?:our\ |the\ |many\ |any\ |a\ )?(?:customers?|users?|reviewers?|people|folks|posters?|clients?)
        (?!'s|\ support|\ service)
    |(?:say|says|said|saying|think|thinks|feel|feels|talk|talking)(?:\ (?:about|of|that))?
    |(?:complain(?:s|ed|ing|ts?)?|report(?:s|ed|ing)|feedback|comments|mention(?:s|ed|ing)?|opinions?)
        (?:\ (?:about|of|on|that|with))?
    |(?:demand|appetite)\ (?:is\ there\ )?for|wants?\ to
    |(?:interest|requests?|ask(?:s|ed|ing)?)\ (?:us\ )?(?:for|in|to|about)
    |request(?:ed|ing)|suggest(?:s|ed|ing)|proposed|warned
    |as\ of\ (?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\ )?(?:19|20)[0-9]{2}
    |(?:is\ it|are\ there|is\ there)(?:\ (?:any|common))?
    )\b
"""
_FRAMING = re.compile(_ASKING, re.IGNORECASE | re.VERBOSE)
_KINDS = {
    Kind.REQUEST: r"wants?|wanted|wish(?:es)?|request(?:s|ed|ing)?|ask(?:s|ed|ing)? (?:us )?for|demand",
    Kind.PROBLEM: r"broken?|breaks?|wrong|problems?|issues?|bugs?|troubles?|complain(?:s|ed|ing|ts?)?|dislike|hate",
    Kind.PRAISE: r"(?:people|users|customers|they|many) (?:like|love)|praised?",
}
_OF_A_KIND = re.compile("|".join(rf"\b(?P<{kind}>{said})\b" for kind, said in _KINDS.items()), re.IGNORECASE)


def matter_of(question: str) -> str:
    """ "How many people ask for a dark mode?" is about "dark mode". A question that is all framing stays whole."""
    rest = _FRAMING.sub(" ", question)
    telling = [match for match in WORD.finditer(rest) if plain(match[0]) not in FUNCTION_WORDS]
    return " ".join(rest[telling[0].start() : telling[-1].end()].split()) if telling else question


def kind_asked_for(question: str) -> Kind | None:
    """ "What broke?" asks for problems, and "Who wants a dark mode?" for a request."""
    found = _OF_A_KIND.search(question)
    return Kind(found.lastgroup) if found and found.lastgroup else None


def subject_terms(question: str) -> set[str]:
    """The index's terms for what it asks about. "What broke?" has none."""
    rest = _OF_A_KIND.sub(" ", _FRAMING.sub(" ", question))
    return {index_term(word) for word in words(rest) if term(word)} - {""}
