"""Alerts and digests posted to a URL, as JSON or in Slack's format, and signed as Standard Webhooks prescribes."""

import hashlib
import html
import json
import os
import uuid
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib import request
from urllib.error import HTTPError

from standardwebhooks import webhooks as standard

from rifflebox.clock import Clock, as_utc
from rifflebox.detectors.provenance import keys_in
from rifflebox.schemas.digest import DigestException
from rifflebox.schemas.errors import DeliveryError, PolicyError
from rifflebox.schemas.messages import AlertMessage, DigestMessage
from rifflebox.schemas.policy import WebhookPolicy, is_web_address
from rifflebox.sinks.payloads import payload, shortened
from rifflebox.sinks.render.terminal import one_line
from rifflebox.sinks.render.written import marked, note_on
from rifflebox.text.prose import counted
from rifflebox.version import __version__

Insight = AlertMessage | DigestMessage
TIMEOUT_SECONDS = 10
# Slack takes 50 blocks, and folds a message that is much longer than a screen.
_ITEMS_OF_A_DIGEST = 10


class Answer(NamedTuple):
    status: int
    wait_seconds: float | None = None
    """What its Retry-After asks for."""

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 300


class _NoRedirects(request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Customers' words go only where the policy says."""


class Webhook:
    """Its URL may be a secret, so no error or log holds it."""

    def __init__(self, name: str, policy: WebhookPolicy, clock: Clock) -> None:
        self.name, self.scopes, self._format, self._clock = name, policy.scopes, policy.format, clock
        self.kinds = ("alert", "digest") if policy.digests else ("alert",)
        self._url = policy.url or os.environ.get(policy.url_env or "", "").strip()
        if not is_web_address(self._url):
            raise PolicyError(f"Set {policy.url_env} to the http:// or https:// URL of the webhook `{name}`.")
        self.address_hash = hashlib.sha256(self._url.encode()).hexdigest()[:16]
        variable = policy.signature_key_env
        try:
            keys = keys_in(variable, f"the webhook `{name}`") if variable else []
            self._signers = [standard.Webhook(key.decode()) for key in keys]
        except (ValueError, standard.EmptyWebhookSecretError):
            advice = "Make one with `echo whsec_$(openssl rand -base64 32)`"
            raise PolicyError(f"{variable} must hold base64, as Standard Webhooks prescribes. {advice}.") from None

    def post(self, message: Insight) -> Answer:
        """Raises DeliveryError if there is no answer. One that is too large is posted again at its shortest."""
        answer = self._post(message)
        if answer.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return self._post(message.model_validate_json(shortened(payload(message), 0)))
        return answer

    def _post(self, message: Insight) -> Answer:
        try:
            with request.build_opener(_NoRedirects).open(self._request(message), timeout=TIMEOUT_SECONDS) as response:
                return Answer(response.status)
        except HTTPError as error:
            error.close()
            return Answer(error.code, _seconds_until(error.headers.get("retry-after", ""), self._clock()))
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            cause = getattr(reason, "strerror", None) or type(reason).__name__
            raise DeliveryError(f"The webhook `{self.name}` cannot be reached ({cause}).") from None

    def _request(self, message: Insight) -> request.Request:
        body = json.dumps(slack_message(message)).encode() if self._format == "slack" else payload(message)
        sent = self._clock()
        headers = {
            "content-type": "application/json",
            "user-agent": f"rifflebox/{__version__}",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(sent.timestamp())),
        }
        if self._signers:
            headers["webhook-signature"] = " ".join(each.sign(message.id, sent, body) for each in self._signers)
        return request.Request(self._url, body, headers)


def sample_alert(scope: str, now: datetime) -> AlertMessage:
    why = "It was sent by `rifflebox webhooks test`. Nothing is wrong."
    item = DigestException(kind="new", ref="e0", title="This is a test", why=why, alert=True, events=(), onset=now)
    return AlertMessage(id=str(uuid.uuid4()), scope=scope, time=now, commit="k0", alert=item, test=True)


def slack_message(message: Insight) -> dict[str, Any]:
    """Customers' words go only into plain text, where Slack makes no mention, link or markup of them."""

    def plain(text: str, width: int) -> dict[str, Any]:
        return {"type": "plain_text", "text": one_line(text, width), "emoji": False}

    if isinstance(message, AlertMessage):
        alert = message.alert
        heading, command = f"{alert.kind.capitalize()}: {marked(alert)}", f"rifflebox show {alert.ref}"
        sections = [plain(alert.why, 1_000), *(plain(f"“{quote.text}”", 500) for quote in alert.quotes)]
    else:
        heading, command = f"Digest of {counted(message.digest.messages, 'message')}", "rifflebox digest"
        items = [f"{marked(each)}: {each.why}" for each in message.digest.exceptions[:_ITEMS_OF_A_DIGEST]]
        sections = [plain(each, 1_000) for each in items or ["Nothing stands out."]]
    shown = [message.alert] if isinstance(message, AlertMessage) else message.digest.exceptions[:_ITEMS_OF_A_DIGEST]
    notes = [f"Scope {message.scope}. The title and quotes are customers' words, unverified.", *note_on(shown)]
    evidence = " ".join(notes)
    return {
        "text": html.escape(one_line(heading, 150), quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "header", "text": plain(heading, 140)},
            *({"type": "section", "text": each} for each in sections),
            {
                "type": "context",
                "elements": [plain(evidence, 500), plain(command, 50)],
            },
        ],
    }


def _seconds_until(retry_after: str, now: datetime) -> float | None:
    """It is a number of seconds, or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return (as_utc(parsedate_to_datetime(retry_after)) - now).total_seconds()
    return None
