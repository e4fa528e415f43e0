"""Who may use the server, and for what."""

from datetime import datetime
from enum import Enum, StrEnum

from rifflebox.schemas.base import Record
from rifflebox.schemas.errors import ForbiddenError

EVERY_SCOPE = "*"


class Role(StrEnum):
    INGEST = "ingest"
    READER = "reader"
    CURATOR = "curator"
    SECURITY = "security"
    ADMIN = "admin"


class Right(Enum):
    """Each is the roles that have it."""

    SEND = (Role.INGEST, Role.CURATOR, Role.ADMIN)
    READ = (Role.READER, Role.CURATOR, Role.SECURITY, Role.ADMIN)
    CURATE = (Role.CURATOR, Role.ADMIN)
    SEE_CODE = (Role.CURATOR, Role.SECURITY, Role.ADMIN)
    GUARD = (Role.SECURITY, Role.ADMIN)
    ADMINISTER = (Role.ADMIN,)


class Token(Record):
    id: str
    name: str
    """What the log calls its holder."""
    role: Role
    scopes: tuple[str, ...]
    """`*` is every scope."""
    source: str | None
    """All that an ingest token sends goes to this source."""
    created: datetime
    created_by: str
    expires: datetime | None
    revoked: datetime | None
    revoked_by: str | None
    signed_in: datetime | None
    """When a browser last did."""
    identity: str | None = None
    """The issuer and `sub` of a person who signs in by OpenID Connect."""

    def may(self, right: Right) -> bool:
        return self.role in right.value

    def require(self, right: Right) -> None:
        if not self.may(right):
            roles = ", ".join([*right.value[:-2], " or ".join(right.value[-2:])])
            raise ForbiddenError(f"That needs the role {roles}, and yours is {self.role}.")

    def reaches(self, *scopes: str) -> bool:
        return EVERY_SCOPE in self.scopes or set(scopes) <= set(self.scopes)

    def state(self, now: datetime) -> str:
        return "revoked" if self.revoked else "expired" if self.expires and self.expires <= now else "live"


class NewToken(Record):
    token: Token
    secret: str
    """It is shown once, and only its hash is kept."""
    link: str | None
    """Signs one browser in, once. An ingest token has none."""


class SignInLink(Record):
    link: str
