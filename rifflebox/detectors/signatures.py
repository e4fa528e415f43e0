"""HMAC signatures, by which a source shows that a record is its own."""

import hmac
import os
from collections.abc import Sequence

from rifflebox.schemas.errors import PolicyError


def keys_in(variable: str, owner: str) -> list[bytes]:
    """Several, apart by spaces, while one replaces another."""
    if keys := os.fsencode(os.environ.get(variable, "")).split():
        return keys
    raise PolicyError(f"Set {variable} to the signature key of {owner}, as the policy requires.")


def sign(key: bytes, value: bytes) -> str:
    return "sha256=" + hmac.new(key, value, "sha256").hexdigest()


def is_signed(keys: Sequence[bytes], value: bytes, signature: bytes) -> bool:
    given = b"sha256=" + signature.strip().lower().removeprefix(b"sha256=")
    return any(hmac.compare_digest(sign(key, value).encode(), given) for key in keys)
