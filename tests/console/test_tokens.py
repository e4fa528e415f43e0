import re
import subprocess

import httpx
import pytest

from rifflebox import Rifflebox
from rifflebox.api.tokens import Tokens
from rifflebox.ledger import tokens
from rifflebox.schemas.base import ref_number
from tests.console.world import serving
from tests.support import COMMAND, stored_bytes


def test_a_token_and_its_sessions_end_when_it_expires_or_is_revoked(any_store, clock):
    with serving(any_store, clock) as site:
        pairs = {
            name: (site.api("reader", name=name, **options), site.person("reader", name=name, **options))
            for name, options in (("short", {"expires": "2d"}), ("revoked", {}), ("lasting", {}))
        }

        def working():
            return {
                name: (api.get("/status").is_success, page.get("/log").is_success)
                for name, (api, page) in pairs.items()
            }

        assert set(working().values()) == {(True, True)}
        for each in site.service.tokens.every():
            if each.name == "revoked":
                site.service.tokens.revoke(each.id)
        clock.advance(days=3)
        assert working() == {"short": (False, False), "revoked": (False, False), "lasting": (True, True)}
        clock.advance(days=5)
        assert working()["lasting"] == (True, False)


def test_a_link_signs_in_once_within_a_day_and_no_secret_is_stored(store, clock):
    with serving(store, clock, url="https://feedback.example.com") as site:
        new, browser = site.token("reader"), site.client(base_url=site.url)
        code, late = (link.partition("=")[2] for link in (new.link, site.service.tokens.link(new.token.id)))
        assert new.link.startswith("https://feedback.example.com/sign-in?")
        assert all("Sign in as" in browser.get("/sign-in", params={"code": code}).text for _ in range(2))
        first, second = (browser.post("/sign-in", data={"secret": code}) for _ in range(2))
        assert (first.status_code, second.status_code) == (303, 401)
        session, *attributes = first.headers["set-cookie"].partition("=")[2].split("; ")
        assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(attributes)
        for other in (late, session):
            assert browser.get("/api/v1/status", headers={"Authorization": f"Bearer {other}"}).status_code == 401
        assert not any(secret[-40:].encode() in stored_bytes(store) for secret in (new.secret, code, late, session))
        clock.advance(days=1)
        assert browser.post("/sign-in", data={"secret": late}).status_code == 401


def test_signing_out_ends_the_session_on_the_server(empty_site):
    person = empty_site.person("reader")
    kept = dict(person.cookies)
    person.post("/sign-out", data={"csrf": person.csrf})
    assert empty_site.client(cookies=kept).get(f"{empty_site.url}/log").status_code == 401


def test_the_commands_make_list_and_revoke_tokens_and_a_copy_keeps_them(cli):
    secret = cli("tokens", "create", "app", "--role", "ingest", "--source", "reviews", "--scope", "shop").out.strip()
    assert "/sign-in?code=" in cli("tokens", "create", "ann", "--role", "reader", "--expires", "90d").err
    assert cli("tokens", "link", "ann", "--url", "https://example.com/").out.startswith("https://example.com/sign-in")
    assert cli("tokens", "revoke", "ann").code == 0 and cli("tokens", "link", "t2").is_one_line_error("revoked")
    assert re.search(r"t2 +ann .*revoked.*\nt1 +app +ingest +shop +reviews +live", cli("tokens", "list").out)
    assert cli("store", "copy", ".rifflebox", "copy").code == 0
    with Rifflebox("copy") as box:
        assert Tokens(box._open(), "http://127.0.0.1").of_secret(secret).source == "reviews"


def test_live_names_are_unique_and_the_log_tells_apart_twins_of_an_older_store(site, full, cli):
    first = site.token("security", name="Zoë")
    assert cli("tokens", "create", "ZOE\u0308", "--role", "reader").is_one_line_error("is called `Zoë`")
    assert cli("tokens", "create", first.token.id, "--role", "reader").is_one_line_error("reads as a token's id")
    second = site.token("security", name="other")
    with full._open().write("") as tx:
        tokens.update(tx, ref_number(second.token.id), name="Zoë")

    for each, act in ((first, "block"), (second, "unblock")):
        headers = {"Authorization": f"Bearer {each.secret}"}
        site.client().post(f"{site.url}/api/v1/sources/{act}", json={"source": "policies"}, headers=headers)
    assert re.search(r"Zoë \(t2\) +unblock.*Zoë \(t1\) +block", cli("log", "--people", "--limit", "2").out, re.DOTALL)

    assert cli("tokens", "revoke", "Zoë").is_one_line_error("t2, t1")
    assert [cli("tokens", "revoke", each).code for each in ("t1", "Zoë")] == [0, 0]
    assert cli("tokens", "create", "Zoë", "--role", "reader").code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tokens", "create", "app", "--role", "ingest"], "needs a source"),
        (["tokens", "create", "apply", "--role", "admin"], "own steps"),
        (["tokens", "create", "ann", "--role", "admin", "--expires", "2020-01-01"], "expired already"),
        (["serve", "--listen", "here"], "HOST:PORT"),
        (["serve", "--url", "https://example.com/feedback"], "no path"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, cause):
    assert cli(*arguments).is_one_line_error(cause)


def test_the_first_start_prints_a_link_and_what_was_acknowledged_survives_a_kill(store):
    def start():
        process = subprocess.Popen([*COMMAND, "serve", "--listen", ":0"], stdout=subprocess.PIPE, text=True)
        return process, process.stdout.readline().split()[-1], process.stdout.readline()

    process, url, advice = start()
    with process, httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        try:
            assert url.startswith("http://127.0.0.1:")
            assert client.post("/sign-in", data={"secret": advice.partition("code=")[2]}).status_code == 303
            assert client.get("/tokens").status_code == 200
            with Rifflebox(store) as box:
                headers = {"Authorization": f"Bearer {box.create_token('a', role='ingest', source='app').secret}"}
            assert client.post("/api/v1/events", json={"text": "Login fails"}, headers=headers).status_code == 200
        finally:
            process.kill()
    with Rifflebox(store) as box:
        assert [each.text for each in box.events()] == ["Login fails"]
    process, url, advice = start()
    with process:
        try:
            assert "code=" not in advice and httpx.get(f"{url}/healthz", timeout=60, trust_env=False).is_success
        finally:
            process.terminate()
    assert process.returncode == 0
