"""The OpenID Connect provider, through Authlib. It is asynchronous, so a provider that hangs takes up no thread."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingIssuerError
from authlib.integrations.starlette_client import StarletteIntegration, StarletteOAuth2App

from rifflebox.api.arguments import PathLike
from rifflebox.schemas.errors import InputError, brief
from rifflebox.schemas.oidc import Attempt, OidcSettings, Person, ProviderError, is_private

SECRET = "RIFFLEBOX_OIDC_SECRET"
_PATIENCE_SECONDS = 10


class Provider:
    def __init__(self, settings: OidcSettings, secret: str, url: str) -> None:
        if not is_private(url):
            raise InputError("Signing in by OpenID Connect needs TLS. Put a proxy in front, and pass --url https://…")
        self.settings, self.callback = settings, f"{url}/sign-in/oidc/callback"
        scope = " ".join(dict.fromkeys(("openid", *settings.request)))
        self._client = StarletteOAuth2App(
            StarletteIntegration("provider"),
            client_id=settings.client_id,
            client_secret=secret,
            issuer=settings.issuer,
            server_metadata_url=f"{settings.issuer.removesuffix('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": scope, "code_challenge_method": "S256", "timeout": _PATIENCE_SECONDS},
        )

    @classmethod
    def from_file(cls, path: PathLike, url: str) -> "Provider":
        try:
            text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"Cannot read {path} ({error.strerror}). Check the path.") from error
        settings = OidcSettings.from_toml(text, str(path))
        if not (secret := os.environ.get(SECRET, "").strip()):
            raise InputError(f"Set {SECRET} to the secret of the client `{settings.client_id}`.")
        return cls(settings, secret, url)

    async def discover(self) -> None:
        with self._explaining():
            await self._client.load_server_metadata()

    async def begin(self, then: str) -> tuple[str, str, Attempt]:
        """Where to send the browser, the state that it will come back with, and what it must keep until then."""
        with self._explaining():
            made = await self._client.create_authorization_url(self.callback)
        return made["url"], made["state"], Attempt(nonce=made["nonce"], verifier=made["code_verifier"], then=then)

    async def finish(self, code: str, attempt: Attempt) -> Person:
        """The provider's own tokens are not kept."""
        settings, client = self.settings, self._client
        with self._explaining():
            token = await client.fetch_access_token(self.callback, code=code, code_verifier=attempt.verifier)
            audience: Any = {"aud": {"essential": True, "values": [settings.client_id]}}
            if not (signed := await client.parse_id_token(token, attempt.nonce, audience)):
                raise ProviderError("The provider sent no ID token. Let the client use the scope `openid`.")
            claims: Mapping[str, Any] = signed
            # In the code flow, a provider may give these only at its UserInfo endpoint.
            is_lacking = {settings.groups_claim, settings.name_claim} - claims.keys()
            if is_lacking and "userinfo_endpoint" in client.server_metadata:
                claims = {**await client.userinfo(token={**token, "userinfo": signed}), **signed}
        return settings.person_in(claims)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        issuer = self.settings.issuer
        try:
            yield
        except MismatchingIssuerError as error:
            advice = "Copy `issuer` exactly from its /.well-known/openid-configuration."
            raise ProviderError(f"The provider at {issuer} goes by another address. {advice}") from error
        except AuthlibBaseError as error:
            advice = f"Try again. If it goes on, an admin should check `client_id`, {SECRET} and the server's clock."
            cause = brief(f"{error.error}: {error.description}".removesuffix(": "))
            raise ProviderError(f"Signing in at {issuer} failed ({cause}). {advice}") from error
        except httpx2.TransportError as error:
            cause = str(error) or type(error).__name__
            raise ProviderError(f"The provider at {issuer} cannot be reached ({cause}). Try again later.") from error
        except (httpx2.HTTPError, ValueError, RuntimeError) as error:
            cause = f" (HTTP {error.response.status_code})" if isinstance(error, httpx2.HTTPStatusError) else ""
            advice = "Try again later. If it goes on, an admin should check `issuer`."
            raise ProviderError(f"{issuer} does not answer as an OpenID Connect provider{cause}. {advice}") from error
