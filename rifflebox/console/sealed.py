"""What a session leaves for its next requests, which another server may answer.

It is encrypted with a key made from the session's secret. Only the browser keeps that, so nobody can read these from
the store or a backup of it.
"""

import hmac
import secrets
import tempfile
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, TypeVar

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import TypeAdapter

from rifflebox.api.service import Service
from rifflebox.schemas.base import Record
from rifflebox.schemas.limits import KEPT_FILES
from rifflebox.streams.formats.files import Received

T = TypeVar("T")
_LIFETIME = timedelta(hours=1)
_NONCE_BYTES, _BLOCK_BYTES = 12, 1 << 20


class _Parcel:
    def __init__(self, service: Service, session: str, name: str) -> None:
        def derived(use: str) -> bytes:
            return hmac.digest(session.encode(), f"{use} {name}".encode(errors="replace"), "sha256")

        self._scratch, self._clock = service.scratch, service.clock
        self._name, self._cipher = derived("name").hex(), AESGCM(derived("key"))

    def put(self, part: int, block: bytes, shelf: str | None = None) -> None:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, block, b"%d" % part)
        self._scratch.put_block(self._name, part, sealed, self._clock() + _LIFETIME, shelf)

    def get(self, part: int) -> bytes | None:
        sealed = self._scratch.block(self._name, part, self._clock())
        return sealed and self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], b"%d" % part)

    def drop(self) -> bool:
        return self._scratch.drop_blocks(self._name)


@dataclass
class Slot(Generic[T]):
    """One value for each session."""

    service: Service
    name: str
    kind: TypeAdapter[T]

    def __setitem__(self, session: str, value: T) -> None:
        _Parcel(self.service, session, self.name).put(0, self.kind.dump_json(value))

    def get(self, session: str) -> T | None:
        found = _Parcel(self.service, session, self.name).get(0)
        return self.kind.validate_json(found) if found else None

    def pop(self, session: str) -> T | None:
        """Only one request gets it."""
        found = self.get(session)
        return found if found is not None and _Parcel(self.service, session, self.name).drop() else None


class _Label(Record):
    name: str
    blocks: int


class KeptFile:
    """A file that was sent with a form, so that it need not be chosen again."""

    def __init__(self, service: Service, session: str, id: str) -> None:
        self._scratch, self._parcel = service.scratch, _Parcel(service, session, f"file {id}")

    def put(self, received: Received, token: str) -> None:
        """A token keeps only its latest files, however many sessions it has."""
        self._scratch.trim_shelf(token, KEPT_FILES - 1)
        blocks = 0
        while block := received.file.read(_BLOCK_BYTES):
            self._parcel.put(blocks := blocks + 1, block, token)
        self._parcel.put(0, _Label(name=received.name, blocks=blocks).model_dump_json().encode(), token)
        received.file.seek(0)

    def name(self) -> str | None:
        return label.name if (label := self._label()) else None

    def open(self) -> Received | None:
        """None if any of it has expired."""
        if not (label := self._label()):
            return None
        file = tempfile.TemporaryFile()  # noqa: SIM115  whoever reads it closes it
        for part in range(1, label.blocks + 1):
            if (block := self._parcel.get(part)) is None:
                file.close()
                return None
            file.write(block)
        file.seek(0)
        return Received(label.name, file)

    def drop(self) -> None:
        self._parcel.drop()

    def _label(self) -> _Label | None:
        return _Label.model_validate_json(found) if (found := self._parcel.get(0)) else None
