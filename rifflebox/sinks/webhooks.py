"""Where notifications go: to a URL, signed as Standard Webhooks prescribes, or to a mail server.

Slack and Teams are posted to from here too. Apprise's plugins for them hide the status and Retry-After that retries
depend on, and its card for Teams makes Markdown and mentions of the text.
"""

import hashlib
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
from rifflebox.schemas.messages import AlertMessage, Notification
from rifflebox.schemas.policy import WebhookPolicy
from rifflebox.schemas.policy_values import is_web_address
from rifflebox.sinks.payloads import payload, shortened
from rifflebox.sinks.render import chat
from rifflebox.sinks.render.notices import notice_of
from rifflebox.version import __version__

TIMEOUT_SECONDS = 10
_CONSOLE = "RIFFLEBOX_URL"
_CHATS = {"slack": chat.for_slack, "teams": chat.for_teams}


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

    def __init__(self, name: str, policy: WebhookPolicy, clock: Clock, console: str | None = None) -> None:
        """`console` is the address that links lead to."""
        self.name, self.policy, self._clock = name, policy, clock
        self._url = policy.url or os.environ.get(policy.url_env or "", "").strip()
        self._mail = None
        if policy.format == "email":
            from rifflebox.sinks.mail import MailServer

            self._mail = MailServer(name, policy.url_env, self._url, TIMEOUT_SECONDS)
        elif not is_web_address(self._url):
            raise PolicyError(f"Set {policy.url_env} to the http:// or https:// URL of the webhook `{name}`.")
        self._console = (console or os.environ.get(_CONSOLE, "")).removesuffix("/") or None
        if self._console and not is_web_address(self._console):
            raise PolicyError(f"Set {_CONSOLE} to the console's URL, such as https://feedback.example.com.")
        self.address_hash = hashlib.sha256(self._url.encode()).hexdigest()[:16]
        variable = policy.signature_key_env
        try:
            keys = keys_in(variable, f"the webhook `{name}`") if variable else []
            self._signers = [standard.Webhook(key.decode()) for key in keys]
        except (ValueError, standard.EmptyWebhookSecretError):
            advice = "Make one with `echo whsec_$(openssl rand -base64 32)`"
            raise PolicyError(f"{variable} must hold base64, as Standard Webhooks prescribes. {advice}.") from None

    @property
    def recipients(self) -> tuple[str, ...]:
        """Each is sent a message apart from the others. A URL is one, with no name."""
        return tuple(dict.fromkeys(self.policy.to)) or ("",)

    def post(self, message: Notification, recipient: str) -> Answer:
        """Raises DeliveryError if there is no answer. One that is too large is posted again at its shortest."""
        if self._mail:
            self._mail.send(notice_of(message, self._console), recipient)
            return Answer(HTTPStatus.OK.value)
        answer = self._post(message)
        if answer.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return self._post(message.model_validate_json(shortened(payload(message), 0)))
        return answer

    def _post(self, message: Notification) -> Answer:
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

    def _request(self, message: Notification) -> request.Request:
        write = _CHATS.get(self.policy.format)
        body = write(notice_of(message, self._console)) if write else payload(message)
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


def _seconds_until(retry_after: str, now: datetime) -> float | None:
    """It is a number of seconds, or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return (as_utc(parsedate_to_datetime(retry_after)) - now).total_seconds()
    return None
