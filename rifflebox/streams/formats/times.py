"""Reading the time that something was said. A form with two meanings is read only when told which."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from rifflebox.clock import as_utc
from rifflebox.schemas.policy import DateOrder
from rifflebox.schemas.policy_values import is_timezone

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?")
_EPOCH_UNITS = {12: 1e3, 13: 1e3, 15: 1e6, 16: 1e6, 18: 1e9, 19: 1e9}
_SPREADSHEET_DAYS, _SPREADSHEET_EPOCH = range(32_874, 73_051), date(1899, 12, 30)
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?)[:h](\d\d)(?::(\d\d(?:[.,]\d{1,9})?))?")
_DOTTED_CLOCK = re.compile(r"\d\d?(?:\.\d\d){1,2}")
_NUMERIC_DATE = re.compile(r"(?<![\d:])(\d{4}|\d\d?)[-/., ]+(\d\d?)[-/., ]+(\d{4}|\d\d?)(?![\d:])\.?")
# dateparser is slow to refuse, so it is shown only what has a year, or a word and two numbers in a row.
_MAY_BE_A_DATE = re.compile(r"(?<![a-z\d])(?:19|20)\d\d(?!\d)|\b(?:\d\d?\W+[^\W\d]+|[^\W\d]+\W+\d\d?\w{0,2})\W+\d\d\b")
# Loading all of its 200 languages takes seconds.
_LANGUAGES = ["en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "tr", "id", "ja", "ko", "zh"]
_TWITTER = "%a %b %d %H:%M %z %Y"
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
        found = _counted(text) or _iso(text) or _written(text, order)
        return found and as_utc(found if found.tzinfo else found.replace(tzinfo=zone))
    except (ValueError, OverflowError, OSError):
        return None


def orders_of(text: str) -> tuple[DateOrder, ...]:
    """The orders in which a date can be read. Empty if it needs none, or is no date."""
    day = _NUMERIC_DATE.search(text[:_LONGEST])
    if not day or len(day[1]) == 4 or int(day[1]) == int(day[2]):
        return ()
    return tuple(order for order in _ORDERS if parse_time(text, order))


def is_time(text: str) -> bool:
    found = parse_time(text, "day-first") or parse_time(text, "month-first")
    return bool(found and found >= _EARLIEST)


def is_date(text: str) -> bool:
    """Written as one: a bare number may be anything."""
    return text[:20] != "" and any(map(str.isdigit, text[:20])) and not _NUMBER.fullmatch(text) and is_time(text)


def is_clock(text: str) -> bool:
    text = with_colons(text)
    return len(text) < 30 and bool(_CLOCK.match(text.lower())) and bool(parse_time(f"2000-01-01 {text}"))


def with_colons(clock: str) -> str:
    return clock.replace(".", ":") if _DOTTED_CLOCK.fullmatch(clock) else clock


def zone_in(name: str) -> tzinfo | None:
    """Of a column such as `Date (PST)`. None for UTC, which needs no saying."""
    found = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", name[:_LONGEST])
    if found and "/" in found[1] and is_timezone(found[1]):
        return ZoneInfo(found[1])
    noon = found and _parsed(f"2000-01-01 12:00 {found[1]}", year_first=False)
    return timezone(offset) if noon and (offset := noon.utcoffset()) else None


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
        return None if text[13:14] == "." else datetime.fromisoformat(text.upper())  # 09.30 is no fraction of an hour
    except ValueError:
        return None


def _written(text: str, order: DateOrder | None) -> datetime | None:
    text = " ".join(text.split()).replace(". m.", ".m.")  # dateparser does not know the Spanish "p. m."
    if day := _NUMERIC_DATE.search(text):
        if not (on := _in_order(day[1], day[2], day[3], order)):
            return None
        rest = with_colons(text[day.end() :].lstrip(" ,T"))
        text = f"{text[: day.start()]}{on} {rest}".strip()
    if (found := _iso(text)) or not _MAY_BE_A_DATE.search(text):
        return found
    year_first = order == "year-first" and not re.search(r"(?:19|20)\d\d", text)
    if not (clock := _CLOCK.search(text)):
        return _parsed(text, year_first=year_first)
    # dateparser takes a millisecond a call, so it is asked once for each half day and not for each row.
    hour, minute, second = int(clock[1]), int(clock[2]), float((clock[3] or "0").replace(",", "."))
    start = hour if hour % 12 == 0 or hour > 24 else hour // 12 * 12 + 1
    found = _parsed(f"{text[: clock.start()]}{start:02}:00{text[clock.end() :]}", year_first=year_first)
    is_valid = minute < 60 and second < 60
    return found + timedelta(hours=hour - start, minutes=minute, seconds=second) if found and is_valid else None


def _in_order(first: str, second: str, third: str, order: DateOrder | None) -> date | None:
    if len(first) == 4 or (order == "year-first" and len(third) <= 2):
        year, month, day = first, second, third
    elif order == "month-first":
        month, day, year = first, second, third
    elif order or int(first) == int(second):
        day, month, year = first, second, third
    else:
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 70 else 2000
    return date(century + int(year), int(month), int(day)) if len(year) > 1 else None


@lru_cache(maxsize=1 << 15)
def _parsed(text: str, *, year_first: bool) -> datetime | None:
    found = _parser(year_first=year_first).get_date_data(text, [_TWITTER])
    is_whole = {"year", "month", "day"} <= set(found.parts)
    # IST is India's, Ireland's and Israel's.
    return found.date_obj if is_whole and found.date_obj and found.date_obj.tzname() != "IST" else None


@cache
def _parser(*, year_first: bool) -> "DateDataParser":
    from dateparser.date import DateDataParser  # here, since most files have ISO dates

    return DateDataParser(
        _LANGUAGES,
        settings={
            "PARSERS": ["absolute-time"],  # "yesterday" would be the day before the run
            "STRICT_PARSING": True,
            "DATE_ORDER": "YMD" if year_first else "DMY",
            "STRICT_DATE_ORDER": "all",
        },
    )
