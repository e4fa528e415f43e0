"""Replace personal data and secrets with a mark. Every pattern is bounded, so matching is linear."""

import re
from collections.abc import Callable, Collection

from rifflebox.text.decoding import DEEPEST, encoded_parts, holds_words
from rifflebox.text.words import UNSPACED

# What a reader does not see inside a value, and what they see as the gap between its groups.
_UNSEEN = r"(?:[\u00ad\u200b-\u200f\u2060\ufeff]|</?(?:b|i|u|em|strong|span|wbr)>){0,3}"
_GAP = r"(?:[ \u00a0\u200b\u202f\u2010-\u2013-]|&nbsp;)"
_WIDE_GAP = rf"(?:{_GAP}|[.\r\n]){{1,3}}"
_LEAD_IN = r"(?:\s{0,3}(?:is|was|[:=#-])){0,2}\s{0,3}[\"']?"

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\w+/=\s\\:,]*+(?:-----END [A-Z ]{0,40}-----)?")
_KEY = re.compile(
    r"(?<![\w-])(?:"
    r"[sprk]k[-_](?=[\w-]{0,60}\d)[\w-]{16,}|(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|AIza[\w-]{30,}|hf_\w{30,}"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)"
)
_NAMED_SECRET = re.compile(
    r"(?:authorization: basic|(?:session(?:_?id)?|sessid)(?==)"
    r"|api[ _-]?key|(?:access|secret|licen[cs]e)[ _-]key|secret|token|bearer"
    r"|pass(?:word|wd|code)|pwd|\b(?:pw|pass)(?= ?[:=]))"
    rf"[\"']?{_LEAD_IN}"
    r"(?P<value>(?=[^\s\"']{0,60}\d)(?=[^\s\"']{0,60}[a-z])(?:[^\s\"'<>,;&\[]|&(?!\w{1,40}=)){6,})",
    re.IGNORECASE,
)
_QUOTED_PASSWORD = re.compile(
    r"\b(?:pass(?:word|wd|code)|pwd)(?:(?: is| was)(?= ?[\"'][^\"'\n]{0,60}\d)|[\"']? ?[:=]) ?[\"']"
    r"(?P<value>[^\"'\n]{4,60})(?=[\"'])",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{1,100}:(?P<value>[^\s/@]{1,200})(?=@)")
_NAMED_CODE = re.compile(
    rf"\b(?:pin(?: code| number)?|cv[vc]2?|security code){_LEAD_IN}(?P<value>\d{{3,8}})\b", re.IGNORECASE
)
_RANDOM_TOKEN = re.compile(r"(?<![\w+/-])[A-Za-z0-9]{32,}+(?![\w+/-])")
# In a script without spaces, the words around an address touch it.
_LETTER = rf"[^\W{UNSPACED}\uac00-\ud7af]"
_EMAIL = re.compile(
    rf"(?<!{_LETTER})(?<![.%+-])(?:{_LETTER}|[.%+-]){{1,200}}(?:['’](?:{_LETTER}|[.+-]){{1,60}})?{_UNSEEN}"
    rf"(?:@|＠|%40|&#64;|&#x40;|&commat;| ?[(\[]at[)\]] ?| @ ){_UNSEEN}(?!\dx\.(?:png|jpe?g|gif|webp|svg)\b)"
    rf"(?:(?:{_LETTER}|-){{1,63}}(?:\.| ?[(\[]dot[)\]] ?)){{1,8}}(?:(?![\d_]){_LETTER}){{2,24}}"
)
_IBAN = re.compile(r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", re.IGNORECASE)
_DIGITS = rf"\d{{13,19}}|\d{{4}}(?:{_WIDE_GAP}\d{{4}}){{3}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}"
_CARD = re.compile(rf"(?<![0-9A-Za-z_])(?<!\d[.-])(?:{_DIGITS})(?![0-9A-Za-z_])")
_NAMED_ACCOUNT = re.compile(
    r"\b(?:account|acct|acc|a/c|routing|sort code|card|iban|ssn|policy|member(?:ship)?)\.?"
    r"(?:[ _](?:number|num|no|id)\.?)?"
    rf"{_LEAD_IN}(?P<value>(?!(?:19|20)\d\d-\d\d-\d\d\b)(?:[A-Z]{{1,4}}-?)?\d(?:{_GAP}?\d){{5,33}})",
    re.IGNORECASE,
)
_SOCIAL_SECURITY = re.compile(r"(?<![\w-])\d{3}-\d{2}-\d{4}(?![\w-])")
_PHONE = re.compile(
    r"(?<![0-9A-Za-z_/=+])(?<!\w[.-])(?:"
    rf"\+\d(?:(?:{_GAP}|[.()]){{0,2}}\d){{7,14}}"  # international
    rf"|(?:1(?:{_GAP}|\.))?(?:\(\d{{3}}\) ?|\d{{3}}(?:{_GAP}|\.))\d{{3}}(?:{_GAP}|\.)\d{{4}}"  # North American
    rf"|\(?0(?!\d[ .-]\d\d[ .-](?:19|20)\d\d\b)\d(?:\)?(?:{_GAP}|[./])?\d){{8,10}}"  # national, with a trunk zero
    rf"|\(\d{{2,4}}\) ?\d{{3,5}}{_GAP}\d{{4}}"  # an area code in brackets
    rf"|[6-9]\d{{4}}{_GAP}\d{{5}}|\d{{10,12}}"
    r")(?![0-9A-Za-z_]|[.-]\w)"
)
_NAMED_PHONE = re.compile(
    rf"\b(?:phone|tel|mobile|cell|whatsapp|call|text|reach)(?: (?:number|no\.?|me|us|back|at|on)){{0,3}}{_LEAD_IN}"
    rf"(?P<value>(?!(?:19|20)\d\d-\d\d-\d\d\b)\d(?:{_GAP}?\d){{6,14}})",
    re.IGNORECASE,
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
_MAY_HOLD_ONE = re.compile(r"[\d@＠&=(\[]|-----|pass|pwd|[\w-]{20}", re.IGNORECASE)
_TOO_DEEP = "encoded too deeply to be read"


def redact(text: str, kept_handles: Collection[str] = (), depth: int = 0) -> str:
    text = _redacted_within_encodings(text, depth)
    for pattern, mark, holds in _RULES if _MAY_HOLD_ONE.search(text) else ():
        text = _replace(text, pattern, mark, holds)
    text = _URL.sub(_without_tokens, text)
    kept = {handle.removeprefix("@").lower() for handle in kept_handles}
    for pattern in (_PROFILE, _HANDLE):
        text = _replace(text, pattern, "[handle]", lambda handle: handle.removeprefix("@").lower() not in kept)
    return text


def _redacted_within_encodings(text: str, depth: int) -> str:
    """Words in base64 or hex stay so, for screening to read, and are redacted in place."""
    pieces, done = [], 0
    for start, end, decoded, encode in sorted(encoded_parts(text), key=lambda part: part.start):
        if encode and start >= done and holds_words(decoded):
            marked = redact(decoded, depth=depth + 1) if depth < DEEPEST else _TOO_DEEP
            if marked != decoded:
                pieces += [text[done:start], encode(marked)]
                done = end
    return "".join(pieces) + text[done:]


def _without_tokens(url: re.Match[str]) -> str:
    """A slug has words, and a token switches between digits and letters or between cases."""

    def marked(part: re.Match[str]) -> str:
        switches = len(re.findall(r"\d[A-Za-z]|[a-z][A-Z](?![a-z]{3})", part[0]))
        return "[key]" if switches >= 3 and switches * 8 >= len(part[0]) and not _spells_words(part[0]) else part[0]

    return url[0].removesuffix(url["rest"]) + _PART_OF_A_URL.sub(marked, url["rest"])


def _spells_words(token: str) -> bool:
    return any(holds_words(part.text) for part in encoded_parts(token))


def is_contact(identifier: str) -> bool:
    """Most ids look like some number or key, so only an address or an international phone number counts."""
    return bool(_EMAIL.search(identifier) or (identifier.startswith("+") and _PHONE.fullmatch(identifier)))


def _replace(text: str, pattern: re.Pattern[str], mark: str, holds: Callable[[str], bool]) -> str:
    def marked(match: re.Match[str]) -> str:
        start = match.start("value") if "value" in pattern.groupindex else match.start()
        return text[match.start() : start] + mark if holds(text[start : match.end()]) else match[0]

    return pattern.sub(marked, text)


def _is_card(number: str) -> bool:
    """Groups on one line are a card even when mistyped; any other run of digits must pass Luhn's check."""
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    luhn = (sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])) % 10 == 0
    return luhn or ("\n" not in number and not number.isdecimal() and not number.startswith(("19", "20")))


def _is_iban(text: str) -> bool:
    """The pattern may take in a short word after the number, so each shorter reading is tried too."""
    groups = text.split()
    readings = ("".join(groups[:count]) for count in range(len(groups), 0, -1))
    return any(
        len(code) >= 15 and int("".join(str(int(sign, 36)) for sign in code[4:] + code[:4])) % 97 == 1
        for code in readings
        if code.isascii()
    )


def _looks_random(token: str) -> bool:
    return min(sum(map(str.isdigit, token)), sum(map(str.isalpha, token))) >= 3 and not _spells_words(token)


_RULES: tuple[tuple[re.Pattern[str], str, Callable[[str], bool]], ...] = (
    (_PRIVATE_KEY, "[key]", bool),
    (_URL_PASSWORD, "[key]", bool),
    (_EMAIL, "[email]", bool),
    (_KEY, "[key]", bool),
    (_URL_SECRET, "[key]", lambda value: len(value) >= 16 or (len(value) >= 6 and any(map(str.isdigit, value)))),
    (_SECRET_PATH, "[key]", lambda value: sum(map(str.isdigit, value)) > 2),
    (_QUOTED_PASSWORD, "[key]", bool),
    (_NAMED_SECRET, "[key]", bool),
    (_NAMED_CODE, "[key]", bool),
    (_IBAN, "[account]", _is_iban),
    (_RANDOM_TOKEN, "[key]", _looks_random),
    (_CARD, "[card]", _is_card),
    (_NAMED_ACCOUNT, "[account]", bool),
    (_SOCIAL_SECURITY, "[account]", bool),
    (_PHONE, "[phone]", bool),
    (_NAMED_PHONE, "[phone]", bool),
)
