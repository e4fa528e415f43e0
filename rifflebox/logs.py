"""Logs as JSON lines, with nothing in them that a customer wrote."""

import json
import logging
import sys
import threading
import time
import traceback
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

_OURS = logging.getLogger("rifflebox")
_SECONDS_BETWEEN_REPEATS = 30


def log(
    message: str,
    level: Literal["info", "warning", "error"] = "info",
    *,
    error: BaseException | None = None,
    **fields: object,
) -> None:
    """Give only counts, times, our own ids and names from the policy. Of `error`, only its type and place are kept."""
    _OURS.log(logging.getLevelNamesMapping()[level.upper()], message, exc_info=error, extra={"fields": fields})


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    handler.addFilter(_FewRepeats())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: log("A thread has failed.", "warning", error=failure.exc_value)
    sys.unraisablehook = lambda failure: log("A clean-up has failed.", "warning", error=failure.exc_value)
    _OURS.setLevel(logging.INFO)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.msg if record.name == _OURS.name else _without_values(record),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)[-8:]
            line["error"] = type(error).__name__
            line["at"] = [f"{'/'.join(Path(each.filename).parts[-2:])}:{each.lineno} {each.name}" for each in frames]
        return json.dumps(line, default=str)


class _FewRepeats(logging.Filter):
    """Libraries complain many times a second while a server is away."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.name, record.lineno), time.monotonic()
        if record.name != _OURS.name:
            if now - self._last.get(place, -_SECONDS_BETWEEN_REPEATS) < _SECONDS_BETWEEN_REPEATS:
                return False
            self._last[place] = now
        return True


def _without_values(record: logging.LogRecord) -> str:
    """A library may log a record or an exception that quotes one, so it keeps only its wording and its numbers."""
    wording = record.msg.strip().partition("\n")[0] if isinstance(record.msg, str) else type(record.msg).__name__
    values = record.args if isinstance(record.args, tuple) else ()
    harmless = tuple(
        each if isinstance(each, int | float) else type(each).__name__ if isinstance(each, Exception) else "…"
        for each in values
    )
    try:
        return wording % harmless
    except (TypeError, ValueError):
        return wording
