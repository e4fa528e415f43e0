"""The period and the version that a question names. English only."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from rifflebox.ledger.queries import search, selection
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.selection import EVERYTHING, Selection
from rifflebox.text.words import plain, term

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = "|".join([*_MONTHS, *(each[:3] for each in _MONTHS), "sept"])
_YEAR, _NTH = r"(?:19|20)\d\d", r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:{_YEAR}-\d\d(?:-\d\d)?|(?:(?:the )?{_NTH} (?:of )?(?:{_MONTH})|(?:{_MONTH})(?: {_NTH})?)(?:,? {_YEAR})?"
    rf"|{_YEAR})(?![\w-]|\.\d)"
)
_PERIOD = re.compile(
    rf"\b(?:(?:between|from) (?P<first>{_DATE}) (?:and|to|until) (?P<last>{_DATE})"
    rf"|(?P<side>in|during|on|since|from|after|before|until) (?P<date>{_DATE})"
    r"|(?:(?:in|during|over|since|from) )?(?:(?P<day>today|yesterday)|this (?P<this>week|month|year)"
    r"|(?:the )?(?:last|past) (?:(?P<number>[1-9]\d{0,2}) )?(?P<unit>hour|day|week|month|year)s?)\b)",
    re.IGNORECASE,
)
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_A_DAY = timedelta(days=1)
_VERSION = re.compile(
    r"(?:\b(?:in|on|with|since|after|of|for) )?(?<![\w.$€£-])(?P<named>(?:version|release|build) v?|v)?"
    r"(?P<value>\d+(?:\.\w+)*+)(?![\w%-])(?= ?(?P<next>\w*))",
    re.IGNORECASE,
)
_LOOKED_UP = 3  # a number that is no version costs a read of the scope


class Narrowed(NamedTuple):
    question: str
    """Without the words that narrow it."""
    selection: Selection
    not_applied: tuple[str, ...]


def narrowed(tx: Transaction, question: str, now: datetime | None) -> Narrowed:
    """Periods are on the scope's own clock, whose present is `now`. The first period and the first version count."""
    within, not_applied = EVERYTHING, []
    if found := _PERIOD.search(question):
        question = _without(question, found)
        if now and (period := _period(found, now)):
            within = selection.resolved(tx, period)
        else:
            not_applied.append(found[0])
    for found in list(filter(_may_be_a_version, _VERSION.finditer(question)))[:_LOOKED_UP]:
        if search.latest(tx, 1, Selection(segments=(segments := {"version": found["value"]}))):
            return Narrowed(_without(question, found), within.but(segments=segments), tuple(not_applied))
        if found["named"]:
            not_applied.append(found["named"] + found["value"])
    return Narrowed(question, within, tuple(not_applied))


def _may_be_a_version(found: re.Match[str]) -> bool:
    """A bare number before a word counts that word ("64 bit"), unless it follows a name ("Does Firefox 67 crash?")."""
    before = found.string[: found.start("value")].split()
    follows_a_name = len(before) > 1 and before[-1].istitle()
    return bool(found["named"] or "." in found["value"] or follows_a_name or not term(plain(found["next"])))


def _without(question: str, found: re.Match[str]) -> str:
    return (question[: found.start()].rstrip() + question[found.end() :]).strip()


def _period(found: re.Match[str], now: datetime) -> Selection | None:
    """None for a day that no calendar has, or a range that ends before it starts."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit := (found["unit"] or "").lower():
        number = int(found["number"] or 1)
        return Selection(last=f"{number}h" if unit == "hour" else f"{min(number * _DAYS[unit], 9_999)}d")
    if this := (found["this"] or "").lower():
        monday = today - today.weekday() * _A_DAY
        return Selection(
            since={"week": monday, "month": today.replace(day=1), "year": today.replace(month=1, day=1)}[this]
        )
    if day := (found["day"] or "").lower():
        start = today - _A_DAY * (day == "yesterday")
        return Selection(since=start, until=None if found[0].lower().startswith("since") else start + _A_DAY)
    try:
        start, end = _dated(found["date"] or found["last"], now)
        if found["first"]:
            start, _ = _dated(found["first"], end - _A_DAY)
    except ValueError:
        return None
    since, until = {
        "since": (start, None),
        "after": (end, None),
        "before": (None, start),
        "until": (None, end),
    }.get((found["side"] or "").lower(), (start, end))
    return Selection(since=since, until=until) if start < end else None


def _dated(date: str, now: datetime) -> tuple[datetime, datetime]:
    """When a year, month or day starts and ends. With no year, it is the latest that has begun."""
    numbers = list(map(int, re.findall(r"\d+", date)))
    year = next((each for each in numbers if each > 99), None)
    named = [at for at, name in enumerate(_MONTHS, 1) if name[:3] in date.lower()]
    month, day = [*named, *(each for each in numbers if each <= 99), None, None][:2]
    year = year or now.year - ((month or 1, day or 1) > (now.month, now.day))
    start = datetime(year, 1 if month is None else month, 1 if day is None else day, tzinfo=UTC)
    if day:
        return start, start + _A_DAY
    return start, (start + 31 * _A_DAY).replace(day=1) if month else start.replace(year=year + 1)
