"""What a question is about, without the words that only make it a question about feedback. English only."""

import re

from rifflebox.text.lexicon import FUNCTION_WORDS
from rifflebox.text.words import WORD, plain

_ASKING = r"""
    \b(?:how\ (?:many|much|often|common|widespread|big|frequent(?:ly)?|popular)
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
    |(?:in|during|as\ of)\ (?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\ )?(?:19|20)[0-9]{2}
    |(?:is\ it|are\ there|is\ there)(?:\ (?:any|common))?
    )\b
"""
_FRAMING = re.compile(_ASKING, re.IGNORECASE | re.VERBOSE)


def matter_of(question: str) -> str:
    """ "How many people ask for a dark mode?" is about "dark mode". A question that is all framing stays whole."""
    rest = _FRAMING.sub(" ", question)
    telling = [match for match in WORD.finditer(rest) if plain(match[0]) not in FUNCTION_WORDS]
    return " ".join(rest[telling[0].start() : telling[-1].end()].split()) if telling else question
