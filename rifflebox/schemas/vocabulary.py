"""The closed sets of words that records use. Their values are stored, so none is ever renamed."""

from enum import StrEnum


class Tier(StrEnum):
    ANONYMOUS = "anonymous"
    CUSTOMER = "customer"
    STAFF = "staff"
    AUTHORITY = "authority"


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
    UNMATCHED = "unmatched"
    OTHER_LANGUAGE = "other-language"
    NO_CONTENT = "no-content"
    REPEAT = "repeat"
    EMPTY = "empty"


class Substance(StrEnum):
    """What a span is made of. Only a topic is embedded."""

    TOPIC = "topic"
    OTHER_LANGUAGE = "other-language"
    ABUSE = "abuse"
    PRAISE = "praise"
    COURTESY = "courtesy"
    FILLER = "filler"
    SYMBOLS = "symbols"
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


class State(StrEnum):
    TENTATIVE = "tentative"
    CONFIRMED = "confirmed"
    CONTESTED = "contested"
    STALE = "stale"
    MERGED = "merged"
    ARCHIVED = "archived"
    RETRACTED = "retracted"


ENDED = (State.MERGED, State.ARCHIVED, State.RETRACTED)


class Action(StrEnum):
    """What a proposal does. The last four come only from a person."""

    MERGE = "merge"
    SPLIT = "split"
    PROMOTE = "promote"
    MOVE = "move"
    ARCHIVE = "archive"
    BOILERPLATE = "boilerplate"
    TOPICAL = "topical"
    RENAME = "rename"
    PIN = "pin"
    UNPIN = "unpin"
    IMPORT = "import"


class Decision(StrEnum):
    OPEN = "open"
    APPLIED = "applied"
    REJECTED = "rejected"
    UNDONE = "undone"
    OUTDATED = "outdated"
