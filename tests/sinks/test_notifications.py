"""Mail to a real server, Slack and Teams to a local receiver, and who gets what, and when."""

import json
import logging
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rifflebox import Rifflebox
from rifflebox.ledger import published
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import DigestException, Quote
from rifflebox.schemas.errors import DeliveryError, PolicyError
from rifflebox.schemas.messages import AlertMessage, DigestMessage
from rifflebox.schemas.policy import Policy, WebhookPolicy
from rifflebox.sinks.render import chat
from rifflebox.sinks.render.notices import notice_of
from rifflebox.sinks.webhooks import Webhook
from rifflebox.streams.health import Health
from rifflebox.streams.jobs.schedules import last_due
from tests.services.mail import PASSWORD, MailServer, make_certificate
from tests.services.receiver import Receiver
from tests.support import everything_in, jobs_of, sql

CONSOLE = "https://feedback.example.com"
HOSTILE = "<!channel> <at>all</at> **[a](https://evil.example)** {{DATE(0)}}\r\nBcc: =?utf-8?q?x?= <img src=x>"
AS_SHOWN = "<!channel> <at>all</at> **[a](https[:]//evil[.]example)** {{DATE(0)}} Bcc: =?utf-8?q?x?= <img src=x>"
MAIL = {"format": "email", "url_env": "MAIL_URL", "to": ["dana@example.com"]}
MONDAYS = {"digest_at": "09:00", "digest_days": ["monday"], "timezone": "Europe/Berlin"}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("mail"))


@pytest.fixture
def server(certificate, monkeypatch):
    with MailServer(certificate) as started:
        for name, value in {"MAIL_URL": started.url, "SSL_CERT_FILE": certificate, "RIFFLEBOX_URL": CONSOLE}.items():
            monkeypatch.setenv(name, str(value))
        yield started


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


def item(ref="c1", text=HOSTILE, **more):
    quotes = (Quote(event="1", ref="e1", text=text + "!?x", time=None),) * 3
    return DigestException(
        **{"kind": "spike", "alert": True} | more, ref=ref, title=text, why="9 of 40", events=(), quotes=quotes
    )


def alert(now, ref="c1", **more):
    return AlertMessage(id=f"{ref}@{now:%j%H}", scope="default", time=now, commit="k1", alert=item(ref, **more))


class Team:
    """Works in a copy of the example."""

    def __init__(self, box, ledger, clock):
        self.box, self.ledger, self.clock, self.health = box, ledger, clock, Health()
        self.first, self.second, *_ = (each for each in box.themes() if each.id and each.concepts)

    def subscribe(self, **webhooks):
        self.box.set_policy(Policy(webhooks=webhooks))
        jobs_of(self.ledger, self.clock).reports.due_looks()

    def raise_alerts(self, *refs, **more):
        now = self.clock()
        bodies = [alert(now, ref, **more).model_dump_json() for ref in refs]
        with self.ledger.write("default") as tx:
            published.add(tx, [published.NewInsight("alert", 1, now, (), None, body) for body in bodies])

    def work(self, **waiting):
        """By a new host each time."""
        self.clock.advance(**waiting)
        for job in jobs_of(self.ledger, self.clock, health=self.health).listed():
            if job.name.startswith(("schedule", "handover", "webhook", "themes")):
                for step in job.due().values():
                    step()


@pytest.fixture
def team(demo_store, store, clock):
    shutil.copytree(demo_store, store, ignore=shutil.ignore_patterns("index"))
    clock.now = datetime(2040, 6, 3, tzinfo=UTC)  # a Sunday, after the store was made
    with Rifflebox(store, clock=clock) as box, closing(Ledger(store, create=False)) as ledger:
        yield Team(box, ledger, clock)


def taken(receiver):
    found, receiver.requests = [json.loads(each.body) for each in receiver.requests], []
    return found


def parts(value):
    """Every object within some JSON."""
    within = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return [value] * isinstance(value, dict) + [part for each in within for part in parts(each)]


