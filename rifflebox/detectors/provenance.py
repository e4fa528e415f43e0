"""Pseudonyms and fingerprints, keyed so that they mean nothing outside their store and scope."""

import hashlib
import hmac
import json
from dataclasses import dataclass

# Honest people repeat short phrases; they do not type the same long text.
LONG_TEXT = 200


@dataclass(frozen=True)
class Keyring:
    key: bytes
    scope: str

    def fingerprint(self, *parts: object) -> str:
        message = json.dumps([self.scope, *parts], default=str).encode()
        return hmac.new(self.key, message, hashlib.sha256).hexdigest()[:32]

    def pseudonym(self, author: str) -> str:
        return "a" + self.fingerprint("author", author)[:16]

    def voice(self, pseudonym: str | None, text: str, version: str) -> str:
        """An author is one voice. A message with no author is its own, unless it repeats a long text."""
        if pseudonym:
            return pseudonym
        folded = " ".join(text.casefold().split())
        return "m" + self.fingerprint("voice", folded if len(folded) >= LONG_TEXT else version)[:16]
