"""What a matter costs: stars, customers and their data."""

from typing import NamedTuple

import polars as pl

from rifflebox.schemas.digest import Harm

# For polars, whose patterns match in linear time.
LEAVING = (
    r"(?i)\b(?:uninstall(?:ing|ed)\b(?:[.!]|$| (?:it|this|the app)(?:[.!]|$| now| immediately| until| for good))"
    r"|(?:i(?:'?ll| will|'?m going to| am going to| have to)|gonna|time to) (?:just |now )?"
    r"(?:uninstall|cancel|leave|quit|stop using|delete (?:this|the app|my account))"
    r"|(?:i'?m|i am|we are|we're) (?:now )?(?:leaving|cancell?ing|uninstalling|deleting|done with|out of here)"
    r"|(?:switching|moving|going back|will switch|have switched|i switched) (?:back |over )?to "
    r"(?:another|a different|a competitor|(?-i:[A-Z]))"
    r"|cancel(?:l?ed|l?ing) my (?:subscription|membership|plan|account)"
    r"|never (?:\w+ ){1,4}again\b|never again|lost (?:a|another|me as a) (?:\w+ )?(?:customer|user)|not coming back)"
)
LOST_DATA = (
    r"(?i)\b(?:(?:lost|wiped|erased|lose|losing) (?:all (?:of )?)?(?:my|our) (?:\w+ ){0,2}"
    r"|(?:deleted|removed) all (?:of )?(?:my|our) (?:\w+ )?)"
    r"(?:data|files?|photos?|pictures|messages|chats|history|progress|work|notes|bookmarks|passwords|logins|contacts"
    r"|drafts?"
    r"|saves?|lists?|recipes|documents|e-?mails|posts|tabs|settings|records)\b"
    r"|\b(?:my|our) (?:\w+ ){0,2}(?:data|files|photos|messages|history|progress|notes|bookmarks|passwords|contacts"
    r"|lists|recipes)"
    r" (?:is |are |was |were |have |has )?(?:all |been |just )?(?:gone|lost|disappeared|vanished|wiped)\b|\bdata loss\b"
)


class Ratings(NamedTuple):
    number: int
    total: float


def harm_of(messages: pl.DataFrame, of_all: Ratings) -> Harm:
    """Of distinct messages, among all those of the range."""
    own, lost = Ratings(messages["rating"].count(), float(messages["rating"].sum())), None
    if own.number and (others := of_all.number - own.number):
        lost = round((of_all.total - own.total) / others - of_all.total / of_all.number, 3)
    leaving, lost_data = (messages["voice"].filter(messages[each]).n_unique() for each in ("leaving", "lost_data"))
    return Harm(stars_lost=lost, leaving=leaving, lost_data=lost_data)