def test_each_address_gets_an_alert_once_with_customers_words_as_text_and_no_secret_is_kept(
    team, server, store, caplog
):
    caplog.set_level(logging.DEBUG, "apprise")
    server.unknown = {"gone@example.com"}
    team.subscribe(team=MAIL | {"to": ["gone@example.com", "dana@example.com"]})
    team.raise_alerts("c1")
    for _ in range(2):
        with pytest.raises(DeliveryError, match="did not take the mail to gone@"):
            team.work()
    team.work(hours=25)
    assert "within a day" in team.health.troubles(vital=False)["dropped team"]

    (mail,) = server.mails
    assert (mail["to"], mail["from"], mail["bcc"]) == ("dana@example.com", "Rifflebox <rifflebox@example.com>", None)
    assert mail["subject"] == f"Rifflebox · Spike: {AS_SHOWN}"
    plain, html = (mail.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert AS_SHOWN in plain and f"{CONSOLE}/concepts/c1?scope=default" in plain
    assert "&lt;img src=x&gt;" in html and "<img" not in html and html.count("<a ") == 1
    ours = [each for each in caplog.records if each.name != "mail.log"]
    assert PASSWORD not in everything_in(store) and not any("127.0.0.1" in each.getMessage() for each in ours)


def test_a_password_is_sent_only_over_tls_to_a_server_that_is_trusted(server, clock, monkeypatch):
    def refusal(url):
        monkeypatch.setenv("MAIL_URL", url)
        with pytest.raises((PolicyError, DeliveryError)) as raised:
            Webhook("team", WebhookPolicy(**MAIL), clock).post(alert(clock()), "dana@example.com")
        assert PASSWORD not in str(raised.value) and "127.0.0.1" not in str(raised.value)
        return str(raised.value)

    with MailServer(None) as plain:
        assert "does not offer STARTTLS" in refusal(plain.url)
        for options in ("", "&mode="):
            assert "unencrypted" in refusal(plain.url.replace("mailtos", "mailto") + options)
    assert "only the options" in refusal(f"{server.url}&verify=no")
    for url in ("", "mailtos://", server.url.replace("mailtos", "https"), f"{server.url}&mode={PASSWORD}"):
        assert "Set MAIL_URL" in refusal(url)
    with monkeypatch.context() as patch:
        patch.delenv("SSL_CERT_FILE")
        assert "not trusted" in refusal(server.url)
    assert plain.logins == server.logins == []
    assert "refused the user or password" in refusal(server.url.replace(PASSWORD, f"{PASSWORD}2"))


def test_in_slack_and_teams_customers_words_are_plain_and_only_our_links_are_links(receiver, clock):
    for service in ("slack", "teams"):
        Webhook("team", WebhookPolicy(url=receiver.url, format=service), clock, CONSOLE).post(alert(clock()), "")
    slack, teams = taken(receiver)
    page = f"{CONSOLE}/concepts/c1?scope=default"
    assert [it["text"] for it in parts(slack) if it.get("type") == "mrkdwn"] == [f"<{page}|Open in Rifflebox>"]
    assert slack["blocks"][0]["text"] == {"type": "plain_text", "text": f"Spike: {AS_SHOWN}", "emoji": False}
    card = teams["attachments"][0]["content"]
    assert {it["type"] for it in parts(card["body"])} == {"RichTextBlock", "TextRun"}
    assert [it["url"] for it in parts(card) if "url" in it] == [page]
    assert "{{" not in str(card) and "entities" not in card["msteams"]


def test_an_alert_says_that_a_fix_came_back_and_whose_it_is(clock):
    notice = notice_of(alert(clock(), text="Sync fails", regressed=clock(), owner="dana"), None)
    assert (notice.heading, notice.link) == ("Came back: Sync fails", None)
    assert notice.lines[1] == "Owner: dana · Status: new"


@pytest.mark.parametrize(
    "shown",
    [
        "10[.]1.2.3/pay",
        r"[\]\evil\share",
        "evil[。]com",
        "भारती[.]भारत",
        "i❤[.]ws",
        "tel[:]+123 file[:]/share",
        "Error: at 09:30 in 5.2.0.1234, e.g. wait...then 坏了。请修",
    ],
)
def test_every_kind_of_address_is_broken_and_other_text_is_not(shown, clock):
    said = shown.replace("[", "").replace("]", "")
    assert notice_of(alert(clock(), text=said), None).heading == f"Spike: {shown}"


def test_a_webhook_whose_secret_is_unset_does_not_keep_the_others_from_their_test(team, receiver, cli):
    team.subscribe(first={"url_env": "NOT_SET"}, second={"url": receiver.url, "format": "slack"})
    result = cli("webhooks", "test")
    assert result.code == 1 and "Set NOT_SET" in result.out and "`second` accepted" in result.out


def test_the_longest_digest_is_within_each_services_limits(demo_store, clock):
    with Rifflebox(demo_store) as box:
        digest = box.digest()
    kinds = ("spike", "drift", "segment", "outlier", "drop")
    many = [
        item(text="😀\u0301" * 3_000, kind=kind, alert=it, ended=end)
        for kind in kinds
        for it in (0, 1)
        for end in (None, clock())
    ]
    owned = [each.model_copy(update={"owner": "dana"}) for each in digest.concepts]
    digest = digest.model_copy(update={"exceptions": many * 5, "concepts": owned})
    notice = notice_of(DigestMessage(id="1", scope="default", time=clock(), digest=digest, covers="😀" * 200), CONSOLE)
    blocks = json.loads(chat.for_slack(notice))["blocks"]
    assert 45 < len(blocks) <= 50 and 15_000 < len(chat.for_teams(notice)) < 28_000
    for block in blocks[:-1]:
        assert 0 < len(block["text"]["text"].encode("utf-16-le")) / 2 <= (150 if block["type"] == "header" else 3_000)


def test_a_route_follows_its_theme_through_a_rename_and_a_merge_and_a_wrong_name_is_noticed(team, receiver, cli):
    def sent():
        team.raise_alerts(ours, theirs)
        team.work(hours=1)
        return [each["alert"]["ref"] for each in taken(receiver)]

    ours, theirs = team.first.concepts[0].id, team.second.concepts[0].id
    team.subscribe(team={"url": receiver.url, "themes": [team.first.label.upper(), "Teleporting"]})
    assert sent() == [ours]
    team.box.rename_theme(team.first.id, "Something else")
    assert sent() == [ours]
    team.box.merge_themes(team.first.id, team.second.id)
    assert sent() == [ours, theirs]
    fault = "names “Teleporting”, and there is no such theme"
    assert fault in team.health.troubles(vital=False)["themes team"] and fault in cli("webhooks", "test").out


def test_a_mistyped_owner_or_scope_is_noticed_on_saving_and_by_doctor(team, cli):
    def said(route):
        Path("policy.toml").write_text(f'[webhooks.team]\nurl = "https://alerts.example.com"\n{route}')
        return cli("policy", "set", "policy.toml").err, cli("doctor")

    team.box.assign(team.first.concepts[0].id, owner="Dana")
    saving, doctor = said('owners = ["dana", "dnaa"]')
    assert saving == "The webhook `team` names the owner “dnaa”, to whom nothing is assigned.\n"
    assert saving.strip() in doctor.out and doctor.code == 0
    saving, doctor = said('scopes = ["default", "defualt"]')
    assert saving == "The webhook `team` names the scope “defualt”, to which nothing was written.\n"
    assert saving.strip() in doctor.out and doctor.code == 0


def test_an_alert_waits_until_its_concept_has_a_theme_and_holds_up_no_other(team, receiver, store):
    new, old = (each.concepts[0].id for each in (team.first, team.second))
    team.subscribe(team={"url": receiver.url, "themes": [team.first.id, team.second.id]})
    sql(store, f"UPDATE filings SET concept_id = -concept_id WHERE concept_id = {new[1:]}")
    team.raise_alerts(new, old)
    team.work()
    sql(store, "UPDATE filings SET concept_id = abs(concept_id)")
    team.work()
    assert [each["alert"]["ref"] for each in taken(receiver)] == [old, new]


def test_an_owner_hears_of_what_is_assigned_to_them_and_of_nothing_else(team, receiver):
    hers, his = team.first.concepts[0], team.second.concepts[0]
    team.subscribe(dana={"url": receiver.url, "owners": ["Dana"], **MONDAYS})
    team.box.assign(hers.id, owner="dana")
    team.box.assign(his.id, owner="omar")
    team.work()
    team.box.assign(hers.id, status="in-progress")
    team.raise_alerts(hers.id, his.id)
    team.work()
    team.work(days=2)
    assigned, alerted, digest = taken(receiver)
    assert (assigned["type"], assigned["label"], alerted["alert"]["ref"]) == ("assignment", hers.label, hers.id)
    assert [each["id"] for each in digest["digest"]["concepts"]] == [hers.id] and not digest["digest"]["themes"]


def test_a_digest_comes_once_on_its_day_and_covers_its_theme_since_the_last(team, server, receiver):
    routed = {"themes": [team.first.id], "alerts": False, **MONDAYS}
    team.subscribe(mail=MAIL | routed, all={"url": receiver.url, **MONDAYS}, alerts={"url": receiver.url})
    team.work(days=1, hours=6, minutes=59)
    assert not server.mails
    for _ in range(2):
        team.work(minutes=1)
    (mail,), (whole,) = server.mails, [DigestMessage(**each).digest for each in taken(receiver)]
    assert whole.until - whole.since == timedelta(days=7)
    assert whole.messages == team.box.digest(selection=whole.selection).messages > 0
    own = next(each for each in whole.themes if each.id == team.first.id)
    text = mail.get_body(["plain"]).get_content()
    assert mail["subject"].startswith(f"Rifflebox · Digest for {own.label}, ")
    assert f"{own.label} {own.messages} messages" in " ".join(text.split()) and team.second.label not in text
    with team.ledger.read("default") as tx:
        assert published.bodies(tx, 0, 100) == []  # the topic gets none of them

    team.raise_alerts(team.first.concepts[0].id)
    team.work()
    team.work(days=21)
    assert len(server.mails) == 2 and "No new messages" in server.mails[1].get_body(["plain"]).get_content()
    assert DigestMessage(**next(it for it in taken(receiver) if "digest" in it)).digest.since == whole.until


def test_a_rollback_destroys_a_digest_that_was_not_yet_delivered(team, receiver):
    team.subscribe(team={"url": receiver.url, **MONDAYS})
    receiver.status = 503
    with pytest.raises(DeliveryError):
        team.work(days=2)
    team.box.rollback(source="demo")
    receiver.status, receiver.requests = 200, []
    team.work()
    assert not receiver.requests


@pytest.mark.parametrize(
    ("at", "now", "due"),
    [
        ("09:00", "2026-03-29T06:59", "2026-03-28T08:00"),
        ("09:00", "2026-03-29T07:00", "2026-03-29T07:00"),
        ("02:30", "2026-03-29T01:45", "2026-03-29T01:30"),
        ("02:30", "2026-10-25T01:45", "2026-10-25T00:30"),
    ],
)
def test_a_schedule_keeps_local_time_when_the_clocks_change(at, now, due):
    settings = WebhookPolicy(url_env="URL", digest_at=at, timezone="Europe/Berlin")
    assert last_due(settings, datetime.fromisoformat(f"{now}Z")) == datetime.fromisoformat(f"{due}Z")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ('format = "email"', "go together"),
        ('format = "email"\nto = ["a@example.com\\nBcc: b@example.com"]', "one address"),
        ('themes = "Billing"', "write a list"),
        ('digest_at = "9am"', "09:00"),
        ('digest_days = ["monday"]', "needs a time"),
        ('digests = true\nowners = ["dana"]', "set `digest_at`"),
    ],
)
def test_settings_that_could_not_work_are_refused_with_advice(settings, advice):
    with pytest.raises(PolicyError, match=advice):
        Policy.from_toml(f'[webhooks.team]\nurl_env = "URL"\n{settings}')
