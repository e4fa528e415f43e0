"""Alerts posted to a real HTTP server."""

import base64
import json
from contextlib import closing, suppress

import pytest
import standardwebhooks

from rifflebox import metrics
from rifflebox.clock import now
from rifflebox.ledger import commits, published
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import DigestException, Quote
from rifflebox.schemas.errors import DeliveryError, PolicyError
from rifflebox.schemas.messages import AlertMessage
from rifflebox.schemas.policy import Policy, WebhookPolicy
from rifflebox.sinks import deliveries
from rifflebox.sinks.webhooks import Webhook
from rifflebox.streams.health import Health
from rifflebox.streams.jobs.context import Context
from rifflebox.streams.jobs.relays import Relays
from tests.services import free_ports
from tests.services.receiver import Receiver

HOSTILE = "<!channel> *see* <https://example.com|this> & :tada:\x1b[2J"


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


class Team:
    """The webhook `team`, of a scope that has raised the alerts "first" and "second" since it was added."""

    def __init__(self, ledger, clock, url):
        self.ledger, self.clock, self.url, self.health = ledger, clock, url, Health()
        self.start()
        self.raise_alerts("first", "second")

    def raise_alerts(self, *names):
        quote = Quote(event="1", ref="e1", text=HOSTILE, time=None)
        item = DigestException(
            ref="c1", kind="spike", title=HOSTILE, why="9 of 40", alert=True, events=("1",) * 200, quotes=(quote,)
        )
        alerts = [AlertMessage(id=name, scope="default", time=self.clock(), commit="k1", alert=item) for name in names]
        bodies = [("digest", "not for webhooks"), *(("alert", each.model_dump_json()) for each in alerts)]
        with self.ledger.write("default") as tx:
            commits.open_scope(tx)
            published.add(tx, [published.NewInsight(kind, 1, self.clock(), (), None, body) for kind, body in bodies])

    def start(self, name="team", **settings):
        policy = Policy(webhooks={name: WebhookPolicy(**{"url": self.url} | settings)})
        self.webhook = Webhook(name, policy.webhooks[name], self.clock)
        with self.ledger.write("default") as tx:
            deliveries.subscribe(tx, [name], self.clock())
        return Relays(Context(self.ledger, lambda: {"default": policy}, self.clock), self.health, ())

    def post(self, name="team", **settings):
        """By a new worker each time, since any may make the next attempt."""
        for step in self.start(name, **settings).due_for_webhook(name).values():
            step()

    def troubles(self):
        return " ".join(deliveries.troubles(self.ledger, self.webhook, self.clock()))


@pytest.fixture
def team(store, clock, receiver):
    with closing(Ledger(store, create=True)) as ledger:
        yield Team(ledger, clock, receiver.url)


def dropped():
    return metrics.DROPPED.labels("team")._value.get()


def test_each_alert_is_posted_once_and_the_standard_library_accepts_it_with_any_key(team, receiver, monkeypatch):
    keys = [f"whsec_{base64.b64encode(b'new').decode()}", base64.b64encode(b"older").decode(), "0123abcd" * 4]
    monkeypatch.setenv("KEYS", " ".join(keys))
    team.post()
    team.clock.now = now()  # the library checks the time
    team.raise_alerts("third")
    team.post(signature_key_env="KEYS")
    assert receiver.ids == ["first", "second", "third"]
    headers, body, _ = receiver.requests[-1]
    assert [standardwebhooks.Webhook(key).verify(body, dict(headers))["id"] for key in keys] == ["third"] * 3


@pytest.mark.parametrize("key", ["whsec_", "abcde", "geheimnisträger"])
def test_a_key_that_no_receiver_could_use_is_refused(team, monkeypatch, key):
    monkeypatch.setenv("KEYS", key)
    with pytest.raises(PolicyError, match="KEYS must hold base64"):
        team.start(signature_key_env="KEYS")


def test_a_webhook_gets_no_alert_from_before_it_was_added_or_added_again(team, receiver):
    with Receiver() as later:
        team.start("other", url=later.url)
        team.raise_alerts("third")
        team.post("other", url=later.url)
    team.start()
    team.raise_alerts("fourth")
    team.post()
    assert (later.ids, receiver.ids) == (["third"], ["fourth"])


@pytest.mark.parametrize("status", [403, 429, 500])
def test_a_failed_alert_is_tried_again_under_the_same_id_and_holds_up_no_other(team, receiver, status):
    receiver.status = lambda body: status if b'"first"' in body else 200
    for _ in range(2):
        with pytest.raises(DeliveryError, match=f"`team` answered {status}"):
            team.post()
    receiver.status = 204
    team.post()
    team.post()
    assert receiver.ids == ["first", "second", "first", "first"] and not team.troubles()


