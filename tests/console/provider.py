"""A real OpenID Connect provider on loopback, with model-written people."""

from contextlib import contextmanager
from operator import attrgetter

import httpx
import pytest
from authlib.oauth2 import OAuth2Request
from oidc_provider_mock import _app, run_server_in_thread

from rifflebox.console.oidc import Provider
from rifflebox.schemas.oidc import OidcSettings

GRANTS = [
    {"group": "platform", "role": "admin", "scopes": ["*"]},
    {"group": "product", "role": "curator"},
    {"group": "shop", "role": "curator", "scopes": ["shop"]},
    {"group": "staff", "role": "reader", "scopes": ["default", "foreign"]},
]


class Issuer:
    def __init__(self, url, http):
        self.url, self._http = url, http

    def knows(self, sub, *groups, **claims):
        claims = {"email": f"{sub}@example.com", "groups": groups} | claims
        self._http.put(f"{self.url}/users/{sub}", json=claims).raise_for_status()

    def client(self, url, **changes):
        """Rifflebox's side, for the server at `url`."""
        body = {"redirect_uris": [f"{url}/sign-in/oidc/callback"]}
        made = self._http.post(f"{self.url}/oauth2/clients", json=body).json()
        secret = changes.pop("secret", made["client_secret"])
        settings = {"issuer": self.url, "client_id": made["client_id"], "grants": GRANTS} | changes
        return Provider(OidcSettings(**settings), secret, url)

    def answer(self, url, **form):
        """Where the provider sends the browser back to."""
        return self._http.post(url, data=form).headers["location"]


@contextmanager
def _on_todays_authlib():
    """The provider's last release for Python 3.11 uses server-side names that Authlib 1.10 has replaced."""

    class OpenIDCode(_app.OpenIDCode):
        def resolve_client_private_key(self, client):
            return self.get_jwt_config(None)["key"]

        def get_client_claims(self, client):
            return {"iss": self.get_jwt_config(None)["iss"], "aud": [client.get_client_id()]}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_app, "OpenIDCode", OpenIDCode)
        for name in ("redirect_uri", "data"):
            patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)
        yield


@contextmanager
def issuing():
    with (
        _on_todays_authlib(),
        run_server_in_thread(require_client_registration=True, require_nonce=True) as server,
        httpx.Client(trust_env=False, verify=False) as http,
    ):
        yield Issuer(f"http://localhost:{server.server_port}", http)
