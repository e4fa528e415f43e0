"""Numbers and dates as a reader says them."""

from collections.abc import Sequence
from datetime import datetime


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.0%}" if share >= 0.0995 or share == 0 else f"{share:.1%}"


def day(moment: datetime, *, hour: bool = False) -> str:
    return f"{moment.day} {moment:%b %Y}" + (f" {moment:%H:%M} UTC" if hour else "")


def date(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d}" if moment else "undated"


def capitalised(text: str) -> str:
    """`str.capitalize` would also lower the rest."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(items: Sequence[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def days(first: datetime, last: datetime) -> str:
    """ "10 to 16 Jul 2023"."""
    if first.date() == last.date():
        return day(first)
    start = (
        day(first) if first.year != last.year else f"{first.day} {first:%b}" if first.month != last.month else first.day
    )
    return f"{start} to {day(last)}"


def old(age_days: float | None) -> str:
    if age_days is None:
        return "of unknown age"
    return f"{counted(round(age_days), 'day')} old" if age_days >= 1 else "under a day old"


def titled(subject: str | None, statement: str | None) -> str:
    return ": ".join(filter(None, (subject, statement)))


def size(messages: int, voices: int) -> str:
    return counted(messages, "message") + f" from {counted(voices, 'voice')}" * (voices != messages)
