"""OAuth client credentials for aiokafka. librdkafka fetches its own tokens, from the same settings."""

import math
import ssl
import time
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import httpx2
from aiokafka.abc import AbstractTokenProvider
from aiokafka.conn import CloseReason

from rifflebox.logs import log
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.policy_values import is_web_address

_PREFIX = "sasl.oauthbearer."
_NEEDED = ("client.id", "client.secret", "token.endpoint.url")
SETTINGS = tuple(_PREFIX + name for name in ("method", *_NEEDED, "scope", "extensions"))
_PATIENCE_SECONDS = 10
# A token is reused, and then a connection is, each for this share of the token's life. That leaves half to spare.
_SHARE_OF_LIFE = 0.25


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, properties: Mapping[str, str], tls: ssl.SSLContext) -> None:
        self._given = {name.removeprefix(_PREFIX): properties.get(name, "") for name in SETTINGS}
        if self._given["method"].lower() != "oidc":
            raise InputError(f"Set {_PREFIX}method=oidc, so that tokens come from your provider.")
        if missing := [_PREFIX + name for name in _NEEDED if not self._given[name]]:
            raise InputError(f"OAuth needs {' and '.join(missing)} in the Kafka settings.")
        if not is_web_address(self._given["token.endpoint.url"]):
            raise InputError(f"Write {_PREFIX}token.endpoint.url as https://HOST/PATH.")
        self._tls, self._token, self._fetched_at, self._seconds_in_use = tls, "", -math.inf, 0.0

    async def token(self) -> str:
        """Raises ConnectionError, after which aiokafka connects again."""
        if time.monotonic() - self._fetched_at >= self._seconds_in_use:
            try:
                await self._fetch()
            except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
                cause = (
                    error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else type(error).__name__
                )
                log("Kafka's OAuth provider gave no token. It is asked again.", "warning", cause=cause)
                raise ConnectionError from error
        return self._token

    def extensions(self) -> dict[str, str]:
        pairs = (each.strip().partition("=") for each in self._given["extensions"].split(","))
        return {name: value for name, _, value in pairs if name}

    def renew_connections_of(self, client: Any) -> None:
        """aiokafka cannot authenticate again on a connection, and a broker may cut one when its token ends. So each is
        replaced before then, between requests."""
        connect = client._get_conn
        opened: WeakKeyDictionary[Any, float] = WeakKeyDictionary()

        async def renewed(*arguments: Any, **options: Any) -> Any:
            connection, now = await connect(*arguments, **options), time.monotonic()
            if connection and 0 < self._seconds_in_use < now - opened.setdefault(connection, now):
                if connection._requests:
                    return connection
                connection.close(CloseReason.IDLE_DROP)
                return await renewed(*arguments, **options)
            return connection

        client._get_conn = renewed

    async def _fetch(self) -> None:
        given, asked_at = self._given, time.monotonic()
        form = {"grant_type": "client_credentials"} | ({"scope": given["scope"]} if given["scope"] else {})
        async with httpx2.AsyncClient(verify=self._tls, timeout=_PATIENCE_SECONDS) as http:
            login = given["client.id"], given["client.secret"]
            answer = (await http.post(given["token.endpoint.url"], data=form, auth=login)).raise_for_status().json()
        self._token, self._seconds_in_use = answer["access_token"], _SHARE_OF_LIFE * float(answer.get("expires_in", 0))
        self._fetched_at = asked_at
