"""The settings for signing in by OpenID Connect. They are the operator's, so they are no part of a scope's policy."""

import ipaddress
import tomllib
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, Field, ValidationError

from rifflebox.schemas.access import Role
from rifflebox.schemas.base import Record
from rifflebox.schemas.errors import InputError, RiffleboxError
from rifflebox.schemas.policy_values import Name, is_name, is_web_address


class ProviderError(RiffleboxError):
    """The provider cannot be reached, or its answer cannot be used."""


def is_private(url: str) -> bool:
    """Whether what is sent there is encrypted, or stays on the machine."""
    try:
        host = urlsplit(url).hostname or ""
        return url.startswith("https:") or host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _checked_issuer(url: str) -> str:
    if not (is_web_address(url) and is_private(url)) or "?" in url or "/.well-known/" in url:
        raise ValueError("write the provider's https:// address, without /.well-known/openid-configuration")
    return url


class Attempt(Record):
    """What a browser keeps while it is at the provider."""

    nonce: str = Field(min_length=1)
    verifier: str
    then: str
    """The page that it wanted."""


class Person(Record):
    identity: str
    """The issuer and its `sub`, which unlike a name is never changed or given to another."""
    name: str
    is_vouched_for: bool
    """False if the provider says that it has not verified the name."""
    groups: tuple[str, ...]


class Grant(Record):
    group: Name
    role: Literal["reader", "curator", "security", "admin"]
    scopes: tuple[Name, ...] = Field(default=("default",), min_length=1)


class OidcSettings(Record):
    issuer: Annotated[str, AfterValidator(_checked_issuer)]
    client_id: Name
    request: tuple[Name, ...] = ("profile", "email")
    """The provider's scopes to ask for, besides `openid`."""
    groups_claim: Name = "groups"
    name_claim: Name = "email"
    session_minutes: int = Field(default=480, ge=5, le=7 * 24 * 60, strict=True)
    grants: tuple[Grant, ...] = Field(min_length=1)

    @classmethod
    def from_toml(cls, text: str, name: str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"Mend {name}: it is not valid TOML ({error}).") from error
        except ValidationError as error:
            known = {"missing": "it is needed", "extra_forbidden": "there is no such setting"}
            problems = (
                f"`{'.'.join(map(str, it['loc']))}`: {known.get(it['type'], it['msg'].removeprefix('Value error, '))}."
                for it in error.errors()
            )
            raise InputError(f"Mend {name}. {' '.join(problems)}") from error

    def access_of(self, groups: Collection[str]) -> tuple[Role, list[str]] | None:
        """The first grant that fits gives the role, which holds only in the scopes where a grant gives that role."""
        if not (fitting := [each for each in self.grants if each.group in groups]):
            return None
        role = fitting[0].role
        return Role(role), sorted({scope for each in fitting if each.role == role for scope in each.scopes})

    def person_in(self, claims: Mapping[str, Any]) -> Person:
        name, groups = claims.get(self.name_claim), claims.get(self.groups_claim)
        if not isinstance(name, str) or not is_name(name):
            raise ProviderError(
                f"The provider gave no usable `{self.name_claim}` for you. An admin should check `name_claim`."
            )
        listed = groups if isinstance(groups, list) else [groups]
        return Person(
            identity=f"{self.issuer} {quote(str(claims['sub']))}",
            name=name,
            is_vouched_for=self.name_claim != "email" or claims.get("email_verified") not in (False, "false"),
            groups=tuple(each for each in listed if isinstance(each, str)),
        )
