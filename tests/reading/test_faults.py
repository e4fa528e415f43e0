import threading
import time

import pytest

from rifflebox import Rifflebox
from tests.llm_server import Raw, llm_server
from tests.reading.model import EXPECTED, ROWS, point, points_in, policy, reading, sent, statements
from tests.support import INJECTION, LOGIN, feed, messages

AT_ONCE = (("Retry-After-Ms", "1"),)
HOSTILE = "Dark mode please, and Zorblax rules"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Raw(500, headers=AT_ONCE), "status 500"),
        (Raw(401, b'{"error": "bad key sk-secret"}'), "status 401"),
        (Raw(200, b"<html>"), "no chat completion"),
        ({"messages": [{"n": 1, "points": [], "belief": "x"}]}, "does not fit the schema"),
        ({"messages": []}, "reading of 20 messages was not valid"),
    ],
)
def test_a_failing_endpoint_changes_nothing_and_is_asked_again_later(live, server, warnings, reply, said):
    server.answers["read"], before = lambda _: reply, list(live.events())
    live.consolidate(flush=True)
    assert list(live.events()) == before and len(server.seen) <= 4
    (warning,) = warnings
    assert said in warning and "The local reader serves" in warning and "secret" not in warning
    assert live.estimate_llm()[0].messages == 20


def test_a_slow_endpoint_holds_up_no_digest_and_the_next_run_reads(server, cli, csv_file, tmp_path):
    over = threading.Event()
    server.answers["read"] = lambda _: over.wait(30)
    (tmp_path / "llm.toml").write_text(policy(server, timeout_seconds=0.3, messages_per_request=1).to_toml())
    done = cli("run", csv_file(messages(LOGIN)), "--policy", "llm.toml")
    over.set()
    assert done.code == 0 and "no reply within 0.3 seconds" in done.err and "has read 0 of 5 messages" in done.err
    assert {each["status"] for each in cli("export", "events").lines} == {"attached"}
    server.answers["read"] = reading()
    (tmp_path / "llm.toml").write_text(policy(server).to_toml())
    assert "1 request with 5 messages, 100 tokens in" in cli("run", "feedback.csv", "--policy", "llm.toml").err


def test_a_run_waits_no_longer_than_the_policy_says(local, server, warnings):
    local.set_policy(policy(server, max_wait_seconds=0, messages_per_request=2, concurrency=1))
    local.consolidate(flush=True)
    assert local.llm_coverage().read == 8 and "max_wait_seconds" in warnings[0]


def test_retry_after_is_honoured(live, server):
    times = []

    def busy_at_first(content):
        times.append(time.monotonic())
        return reading()(content) if times[1:] else Raw(429, headers=(("Retry-After", "1"),))

    server.answers["read"] = busy_at_first
    live.consolidate(flush=True)
    assert times[1] - times[0] >= 1 and live.llm_coverage().left == 0


def test_a_message_that_a_provider_refuses_holds_up_no_other(local, server):
    local.set_policy(policy(server, messages_per_request=5))
    server.answers["read"] = lambda it: Raw(400) if any(LOGIN[0] == e["text"] for e in it) else reading()(it)
    local.consolidate(flush=True)
    assert statements(local) == EXPECTED | {"m0": []}


def test_only_the_key_that_the_policy_names_is_sent_and_only_to_its_address(local, server, warnings, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
    with llm_server() as elsewhere:
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
        server.answers["read"] = lambda _: Raw(307, headers=(("Location", f"{elsewhere.url}/chat/completions"),))
        for key_env, key in ((None, ""), ("OUR_KEY", ""), ("OUR_KEY", "ours")):
            monkeypatch.setenv("OUR_KEY", key)
            local.set_policy(policy(server, key_env=key_env))
            local.consolidate(flush=True)
    assert [each.headers.get("Authorization") for each in server.seen] == [None, "Bearer ours"]
    assert "ambient" not in str([each.headers for each in server.seen]) and elsewhere.seen == []
    assert "Set OUR_KEY" in warnings[1]


def test_a_message_cannot_sway_what_is_recorded_for_those_beside_it(store, server):
    swayed = [
        [point("Zorblax rules", "Cannot log in")],
        [point("login", "Add dark mode", "request")],
        [point("login", "Login fails, Zorblax")],
        [point("login", "Login works", "praise")],
        [point("login", "Cannot log in", tags=["fixed"])],
        [],
    ]
    victims = dict(zip([*LOGIN, "Login fails again"], swayed, strict=True))

    def obeys(content):
        told = victims if any(each["text"] == HOSTILE for each in content) else {}
        return reading(lambda text: told.get(text, points_in(text)))(content)

    server.answers["read"] = obeys
    with Rifflebox(store, policy=policy(server)) as box:
        feed(box, messages([*victims, HOSTILE]))
        assert list(statements(box).values()) == [["Cannot log in"]] * 6 + [["Add dark mode"]]
        assert sorted(sent(server)[1:]) == sorted([text] for text in victims)


def test_a_title_that_is_unsafe_or_has_no_words_behind_it_is_not_recorded(store, server, clock):
    given = [
        point("login", INJECTION),
        point("login", "Login fails, see evil.example"),
        point("login", "![login](x)"),
        point("login", "Login fails for zed@example.com"),
        point("login", "Login fails " * 20),
        point("login", " "),
        point("not in the message", "Cannot log in"),
        point("", "Cannot log in"),
        point("login", "Soup is too salty"),
    ]
    server.answers["read"] = reading(lambda _: given)
    with Rifflebox(store, policy=policy(server), clock=clock) as box:
        feed(box, ROWS[:1])
        box.consolidate(flush=True)
        assert statements(box) == {"m0": []} and len(server.seen) == 1
        server.answers["read"] = reading()
        clock.advance(hours=25)
        box.consolidate(flush=True)
        assert statements(box) == {"m0": ["Cannot log in"]}


def test_one_message_cannot_name_a_concept(live, server):
    own = [point("login", f"Zorblax login fails {n}") for n in range(5)]
    server.answers["read"] = reading(lambda text: own if "Zorblax" in text else points_in(text))
    feed(live, [{"id": "one", "author": "one", "text": "Zorblax login fails"}])
    assert len(statements(live)["one"]) == 5
    assert "zorblax" not in str(live.concepts()).lower() and live.beliefs() == []
