"""Alerts posted to a URL, as JSON or in Slack's format, and signed as Standard Webhooks prescribes."""

import base64
import binascii
import hmac
import html
import json
import os
from collections.abc import Sequence
from datetime import timedelta
from http.client import HTTPException
from typing import Any
from urllib import request
from urllib.error import HTTPError

from rifflebox.clock import Clock
from rifflebox.detectors.signatures import keys_in
from rifflebox.ledger import published
from rifflebox.ledger.cursors import Log
from rifflebox.ledger.transaction import Transaction
from rifflebox.logs import log
from rifflebox.schemas.errors import DeliveryError, PolicyError
from rifflebox.schemas.messages import AlertMessage
from rifflebox.schemas.policy import WebhookPolicy, is_web_address
from rifflebox.sinks.json_output import to_json
from rifflebox.sinks.relay import Sink
from rifflebox.sinks.terminal import one_line
from rifflebox.version import __version__

_TIMEOUT_SECONDS = 10
_WORTH_SENDING_FOR = timedelta(days=1)
# These say that the message is at fault, so sending it again would only hold up the next.
_REFUSED_FOR_GOOD = (400, 413, 422)


class _NoRedirects(request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Customers' words go only where the policy says."""


class Webhook:
    """Its URL may be a secret, so no error or log holds it."""

    def __init__(self, name: str, policy: WebhookPolicy, clock: Clock) -> None:
        self._name, self._format, self._clock = name, policy.format, clock
        self._url = policy.url or os.environ.get(policy.url_env or "", "").strip()
        if not is_web_address(self._url):
            raise PolicyError(f"Set {policy.url_env} to the http:// or https:// URL of the webhook `{name}`.")
        variable = policy.signature_key_env
        self._keys = [_secret(key, variable) for key in keys_in(variable, f"the webhook `{name}`")] if variable else []

    @property
    def sink(self) -> Sink[AlertMessage]:
        return Sink(f"webhook {self._name}", Log.INSIGHTS, 1, self._alerts, self._post_all)

    def _alerts(self, tx: Transaction, after: int, last: int) -> list[AlertMessage]:
        alerts = [AlertMessage.model_validate_json(body) for body in published.bodies(tx, after, last, "alert")]
        stale = [each for each in alerts if self._clock() - each.time > _WORTH_SENDING_FOR]
        for alert in stale:
            log("An alert is over a day old, and is not posted.", "warning", webhook=self._name, alert=alert.id)
        return [each for each in alerts if each not in stale]

    def _post_all(self, alerts: Sequence[AlertMessage]) -> None:
        for alert in alerts:
            try:
                request.build_opener(_NoRedirects).open(self._request(alert), timeout=_TIMEOUT_SECONDS).close()
            except HTTPError as error:
                error.close()
                if error.code not in _REFUSED_FOR_GOOD:
                    raise DeliveryError(f"The webhook `{self._name}` answered {error.code}.") from None
                log(
                    "An alert was refused, and is dropped.",
                    "error",
                    webhook=self._name,
                    alert=alert.id,
                    code=error.code,
                )
            except (OSError, HTTPException, ValueError) as error:
                reason = getattr(error, "reason", error)
                cause = getattr(reason, "strerror", None) or type(reason).__name__
                raise DeliveryError(f"The webhook `{self._name}` cannot be reached ({cause}).") from None

    def _request(self, alert: AlertMessage) -> request.Request:
        body = (json.dumps(slack_message(alert)) if self._format == "slack" else to_json(alert)).encode()
        sent = str(int(self._clock().timestamp()))
        headers = {
            "content-type": "application/json",
            "user-agent": f"rifflebox/{__version__}",
            "webhook-id": alert.id,
            "webhook-timestamp": sent,
        }
        if self._keys:
            macs = (hmac.digest(key, f"{alert.id}.{sent}.".encode() + body, "sha256") for key in self._keys)
            headers["webhook-signature"] = " ".join(f"v1,{base64.b64encode(mac).decode()}" for mac in macs)
        return request.Request(self._url, body, headers)


def slack_message(message: AlertMessage) -> dict[str, Any]:
    """Customers' words go only into plain text, where Slack makes no mention, link or markup of them."""

    def plain(text: str, width: int) -> dict[str, Any]:
        return {"type": "plain_text", "text": one_line(text, width), "emoji": False}

    alert = message.alert
    heading = f"{alert.kind.capitalize()}: {alert.title}"
    evidence = f"Scope {message.scope}. The title and quotes are customers' words, unverified."
    return {
        "text": html.escape(one_line(heading, 150), quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "header", "text": plain(heading, 140)},
            {"type": "section", "text": plain(alert.why, 1_000)},
            *({"type": "section", "text": plain(f"“{quote.text}”", 500)} for quote in alert.quotes),
            {
                "type": "context",
                "elements": [plain(evidence, 500), plain(f"rifflebox show {alert.ref}", 50)],
            },
        ],
    }


def _secret(key: bytes, variable: str | None) -> bytes:
    try:
        return base64.b64decode(key.removeprefix(b"whsec_"), validate=True) if key.startswith(b"whsec_") else key
    except binascii.Error as error:
        raise PolicyError(f"{variable} starts with whsec_, so the rest of it must be base64.") from error
