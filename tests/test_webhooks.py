"""Alerts posted to a real HTTP server."""

import base64
import hmac
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from rifflebox.ledger import commits, cursors, published
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import DigestException, Quote
from rifflebox.schemas.errors import DeliveryError
from rifflebox.schemas.messages import AlertMessage
from rifflebox.schemas.policy import WebhookPolicy
from rifflebox.sinks.relay import Relay
from rifflebox.sinks.webhooks import Webhook
from tests.services import free_ports

HOSTILE = "<!channel> *see* <https://example.com|this> & :tada:\x1b[2J"


class Request(NamedTuple):
    headers: dict
    body: bytes
    status: int


class Receiver(ThreadingHTTPServer):
    def __init__(self, status=200, location=""):
        self.status, self.location, self.requests = status, location, []
        super().__init__(("127.0.0.1", 0), Recording)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class Recording(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"] or 0)), self.server.status
        self.server.requests.append(Request(self.headers, body, status))
        self.send_response(status)
        self.send_header("Location", self.server.location)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def relay_to(store, clock):
    """Of a ledger that holds the alerts "first" and "second"."""
    quote = Quote(event="1", ref="e1", text=HOSTILE, time=None)
    item = DigestException(
        ref="c1", kind="spike", title=HOSTILE, why="9 of 40", alert=True, events=("1",), quotes=(quote,)
    )
    alerts = [
        AlertMessage(id=name, scope="default", time=clock(), commit="k1", alert=item) for name in ("first", "second")
    ]

    def relay(**settings):
        sink = Webhook("team", WebhookPolicy(**settings), clock).sink
        with ledger.write("default") as tx:
            cursors.create(tx, sink.name, clock())
        return Relay(ledger, sink, clock)

    with closing(Ledger(store, create=True)) as ledger:
        with ledger.write("default") as tx:
            commits.open_scope(tx)
            published.add(tx, [published.NewInsight("digest", 1, clock(), (), None, "not for webhooks")])
            published.add(
                tx, [published.NewInsight("alert", 1, clock(), (), None, a.model_dump_json()) for a in alerts]
            )
        yield relay


def drain(relay):
    while relay.relay_page("default") is not None:
        pass


def test_each_alert_is_posted_once_and_signed_with_each_key(relay_to, receiver, monkeypatch, clock):
    monkeypatch.setenv("KEYS", f"whsec_{base64.b64encode(b'new').decode()} old")
    drain(relay_to(url=receiver.url, signature_key_env="KEYS"))
    drain(relay_to(url=receiver.url, signature_key_env="KEYS"))
    assert [json.loads(each.body)["id"] for each in receiver.requests] == ["first", "second"]
    headers, body, _ = receiver.requests[0]
    signed = f"first.{int(clock().timestamp())}.".encode() + body
    expected = [f"v1,{base64.b64encode(hmac.digest(key, signed, 'sha256')).decode()}" for key in (b"new", b"old")]
    assert headers["webhook-signature"].split() == expected
    assert signed.startswith(f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode())


@pytest.mark.parametrize("status", [401, 404, 429, 500, 503])
def test_a_failed_alert_is_tried_again_under_the_same_id_and_keeps_its_place(relay_to, receiver, status):
    relay, receiver.status = relay_to(url=receiver.url), status
    with pytest.raises(DeliveryError, match=f"`team` answered {status}"):
        drain(relay)
    receiver.status = 204
    drain(relay)
    assert [each.headers["webhook-id"] for each in receiver.requests] == ["first", "first", "second"]


def test_an_alert_that_is_refused_as_invalid_does_not_hold_up_the_next(relay_to, receiver):
    receiver.status = 400
    drain(relay_to(url=receiver.url))
    assert [each.headers["webhook-id"] for each in receiver.requests] == ["first", "second"]


def test_after_a_day_an_alert_is_given_up(relay_to, receiver, clock):
    clock.advance(hours=25)
    drain(relay_to(url=receiver.url))
    assert receiver.requests == []


def test_a_redirect_is_not_followed(relay_to, receiver):
    with Receiver(302, receiver.url) as redirecting, pytest.raises(DeliveryError, match="302"):
        drain(relay_to(url=redirecting.url))
    assert receiver.requests == []


def test_an_error_does_not_give_the_url_away(relay_to):
    with pytest.raises(DeliveryError, match=r"^The webhook `team` cannot be reached \(Connection refused\)\.$"):
        drain(relay_to(url=f"http://127.0.0.1:{free_ports(1)[0]}/token"))


def test_in_slack_a_customers_words_can_make_no_mention_link_or_markup(relay_to, receiver):
    drain(relay_to(url=receiver.url, format="slack"))
    posted = json.loads(receiver.requests[0].body)
    assert posted["mrkdwn"] is False and "&lt;!channel&gt;" in posted["text"] and "<" not in posted["text"]
    texts = [text for block in posted["blocks"] for text in block.get("elements") or [block["text"]]]
    assert {(each["type"], each["emoji"]) for each in texts} == {("plain_text", False)}
    assert "9 of 40" in [each["text"] for each in texts] and b"\\u001b" not in receiver.requests[0].body
