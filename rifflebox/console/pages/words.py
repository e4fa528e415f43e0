"""What pages call each stored word, for people who have not read the docs. Addresses and JSON keep the stored ones."""

from datetime import timedelta

from rifflebox.ledger.queries.selection import length_of
from rifflebox.schemas.vocabulary import Review
from rifflebox.text.prose import counted

# The name, and what it means where the name does not say it all. A word that is not here is plain as it is.
_WORDS: dict[str, tuple[str, str]] = {
    # A message's status
    "pending": ("waiting", "It has come in, and is not sorted yet."),
    "attached": ("in a concept", "It counts towards at least one concept."),
    "residual": ("set aside", "It is kept, and counts towards no concept."),
    "quarantined": ("quarantined", "It is held back, and counts for nothing until it is released."),
    "retracted": ("retracted", "It no longer counts, and is kept in the history."),
    # Screening
    "pass": ("nothing suspicious", ""),
    "suspect": ("suspect", "It may be aimed at an AI reader. It is counted, but not quoted."),
    "quarantine": ("quarantined", ""),
    "anonymous": ("anonymous", "Anyone can write to this source."),
    "customer": ("customer", "Its writers are signed in, so it weighs more."),
    "staff": ("staff", "What it says can be made a belief."),
    "authority": ("authority", "What it says becomes a belief."),
    # Why a message is set aside
    "unmatched": ("too few say it", "It becomes part of a concept when others say the same."),
    "no-content": ("says nothing specific", ""),
    "other-language": ("in another language", ""),
    "own-output": ("written by Rifflebox", "It is a copy of one of our own reports."),
    "owned-fact": ("a fact kept elsewhere", "Another system is the place for it, as for an order's status."),
    "know-how": ("a workaround or a way of working", "It is under Workarounds, or in the Playbook."),
    "belief": ("from an authority", "It is recorded under Beliefs."),
    "repeat": ("said already", ""),
    "failed": ("failed", ""),
    "filler": ("about nothing in particular", ""),
    "courtesy": ("a greeting or thanks", ""),
    "symbols": ("only emoji or signs", ""),
    # A concept
    "tentative": ("only a few say it", "Too few people have said it for it to be confirmed."),
    "confirmed": ("many say it", "That does not make it true."),
    "contested": ("disputed", "People disagree about it."),
    "stale": ("not raised lately", ""),
    "boilerplate": ("said in passing", "It is about nothing in particular, so the digest leaves it out."),
    "pinned": ("pinned", "It keeps its name and its messages."),
    # An incident, and a comparison
    "ongoing": ("still going on", ""),
    "settled": ("the new normal", "It did not come back down."),
    "withdrawn": ("withdrawn", "Its messages no longer show a rise of their own."),
    "unclear": ("no clear change", ""),
    # A belief
    "current": ("in force", ""),
    "upcoming": ("not yet in force", ""),
    "superseded": ("superseded", "A newer belief has taken its place."),
    "outranked": ("overruled", "A higher authority says otherwise."),
    "withheld": ("on hold", "What it rests on is in doubt."),
    # How a message differs from a belief
    "quantity": ("gives another number", ""),
    "date": ("gives another date", ""),
    "polarity": ("says the opposite", ""),
    "wording": ("puts it otherwise", ""),
    # Know-how
    "unverified": ("unverified", "It is customers' own advice, which nobody has checked."),
    "accept-line": ("accept a line of the playbook", ""),
    "reject-line": ("reject a line of the playbook", ""),
    "undo-line": ("undo a line of the playbook", ""),
    # A proposal, and what the log records
    "outdated": ("no longer needed", "Later changes left nothing to do."),
    "promote": ("new concept", ""),
    "amend": ("change the policy", ""),
    "drifted": ("split off a new meaning", ""),
    "dissolve": ("break up", ""),
    "topical": ("list it again", ""),
    "unmerge": ("undo a merge", ""),
    "believe": ("new belief", ""),
    "move-to-theme": ("move to a theme", ""),
    "confirm": ("keep out", ""),
    "batch-full": ("sort new messages", ""),
    "flush": ("sort new messages", ""),
    "activity": ("look for changes", ""),
    "asked": ("look for changes", ""),
    "decay": ("age the concepts", ""),
    "themes": ("arrange the themes", ""),
    "incidents": ("look for incidents", ""),
    "reembed": ("change the model", ""),
    "relate": ("add a relation", ""),
    "unrelate": ("remove a relation", ""),
    "update": ("changed", ""),
    "add": ("new", ""),
    "discard": ("set aside", ""),
    "refine": ("its name or counts", ""),
}
# What a commit counts, in the singular.
_COUNTED = {
    "events": ("message", ""),
    "update": ("change", " to a concept"),
    "add": ("new concept", ""),
    "discard": ("point", " set aside"),
    "incidents": ("incident", ""),
}


def called(word: str) -> str:
    return _entry(word)[0]


def meaning(word: str) -> str:
    return _entry(word)[1]


def spelt_out(length: str) -> str:
    """A selection's `last`, such as 7d. Hours are counted back in another way than days, so they stay hours."""
    if not (time := length_of(length)):
        return length
    return counted(time // timedelta(hours=1), "hour") if "h" in length.lower() else counted(time.days, "day")


def tally(counts: dict[str, int]) -> str:
    def said(name: str, count: int) -> str:
        noun, rest = _COUNTED.get(name, ("", called(name)))
        return f"{count:,} {noun}{'s' * (bool(noun) and count != 1)}{rest}"

    return ", ".join(said(name, count) for name, count in counts.items() if count)


def _entry(word: str) -> tuple[str, str]:
    if word is Review.CONFIRMED:  # it is spelt as a concept's state is
        return "kept out", "A person has confirmed its quarantine."
    return _WORDS.get(word, (word.replace("-", " ").replace("_", " "), ""))
