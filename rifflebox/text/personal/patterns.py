"""Details that have a syntax of their own: keys, tokens, e-mail addresses and handles.

Every pattern is bounded, so matching is linear.
"""

import re
from collections.abc import Callable, Collection, Iterator

from rifflebox.text.decode import encoded_parts, holds_words
from rifflebox.text.personal.marks import Detail, Mark
from rifflebox.text.words import UNSPACED

# What a reader does not see inside a value.
_UNSEEN = r"(?:[\u00ad\u200b-\u200f\u2060\ufeff]|</?(?:b|i|u|em|strong|span|wbr)>){0,3}"
# A stack frame's file and line. After "getToken " it looks like a secret, and after "render@" like a domain.
_NOT_A_FRAME = r"(?![\w./\\(@:~-]{0,200}\.[cm]?[jt]sx?:\d{1,7}:\d{1,7}\)?(?![^\s.,\"'`]))"

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\w+/=\s\\:,]*+(?:-----END [A-Z ]{0,40}-----)?")
_KEY = re.compile(
    r"(?<![\w-])(?:"
    r"[sprk]k[-_](?=[\w-]{0,60}\d)[\w-]{16,}|(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|AIza[\w-]{30,}|hf_\w{30,}"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)"
)
# As headers, logs and settings write it. A password in a sentence is for the tagger.
_NAMED_SECRET = re.compile(
    r"(?:authorization: basic|(?:session(?:_?id)?|sessid)(?==)"
    r"|api[ _-]?key|(?:access|secret|licen[cs]e)[ _-]key|secret|token|bearer"
    r"|pass(?:word|wd|code)|pwd|\b(?:pw|pass)(?= ?[:=]))"
    rf"[\"']?(?:\s{{0,3}}(?:is|was|[:=#-])){{0,2}}\s{{0,3}}[\"']?{_NOT_A_FRAME}"
    r"(?P<value>(?=[^\s\"']{0,60}\d)(?=[^\s\"']{0,60}[a-z])(?:[^\s\"'<>,;&\[]|&(?!\w{1,40}=)){6,})",
    re.IGNORECASE,
)
_QUOTED_PASSWORD = re.compile(
    r"\b(?:pass(?:word|wd|code)|pwd)(?:(?: is| was)(?= ?[\"'][^\"'\n]{0,60}\d)|[\"']? ?[:=]) ?[\"']"
    r"(?P<value>[^\"'\n]{4,60})(?=[\"'])",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{1,100}:(?P<value>[^\s/@]{1,200})(?=@)")
_RANDOM_TOKEN = re.compile(r"(?<![\w+/-])[A-Za-z0-9]{32,}+(?![\w+/-])")
# In a script without spaces, the words around an address touch it.
_LETTER = rf"[^\W{UNSPACED}\uac00-\ud7af]"
EMAIL = re.compile(
    rf"(?<!{_LETTER})(?<![.%+-])(?:{_LETTER}|[.%+-]|\\(?=[_.+-])){{1,200}}(?:['’](?:{_LETTER}|[.+-]){{1,60}})?{_UNSEEN}"
    rf"(?:@|＠|%40|&#64;|&#x40;|&commat;| ?[(\[]at[)\]] ?| @ ){_UNSEEN}(?!\dx\.(?:png|jpe?g|gif|webp|svg)\b)"
    rf"{_NOT_A_FRAME}(?:(?:{_LETTER}|-){{1,63}}(?:\.| ?[(\[]dot[)\]] ?)){{1,8}}(?:(?![\d_]){_LETTER}){{2,24}}"
)
_URL_SECRET = re.compile(
    r"[?&#;](?:[\w.-]{0,30}(?:token|secret|signature|password|credential|session(?:_?id)?|api_?key|sessid)"
    r"|key|sig|auth|code|sid|otp|jwt|ticket|nonce|state|hash|pwd?|pass|invite|reset)="
    r"(?P<value>[\w%.~+/=-]{4,})",
    re.IGNORECASE,
)
_URL = re.compile(r"(?:https?://|\bwww\.)[^\s/?#<>]{1,255}+(?P<rest>[^\s<>\"]*+)", re.IGNORECASE)
_SECRET_PATH = re.compile(
    r"/(?:reset|verify|confirm|activate|invite|token|magic|unsubscribe|auth)[\w-]{0,20}/(?P<value>[\w-]{12,})",
    re.IGNORECASE,
)
_PART_OF_A_URL = re.compile(r"(?<=[/=])[\w-]{16,}+")
_PROFILE = re.compile(
    r"\b(?:(?:twitter|instagram|facebook)\.com|(?<![\w.])(?:x\.com|t\.me)|linkedin\.com/in|reddit\.com/u(?:ser)?)/"
    r"(?P<value>(?!(?:home|login|help|settings|search|explore|share|watch|groups|p|i)\b)"
    r"(?:profile\.php\?id=)?[A-Za-z0-9_][A-Za-z0-9_.-]{1,60}+)",
    re.IGNORECASE,
)
# Not a time or a price ("@5pm"), a rule of a style sheet, an annotation or a package's scope.
_HANDLE = re.compile(
    r"(?<![A-Za-z0-9_@])(?:[@＠](?!\d+(?:[ap]m|x|k|hz|fps|p)?\b)|(?<![\w/])/?u/(?=[\w-]{4}))"
    r"(?!(?:media|import|namespace|font|keyframes|charset|supports|param|[oO]verride|types?|context|id)\b)"
    r"[A-Za-z0-9_]{2,40}+(?:[.@-][A-Za-z0-9_]{1,40}+){0,4}+(?!\(|/[a-z-]++(?:[@/'\"]|$))"
)
# No rule matches a text that has none of these, and most messages have none.
_MAY_HOLD_ONE = re.compile(r"[\d@＠&=(\[/:]|-----|[\w-]{20}")


def find(text: str, kept: Collection[str]) -> Iterator[Detail]:
    """`kept` holds the handles that stay, in lower case and with no @."""
    if not _MAY_HOLD_ONE.search(text):
        return
    for pattern, mark, holds in _RULES:
        yield from matches(text, pattern, mark, holds)
    for url in _URL.finditer(text):
        parts = _PART_OF_A_URL.finditer(text, *url.span("rest"))
        yield from (Detail(*part.span(), Mark.KEY) for part in parts if _is_token(part[0]))
    for pattern in (_PROFILE, _HANDLE):
        yield from matches(text, pattern, Mark.HANDLE, lambda handle: handle.removeprefix("@").lower() not in kept)


def matches(text: str, pattern: re.Pattern[str], mark: Mark, holds: Callable[[str], object]) -> Iterator[Detail]:
    value = "value" if "value" in pattern.groupindex else 0
    return (Detail(*match.span(value), mark) for match in pattern.finditer(text) if holds(match[value]))


def _is_token(part: str) -> bool:
    """A slug has words, and a token switches between digits and letters or between cases."""
    switches = len(re.findall(r"\d[A-Za-z]|[a-z][A-Z](?![a-z]{3})", part))
    return switches >= 3 and switches * 8 >= len(part) and not _spells_words(part)


def _looks_random(token: str) -> bool:
    return min(sum(map(str.isdigit, token)), sum(map(str.isalpha, token))) >= 3 and not _spells_words(token)


def _spells_words(token: str) -> bool:
    return any(holds_words(part.text) for part in encoded_parts(token))


_RULES: tuple[tuple[re.Pattern[str], Mark, Callable[[str], bool]], ...] = (
    (_PRIVATE_KEY, Mark.KEY, bool),
    (_URL_PASSWORD, Mark.KEY, lambda value: value != Mark.KEY),
    (EMAIL, Mark.EMAIL, bool),
    (_KEY, Mark.KEY, bool),
    (_URL_SECRET, Mark.KEY, lambda value: len(value) >= 16 or (len(value) >= 6 and any(map(str.isdigit, value)))),
    (_SECRET_PATH, Mark.KEY, lambda value: sum(map(str.isdigit, value)) > 2),
    (_QUOTED_PASSWORD, Mark.KEY, lambda value: value != Mark.KEY),
    (_NAMED_SECRET, Mark.KEY, bool),
    (_RANDOM_TOKEN, Mark.KEY, _looks_random),
)
