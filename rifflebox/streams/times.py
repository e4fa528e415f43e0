"""Reading the time that something was said. A form with two meanings is read only when told which."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from rifflebox.clock import as_utc
from rifflebox.schemas.policy import DateOrder, is_timezone

_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?")
_EPOCH_UNITS = {12: 1e3, 13: 1e3, 15: 1e6, 16: 1e6, 18: 1e9, 19: 1e9}
_SPREADSHEET_DAYS, _SPREADSHEET_EPOCH = range(32_874, 73_051), date(1899, 12, 30)
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?)[:h](\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?: ?([ap])\.? ?m\b\.?| uhr)?")
_DOTTED_CLOCK = re.compile(r"\d\d?(?:\.\d\d){1,2}")
_KOREAN_CLOCK = re.compile(r"(오전|오후) ?([\d:]+)")
_ZONE = re.compile(r" ?(?:(?:gmt|utc)? ?([+-])(\d\d?):?(\d\d)?(?!\d)|([a-z]{1,4})\b)(?: \([^()]*\))?")
_ZONES = {
    "z": 0,
    "ut": 0,
    "utc": 0,
    "gmt": 0,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "jst": 9,
    "aest": 10,
    "aedt": 11,
}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "bst": 1}
# English, German, French, Spanish, Portuguese, Italian and Dutch, by how they start.
_MONTHS = [
    re.compile(f"(?:{starts})[a-z]{{0,7}}")
    for starts in (
        *("jan|ene|gen", "feb|fev", "mar|mrz|maa|mrt", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu"),
        *("jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|out|ott", "nov", "dec|dez|dic"),
    )
]
_PASSED_OVER = re.compile(
    r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of|de|um|a)\b|(?<=\d)(?:st|nd|rd|th|er|t)\b|[年月日]"
)
_DATE = re.compile(r"[ ,]*(\d{1,4}|[a-z]{3,})[-/., ]+(\d\d?|[a-z]{3,})[-/., ]+(\d{1,4})[., -]*")
_LONGEST = 80
# Unset clocks and empty cells come out as 1970, 1900 or year 1.
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
# A time with no zone is read as UTC, and may so seem up to a day ahead.
_CLOCK_SKEW = timedelta(days=1)
_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")


@lru_cache(maxsize=1_024)  # each row's time is asked for several times
def parse_time(text: str, order: DateOrder | None = None, zone: tzinfo = UTC) -> datetime | None:
    """`zone` is that of a time which names none."""
    if len(text := text.strip()) > _LONGEST:
        return None
    try:
        found = _counted(text) or _iso(text) or _spelt(text, order)
        return found and as_utc(found if found.tzinfo else found.replace(tzinfo=zone))
    except (ValueError, OverflowError, OSError):
        return None


def orders_of(text: str) -> tuple[DateOrder, ...]:
    """The orders in which a date can be read. Empty if it needs none, or is no date."""
    return () if parse_time(text) else tuple(order for order in _ORDERS if parse_time(text, order))


def is_time(text: str) -> bool:
    found = parse_time(text, "day-first") or parse_time(text, "month-first")
    return bool(found and found >= _EARLIEST)


def is_date(text: str) -> bool:
    """Written as one: a bare number may be anything."""
    return text[:20] != "" and any(map(str.isdigit, text[:20])) and not _NUMBER.fullmatch(text) and is_time(text)


def is_clock(text: str) -> bool:
    text = with_colons(text)
    return len(text) < 30 and bool(_CLOCK.match(text.lower())) and bool(parse_time(f"2000/01/01 {text}"))


def with_colons(clock: str) -> str:
    return clock.replace(".", ":") if _DOTTED_CLOCK.fullmatch(clock) else clock


def zone_in(name: str) -> tzinfo | None:
    """Of a column such as `Date (PST)`. None for UTC, which needs no saying."""
    found = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", name[:_LONGEST])
    if found and "/" in found[1] and is_timezone(found[1]):
        return ZoneInfo(found[1])
    zone = found and _ZONE.fullmatch(found[1].lower())
    offset = _offset(zone) if zone and int(zone[2] or 0) < 15 else None
    return None if offset == UTC else offset


def is_plausible(said: datetime, now: datetime) -> bool:
    return _EARLIEST <= said <= now + _CLOCK_SKEW


def _counted(text: str) -> datetime | None:
    """Since the epoch, or in a spreadsheet's days."""
    if not (number := _NUMBER.fullmatch(text)) or len(text) == len("20240131") == len(number[1]):
        return None
    value = float(text.replace(",", "."))
    if int(value) in _SPREADSHEET_DAYS:
        return datetime.combine(_SPREADSHEET_EPOCH, time()) + timedelta(seconds=round(value * 86_400))
    if len(text) == 14 and text.isdigit():
        return _iso(f"{text[:8]}T{text[8:]}")
    return datetime.fromtimestamp(value / _EPOCH_UNITS.get(len(number[1]), 1), UTC)


def _iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        return None


def _spelt(text: str, order: DateOrder | None) -> datetime | None:
    text = _KOREAN_CLOCK.sub(lambda found: found[2] + (" am" if found[1] == "오전" else " pm"), text)
    text = re.sub("[\u0300-\u036f]", "", " ".join(unicodedata.normalize("NFKD", text).lower().split()))
    clock = time()
    if found := _CLOCK.search(text):
        hour, rest = int(found[1]), text[found.end() :]
        if found[5]:
            hour = (hour % 12 if hour <= 12 else hour - 12) + 12 * (found[5] == "p" or hour > 12)
        zone = _ZONE.match(rest)
        offset = _offset(zone) if zone else None
        clock = time(hour, int(found[2]), int(found[3] or 0), int((found[4] or "").ljust(6, "0")[:6]), offset)
        text = f"{text[: found.start()]} {rest[zone.end() if zone and offset else 0 :]}"
    day = _DATE.fullmatch(_PASSED_OVER.sub(" ", text))
    return datetime.combine(on, clock) if day and (on := _day(day[1], day[2], day[3], order)) else None


def _offset(zone: re.Match[str]) -> tzinfo | None:
    if zone[4]:
        return timezone(timedelta(hours=_ZONES[zone[4]])) if zone[4] in _ZONES else None
    return timezone(timedelta(hours=int(zone[2]), minutes=int(zone[3] or 0)) * int(f"{zone[1]}1"))


def _day(first: str, second: str, third: str, order: DateOrder | None) -> date | None:
    if first.isdigit() and (len(first) == 4 or (order == "year-first" and len(third) <= 2)):
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == "month-first"):
        month, day, year = first, second, third
    elif second.isalpha() or order or int(first) == int(second):
        day, month, year = first, second, third
    else:
        return None
    number = next((at for at, each in enumerate(_MONTHS, 1) if each.fullmatch(month)), None) or int(month)
    full_year = int(year) + (0 if len(year) == 4 else 1900 if int(year) >= 70 else 2000)
    return date(full_year, number, int(day)) if len(year) in (2, 4) else None