@pytest.mark.parametrize(
    ("retry_after", "seconds"), [("600", 600), ("Mon, 01 Jun 2026 00:10:00 GMT", 600), ("9" * 400, 86_400)]
)
def test_nothing_is_posted_before_the_time_that_the_receiver_asks_for(team, receiver, retry_after, seconds):
    receiver.status, receiver.headers = 429, {"Retry-After": retry_after}
    for waited in (0, seconds - 1):
        team.clock.advance(seconds=waited)
        with pytest.raises(DeliveryError):
            team.post()
    receiver.status = 200
    team.clock.advance(seconds=1)
    team.post()
    assert receiver.ids == ["first", "first", "second"]


@pytest.mark.parametrize("retry_after", ["soon", "-5", "Sun, 01 Jun 2025 00:00:00 GMT"])
def test_a_retry_after_that_names_no_later_time_is_ignored(team, receiver, retry_after):
    receiver.status, receiver.headers = 503, {"Retry-After": retry_after}
    with suppress(DeliveryError):
        team.post()
    assert receiver.ids == ["first", "second"]


@pytest.mark.parametrize("status", [400, 413, 422, None])
def test_an_alert_that_is_refused_or_a_day_old_is_dropped_for_all_to_see(team, receiver, status):
    receiver.status, before = status, dropped()
    team.clock.advance(hours=1 if status else 25)
    team.post()
    team.post()
    why = f"answered {status}" if status else "within a day"
    assert len(receiver.requests) == {413: 4, None: 0}.get(status, 2) and dropped() == before + 2
    assert why in team.health.troubles(vital=False)["dropped team"]
    assert "last day: 2" in team.troubles() and why in team.troubles()
    team.clock.advance(hours=25)
    assert not team.troubles()


def test_an_alert_that_is_too_large_is_posted_again_shorter(team, receiver):
    receiver.status = lambda body: 413 if len(body) > 1_000 else 200
    team.post()
    taken = [json.loads(each.body) for each in receiver.requests if each.status == 200]
    assert [(each["alert"]["title"], each["truncated"]) for each in taken] == [(HOSTILE, True)] * 2


def test_after_a_410_nothing_is_posted_until_the_url_changes_or_a_test_is_accepted(team, receiver, cli, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text(f'webhooks.team.url = "{receiver.url}"')
    receiver.status, before = 410, dropped()
    team.post()
    assert receiver.ids == ["first"] and dropped() == before + 2
    assert "`team` answered 410, and is sent nothing more" in cli("doctor", "--policy", policy).out
    failed = cli("webhooks", "test", "--policy", policy)
    assert failed.code == 1 and "answered 410" in failed.out
    assert cli("webhooks", "test", "typo", "--policy", policy).is_one_line_error("no webhook `typo`", "team")

    receiver.status, receiver.requests = 200, []
    for name, url in (("elsewhere", f"{receiver.url}/new"), ("unsent", receiver.url)):
        team.raise_alerts(name)
        team.post(url=url)
    assert cli("webhooks", "test", "team", "--policy", policy).code == 0
    team.raise_alerts("back")
    team.post()
    assert receiver.ids[::2] == ["elsewhere", "back"]
    assert AlertMessage.model_validate_json(receiver.requests[1].body).test


def test_a_redirect_is_not_followed(team, receiver):
    with Receiver(302, Location=receiver.url) as redirecting, pytest.raises(DeliveryError, match="302"):
        team.post(url=redirecting.url)
    assert receiver.requests == []


def test_an_error_does_not_give_the_url_away(team):
    with pytest.raises(DeliveryError, match=r"^The webhook `team` cannot be reached \(Connection refused\)\.$"):
        team.post(url=f"http://127.0.0.1:{free_ports(1)[0]}/token")


def test_in_slack_a_customers_words_can_make_no_mention_link_or_markup(team, receiver):
    team.post(format="slack")
    posted = json.loads(receiver.requests[0].body)
    assert posted["mrkdwn"] is False and "&lt;!channel&gt;" in posted["text"] and "<" not in posted["text"]
    texts = [text for block in posted["blocks"] for text in block.get("elements") or [block["text"]]]
    assert {(each["type"], each["emoji"]) for each in texts} == {("plain_text", False)}
    assert "9 of 40" in [each["text"] for each in texts] and b"\\u001b" not in receiver.requests[0].body
