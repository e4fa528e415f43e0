"""Reading the time that something was said. Only forms with one meaning are read."""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from rifflebox.clock import as_utc

_EPOCH = re.compile(r"(\d{1,10}(?:\.\d+)?)|(\d{12,13})")
_YEAR_FIRST = re.compile(r"^(\d{4})/(\d\d)/(\d\d)")
_MAIL = re.compile(r"(?:\w{3}, )?\d\d? [A-Za-z]{3} \d{4} \d\d:\d\d(?::\d\d)?(?: [+-]\d{4}| GMT| UTC?| [ECMP][SD]T)?")
# Unset clocks and empty cells come out as 1970, 1900 or year 1.
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
# A time with no zone is read as UTC, and may so seem up to a day ahead.
_CLOCK_SKEW = timedelta(days=1)


def parse_time(text: str) -> datetime | None:
    """ISO 8601, epoch seconds or milliseconds, or an e-mail's date. With no zone, UTC."""
    text = text.strip()
    try:
        if (epoch := _EPOCH.fullmatch(text)) and len(text) != 8:  # eight digits are YYYYMMDD
            return datetime.fromtimestamp(float(epoch[1] or int(epoch[2]) / 1000), UTC)
        if _MAIL.fullmatch(text):
            return as_utc(parsedate_to_datetime(text))
        return as_utc(datetime.fromisoformat(_YEAR_FIRST.sub(r"\1-\2-\3", text.upper()).replace(" UTC", "Z")))
    except (ValueError, OverflowError):
        return None


def is_plausible(said: datetime, now: datetime) -> bool:
    return _EARLIEST <= said <= now + _CLOCK_SKEW
