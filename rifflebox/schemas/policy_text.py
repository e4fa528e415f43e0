"""A policy with the text that it was written in, and how it differs from another."""

from collections.abc import Iterator, Mapping
from typing import Any

from rifflebox.schemas.policy import Policy


def with_text(policy: Policy, text: str | None) -> Policy:
    """The same settings. Wherever the text says otherwise, it is edited when it is written."""
    copy = policy.model_copy()
    copy._text = text or ""
    return copy


def replacing(stored: Policy | None, given: Policy) -> Policy | None:
    """What to store, or None if nothing would change. A policy made with no text keeps the stored one's comments."""
    if not stored:
        return given
    new = given if given._text else with_text(given, stored._text)
    if new == stored and (new._text == stored._text or new.to_toml(defaults=False) == stored.to_toml(defaults=False)):
        return None
    return new


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Between two dumps of a policy."""
    for key in sorted(old.keys() | new.keys()):
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from changed_keys(was, now, f"{prefix}{key}.")
        elif was != now:
            yield prefix + key
