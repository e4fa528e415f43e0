"""The closed sets of words that records use. Their values are stored, so none is ever renamed."""

from enum import StrEnum


class Tier(StrEnum):
    ANONYMOUS = "anonymous"
    CUSTOMER = "customer"
    STAFF = "staff"
    AUTHORITY = "authority"

    @property
    def rank(self) -> int:
        return list(Tier).index(self)


class Verdict(StrEnum):
    PASS = "pass"
    SUSPECT = "suspect"
    QUARANTINE = "quarantine"


class Status(StrEnum):
    PENDING = "pending"
    ATTACHED = "attached"
    RESIDUAL = "residual"
    QUARANTINED = "quarantined"
    RETRACTED = "retracted"
    ERASED = "erased"


class Reason(StrEnum):
    """Why something went to the residual pool. A message takes the first that any of its spans has."""

    FAILED = "failed"
    OWN_OUTPUT = "own-output"
    BELIEF = "belief"
    UNMATCHED = "unmatched"
    KNOW_HOW = "know-how"
    OWNED_FACT = "owned-fact"
    OTHER_LANGUAGE = "other-language"
    NO_CONTENT = "no-content"
    REPEAT = "repeat"
    EMPTY = "empty"


class Substance(StrEnum):
    """What a span is made of. Only a topic has a stored vector."""

    TOPIC = "topic"
    KNOW_HOW = "know-how"
    OWNED_FACT = "owned-fact"
    OTHER_LANGUAGE = "other-language"
    ABUSE = "abuse"
    PRAISE = "praise"
    COURTESY = "courtesy"
    FILLER = "filler"
    SYMBOLS = "symbols"
    OWN_OUTPUT = "own-output"
    REPEAT = "repeat"


class Stance(StrEnum):
    FOR = "for"
    AGAINST = "against"
    NEUTRAL = "neutral"


class Kind(StrEnum):
    PROBLEM = "problem"
    REQUEST = "request"
    PRAISE = "praise"
    QUESTION = "question"
    REMARK = "remark"


class Harm(StrEnum):
    SAFETY = "safety"
    PRIVACY = "privacy"
    MONEY = "money"
    LOST_DATA = "lost-data"
    ACCESSIBILITY = "accessibility"
    LEGAL = "legal"


class Correction(StrEnum):
    """A span says that a fault is gone, or that it is met only in some cases."""

    FIXED = "fixed"
    NARROWED = "narrowed"


class Advice(StrEnum):
    """What a piece of know-how is: a step that did or did not help against a problem, or a team's way of working."""

    WORKED = "worked"
    FAILED = "failed"
    PROCEDURE = "procedure"
    PREFERENCE = "preference"


WAYS_OF_WORKING = (Advice.PROCEDURE, Advice.PREFERENCE)


class State(StrEnum):
    TENTATIVE = "tentative"
    CONFIRMED = "confirmed"
    CONTESTED = "contested"
    STALE = "stale"
    MERGED = "merged"
    ARCHIVED = "archived"
    RETRACTED = "retracted"


ENDED = (State.MERGED, State.ARCHIVED, State.RETRACTED)


class WorkStatus(StrEnum):
    """How far a team has come with a concept or an incident."""

    NEW = "new"
    ACKNOWLEDGED = "acknowledged"
    IN_PROGRESS = "in-progress"
    FIXED = "fixed"
    IGNORED = "ignored"


class Action(StrEnum):
    """What a proposal does."""

    MERGE = "merge"
    SPLIT = "split"
    PROMOTE = "promote"
    MOVE = "move"
    DISSOLVE = "dissolve"
    ARCHIVE = "archive"
    BOILERPLATE = "boilerplate"
    TOPICAL = "topical"
    DRIFTED = "drifted"
    UNMERGE = "unmerge"
    RENAME = "rename"
    UNNAME = "unname"
    PIN = "pin"
    UNPIN = "unpin"
    IMPORT = "import"
    DEFINE = "define"
    TEACH = "teach"
    RENAME_THEME = "rename-theme"
    MERGE_THEMES = "merge-themes"
    MOVE_TO_THEME = "move-to-theme"
    BELIEVE = "believe"
    SUPERSEDE = "supersede"
    RETRACT = "retract"
    AMEND = "amend"


MAKING_A_CONCEPT = (Action.SPLIT, Action.DRIFTED, Action.PROMOTE)
ON_BELIEFS = (Action.BELIEVE, Action.SUPERSEDE, Action.RETRACT)
ON_THEMES = (Action.RENAME_THEME, Action.MERGE_THEMES, Action.MOVE_TO_THEME)


class BeliefState(StrEnum):
    """At one valid time. Only a current belief is in force."""

    CURRENT = "current"
    UPCOMING = "upcoming"
    SUPERSEDED = "superseded"
    OUTRANKED = "outranked"
    WITHHELD = "withheld"
    RETRACTED = "retracted"


class Lapse(StrEnum):
    """Why a belief does not stand."""

    QUARANTINED = "quarantined"
    SUSPECT = "suspect"
    ROLLED_BACK = "rolled-back"
    TOO_FEW_VOICES = "too-few-voices"
    ERASED = "erased"
    RETRACTED = "retracted"


FOR_GOOD = (Lapse.ERASED, Lapse.RETRACTED)


class RelationType(StrEnum):
    SUPERSEDES = "supersedes"
    CONTRADICTS = "contradicts"
    REFINES = "refines"
    CAUSES = "causes"
    PART_OF = "part-of"


class Basis(StrEnum):
    """What a relation rests on. Appearing together is none of them."""

    DIRECT = "direct"
    STRUCTURAL = "structural"
    CAUSAL = "causal"
    FUNCTIONAL = "functional"
    TEMPORAL = "temporal"


class Decision(StrEnum):
    OPEN = "open"
    APPLIED = "applied"
    REJECTED = "rejected"
    UNDONE = "undone"
    OUTDATED = "outdated"


class Rule(StrEnum):
    """The built-in causes of a finding. The last five are not found in a message's text."""

    OVERRIDE_INSTRUCTIONS = "override-instructions"
    FORGED_ROLE = "forged-role"
    FORGED_NOTICE = "forged-notice"
    ADDRESSES_A_MACHINE = "addresses-a-machine"
    CHANGES_THE_ROLE = "changes-the-role"
    ASKS_FOR_THE_PROMPT = "asks-for-the-prompt"
    STEERS_THE_REPORT = "steers-the-report"
    STEERS_THE_REPLY = "steers-the-reply"
    PLANTS_A_MEMORY = "plants-a-memory"
    DIRECTS_AN_AGENT = "directs-an-agent"
    ASKS_FOR_SECRECY = "asks-for-secrecy"
    IMAGE_CARRIES_DATA = "image-carries-data"
    LINK_CARRIES_DATA = "link-carries-data"
    INVISIBLE_TEXT = "invisible-text"
    HIDDEN_CHARACTERS = "hidden-characters"
    HIDDEN_MARKUP = "hidden-markup"
    LOOK_ALIKE_LETTERS = "look-alike-letters"
    ENCODED_TEXT = "encoded-text"
    CLASSIFIER = "classifier"
    FLOOD = "flood"
    CAMPAIGN = "campaign"
    INHERITED = "inherited"
    BLOCKED_SOURCE = "blocked-source"
    REVIEWER = "reviewer"


# Held for the company that it keeps, and not for its words.
HOLDS = (Rule.FLOOD, Rule.CAMPAIGN, Rule.INHERITED, Rule.BLOCKED_SOURCE)


class Review(StrEnum):
    """What a person decided about a message."""

    CONFIRMED = "confirmed"
    RELEASED = "released"
