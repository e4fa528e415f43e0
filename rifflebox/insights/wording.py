"""Numbers and dates as a reader says them."""

from datetime import datetime


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.0%}" if share >= 0.0995 or share == 0 else f"{share:.1%}"


def day(moment: datetime, *, hour: bool = False) -> str:
    return f"{moment.day} {moment:%b %Y}" + (f" {moment:%H:%M} UTC" if hour else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
