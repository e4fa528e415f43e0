"""The amounts and dates that a sentence gives, in a form in which two sentences can be compared. English only."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rifflebox.text.words import plain, term


def _listed(text: str) -> list[str]:
    return text.split()


_ONES = _listed("one two three four five six seven eight nine")
_TEENS = _listed("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
_TENS = _listed("twenty thirty forty fifty sixty seventy eighty ninety")
_SPELT = {word: n for n, word in enumerate(_ONES + _TEENS, 1)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_DAYS_IN = {"second": 1 / 86_400, "minute": 1 / 1_440, "min": 1 / 1_440, "hour": 1 / 24, "hr": 1 / 24, "day": 1.0}
_DAYS_IN |= {"week": 7.0, "fortnight": 14.0, "month": 30.4, "year": 365.0}
_BYTES_IN = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
_CURRENCIES = {
    "$": "usd",
    "€": "eur",
    "£": "gbp",
    "¥": "jpy",
    "₹": "inr",
    "dollar": "usd",
    "euro": "eur",
    "pound": "gbp",
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

_DIGITS = r"[0-9]{1,9}(?:,[0-9]{3}(?![0-9])){0,3}(?:[.,][0-9]{1,4})?"
_NUMBER = rf"(?:{_DIGITS}|(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_ONES)}))?|{'|'.join(_TEENS + _ONES)})"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|(?-i:Mar(?:ch)?|May)|apr(?:il)?|june?|july?|aug(?:ust)?|sept?(?:ember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b"
_DAY = r"[0-3]?[0-9](?:st|nd|rd|th)?\b"
_UNIT = rf"(?:{'|'.join(_DAYS_IN)})"
_QUANTITY = re.compile(
    r"(?<![\w#.])(?:"
    r"(?P<iso>[0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"|(?P<hour>[0-2]?[0-9])(?:(?::(?P<minute>[0-5][0-9]))? ?(?P<half>[ap])\.?m\b|:(?P<of24>[0-5][0-9])\b)"
    rf"|(?:(?P<day>{_DAY}) (?:of )?)?(?P<month>{_MONTH})(?: (?P<day2>{_DAY}))?(?:,? (?P<year>(?:19|20)[0-9]{{2}})\b)?"
    r"|the (?P<nth>[0-3]?[0-9])(?:st|nd|rd|th)\b(?= of (?:each|every|the) month|[.,]|$)"
    rf"|(?P<weekday>{_WEEKDAY})(?: ?(?:to|through|until|-|–) ?(?P<last>{_WEEKDAY}))?"
    rf"|(?P<sign>[$€£¥₹]|(?:usd|eur|gbp) ) ?(?P<price>{_DIGITS})"
    rf"|(?P<cost>{_NUMBER}) ?(?P<currency>[$€£]|(?:usd|eur|gbp)\b|(?:dollar|euro|pound)(?=s?\b))"
    rf"|(?P<percent>{_NUMBER}) ?(?:%|per ?cent\b)"
    rf"|(?P<size>{_DIGITS}) ?(?P<bytes>[kmgt]b)\b"
    rf"|(?P<length>{_NUMBER})[- ]?(?:(?:business|working|calendar|full|more) )?(?P<unit>{_UNIT})s?\b"
    rf"|(?:within|for|gets?|has|have|lasts?|takes?|is) an? (?:full |whole )?(?P<one>{_UNIT})\b"
    r"|(?:in|by|until|from) (?P<only_year>20[0-9]{2})\b"
    r"|(?P<name>ios|android|windows|macos|version|tls|python|java) (?P<version>[0-9]{1,4}(?:\.[0-9]{1,4}){0,3})\b"
    rf"|(?!one\b)(?P<count>{_NUMBER})\b(?=(?P<nouns>(?:[- ][a-z]+){{0,3}}))"
    r")",
    re.IGNORECASE,
)
# Time that has passed is a story, and no rule.
_ELAPSED_BEFORE = re.compile(
    r"\b(?:waited|waiting|been|past|last|since|took|taken|spent|tried|trying|used|using)(?: \w+){0,2} $", re.IGNORECASE
)
_ELAPSED_AFTER = re.compile(r" (?:ago|now|later|already|straight|in a row|old)\b", re.IGNORECASE)
_OPENS = re.compile(r"\b(?:from|opens?(?: at)?|between) $", re.IGNORECASE)
_CLOSES = re.compile(r"(?:\b(?:to|until|till|and|clos\w+(?: at)?) |[-–] ?)$", re.IGNORECASE)
_RUNS_ON = re.compile(r" ?(?:to\b|until\b|[-–])", re.IGNORECASE)
_PER = re.compile(
    rf"s? ?(?:/ ?|per |an? |each |every )(?P<unit>{_UNIT})\b| (?P<adverb>month|year|week)ly\b", re.IGNORECASE
)
_AT_MOST = re.compile(r"\b(?:under|below|(?:less|fewer|no more|not more) than|up to|at most|within) $", re.IGNORECASE)
_AT_LEAST = re.compile(r"\b(?:over|above|(?:more|no less|not less) than|at least|after|beyond) $", re.IGNORECASE)
# A month is 30 days and twelve of them are a year, and a gigabyte may be 1,024 megabytes.
_LEEWAY = {"duration": 0.015, "bytes": 0.025}
_LONGEST_BARE = 999

DATES = frozenset({"day", "month", "year", "weekday", "weekdays", "clock", "opening", "closing"})
BARE = ""


class Quantity(NamedTuple):
    measure: str
    """Such as "duration", "usd" or the stem of what is counted. BARE for a number that says nothing of it."""
    value: float | str
    number: float | None = None
    """As it was written, whatever its unit."""
    per: str | None = None
    bound: int = 0
    """1 after "over", and -1 after "up to"."""

    def rivals(self, other: "Quantity") -> bool:
        """A price for a month says nothing of one for a year."""
        return self.measure == other.measure and (self.per == other.per or None in (self.per, other.per))

    def is_like(self, other: "Quantity") -> bool:
        if BARE in (self.measure, other.measure):
            return self.number == other.number
        if self.measure == other.measure and self.measure in _LEEWAY:
            return abs(float(self.value) - float(other.value)) <= _LEEWAY[self.measure] * float(self.value)
        return (self.measure, self.value) == (other.measure, other.value)


def quantities(text: str) -> tuple[tuple[Quantity, ...], str]:
    """With the text that is left without them."""
    found = tuple(_qualified(each, match) for match in _QUANTITY.finditer(text) for each in _read(match))
    return found, _QUANTITY.sub(lambda match: f" {match['name'] or ''} ", text)


def _qualified(quantity: Quantity, match: re.Match[str]) -> Quantity:
    before, per = match.string[max(0, match.start() - 40) : match.start()], _PER.match(match.string, match.end())
    bound = -1 if _AT_MOST.search(before) or match[0].lower().startswith("within") else bool(_AT_LEAST.search(before))
    return quantity._replace(per=(per["unit"] or per["adverb"]).lower() if per else None, bound=int(bound))


def _read(match: re.Match[str]) -> Iterator[Quantity]:
    before, after = match.string[max(0, match.start() - 40) : match.start()], match.string[match.end() :][:40]
    if match["iso"]:
        yield from map(Quantity, ("year", "month", "day"), map(float, match["iso"].split("-")))
    elif match["hour"]:
        hour = int(match["hour"]) % 12 + 12 * (match["half"] in "pP") if match["half"] else int(match["hour"])
        opens = _OPENS.search(before) or _RUNS_ON.match(after)
        measure = "opening" if opens else "closing" if _CLOSES.search(before) else "clock"
        yield Quantity(measure, 60 * hour + int(match["minute"] or match["of24"] or 0))
    elif match["month"]:
        yield Quantity("month", _place(match["month"], _MONTHS))
        if day := match["day"] or match["day2"]:
            yield Quantity("day", float(re.sub(r"\D", "", day)))
        if match["year"]:
            yield Quantity("year", float(match["year"]))
    elif match["nth"]:
        yield Quantity("day", float(match["nth"]))
    elif match["only_year"]:
        yield Quantity("year", float(match["only_year"]))
    elif match["weekday"]:
        first, last = (_place(each or "", _WEEKDAYS) for each in (match["weekday"], match["last"]))
        yield Quantity("weekdays", f"{first}-{last}") if last else Quantity("weekday", first)
    elif amount := match["price"] or match["cost"]:
        currency = (match["sign"] or match["currency"]).strip().lower()
        yield Quantity(_CURRENCIES.get(currency, currency), _number(amount), _number(amount))
    elif match["percent"]:
        yield Quantity("percent", _number(match["percent"]), _number(match["percent"]))
    elif match["size"]:
        yield Quantity(
            "bytes", _number(match["size"]) * _BYTES_IN.get(match["bytes"].lower(), 1), _number(match["size"])
        )
    elif unit := match["unit"] or match["one"]:
        if not (_ELAPSED_BEFORE.search(before) or _ELAPSED_AFTER.match(after)):
            number = _number(match["length"] or "1")
            yield Quantity("duration", number * _DAYS_IN.get(unit.lower(), 1), number)
    elif match["name"]:
        yield Quantity(match["name"].lower(), match["version"].removesuffix(".0"))
    else:
        yield from _counted(_number(match["count"]), re.findall("[a-z]+", match["nouns"].lower()))


def _counted(number: float, following: list[str]) -> Iterator[Quantity]:
    """ "50 saved recipes" counts recipes."""
    stems = []
    for word in following:
        if not (stem := "peopl" if word in ("people", "persons") else term(plain(word))):
            break
        stems.append(stem)
        if word.endswith("s"):
            break
    if stems:
        yield Quantity(f"of {stems[-1]}", number, number)
    elif number <= _LONGEST_BARE:
        yield Quantity(BARE, number, number)


def _place(word: str, names: list[str]) -> int:
    return names.index(word[:3].lower()) + 1 if word[:3].lower() in names else 0


def _number(written: str) -> float:
    if written[0].isdigit():
        return float(re.sub(r",(?=[0-9]{3}(?![0-9]))", "", written).replace(",", "."))
    return sum(_SPELT.get(word, 0) for word in re.split("[- ]", written.lower()))
