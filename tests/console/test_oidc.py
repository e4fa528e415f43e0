"""Signing in at a provider."""

import html
import re
import socket
from urllib.parse import parse_qs, urlsplit

import pytest

from rifflebox.schemas import Policy
from rifflebox.schemas.errors import InputError
from tests.console.provider import issuing
from tests.console.world import serving
from tests.support import everything_in

SETTINGS = 'issuer = "https://id.example.com"\nclient_id = "box"\n[[grants]]\ngroup = "staff"\nrole = "reader"\n'


@pytest.fixture(scope="module")
def issuer():
    with issuing() as running:
        yield running


@pytest.fixture
def site(store, clock, issuer):
    with serving(store, clock) as served:
        served.app.state.site.provider = issuer.client(served.url)
        yield served


def arrive(site, issuer, sub, then="/log"):
    browser = site.client(base_url=site.url)
    away = browser.get("/sign-in/oidc", params={"then": then}).headers["location"]
    return browser, browser.get(issuer.answer(away, sub=sub))


def test_groups_give_a_role_only_in_its_own_scopes_and_a_change_holds_from_the_next_sign_in(site, issuer, clock, store):
    issuer.knows("ann", "staff", "shop", "product", "chess")
    first, back = arrive(site, issuer, "ann")
    assert back.headers["location"] == "/log" and first.get("/upload").status_code == 200
    [token] = site.service.tokens.every()
    assert (token.role, token.scopes) == ("curator", ("default", "shop"))
    assert first.get("/log?scope=foreign").status_code == 403
    assert not any(value[-40:] in everything_in(store) for value in first.cookies.values())

    clock.advance(hours=7)
    issuer.knows("ann", "staff")
    second, _ = arrive(site, issuer, "ann")
    assert [each.get("/upload").status_code for each in (first, second)] == [403, 403]
    clock.advance(hours=1)
    assert [each.get("/log").status_code for each in (first, second)] == [401, 200]

    issuer.knows("ann", "chess")
    third, refused = arrive(site, issuer, "ann")
    assert refused.status_code == 403 and "ann@example.com is in no group that may use" in refused.text
    assert [each.get("/log").status_code for each in (second, third)] == [401, 401]

    issuer.knows("ann", "staff")
    fourth, _ = arrive(site, issuer, "ann")
    with pytest.raises(InputError, match="at the provider"):
        site.service.tokens.link(token.id)
    site.service.tokens.revoke(token.id)
    fifth, _ = arrive(site, issuer, "ann")
    assert [each.get("/log").status_code for each in (second, fourth, fifth)] == [401, 401, 200]


def test_a_person_keeps_one_name_in_the_log_and_nobody_else_gets_it(site, issuer, clock, box):
    def name_in_the_log(sub, **claims):
        issuer.knows(sub, "product", **claims)
        browser, _ = arrive(site, issuer, sub)
        csrf = re.search('name="csrf" value="(.*?)"', browser.get("/log").text)[1]
        browser.post("/do/watches/add", data={"csrf": csrf, "phrase": f"phrase {len(box.log())}"})
        return box.log(people=True)[0].actor

    site.service.put_in_force("default", Policy())
    site.token("reader", name="bot@example.com")
    assert name_in_the_log("bo") == name_in_the_log("bo", email="wed@example.com") == "bo@example.com"
    clock.advance(days=30)
    assert name_in_the_log("newcomer", email="Bo@example.com") == "Bo@example.com (2)"
    assert name_in_the_log("bot") == "bot@example.com (2)"
    assert name_in_the_log("eve", email="boss@example.com", email_verified=False) == "boss@example.com (unverified)"
    with pytest.raises(InputError, match="signs in at the provider"):
        site.token("reader", name="bo@example.com")


def test_a_sign_in_ends_only_in_the_browser_that_began_it_and_only_once(site, issuer):
    issuer.knows("cy", "staff")
    browser, other = site.client(base_url=site.url), site.client(base_url=site.url)
    away, second_tab = (browser.get("/sign-in/oidc?then=//example.com").headers["location"] for _ in range(2))
    asked, asked_later = (parse_qs(urlsplit(each).query) for each in (away, second_tab))
    assert asked["code_challenge_method"] == ["S256"]
    assert all(asked[name] != asked_later[name] for name in ("state", "nonce", "code_challenge"))

    back = issuer.answer(away, sub="cy")
    assert "began in another browser" in other.get(back).text
    assert browser.get(back).headers["location"] == "/" and browser.get(back).status_code == 401
    with_another_nonce = issuer.answer(second_tab.replace(asked_later["nonce"][0], "another"), sub="cy")
    assert "nonce" in browser.get(with_another_nonce).text
    denied = issuer.answer(other.get("/sign-in/oidc").headers["location"], action="deny")
    assert other.get(denied).status_code == 401 and other.get("/log").status_code == 401


def test_a_provider_that_is_down_or_wrongly_named_is_explained_and_tokens_still_work(site, issuer):
    issuer.knows("di", "staff")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for wrong, cause in [
            ({"issuer": f"http://127.0.0.1:{closed.getsockname()[1]}"}, "cannot be reached"),
            ({"issuer": f"{issuer.url}/realm"}, "does not answer as an OpenID Connect provider (HTTP 404)"),
            ({"issuer": f"{issuer.url}/"}, "Copy “issuer” exactly"),
        ]:
            site.app.state.site.provider = issuer.client(site.url, **wrong)
            reply = site.client().get(f"{site.url}/sign-in/oidc")
            assert reply.status_code == 502 and cause in reply.text and 'name="secret"' in reply.text
    assert site.person("reader").get("/log").status_code == 200
    for wrong, cause in [
        ({"secret": "wrong"}, "invalid_client"),
        ({"name_claim": "upn"}, "no usable “upn”"),
        ({"groups_claim": "roles"}, "no groups at all in “roles”"),
    ]:
        site.app.state.site.provider = issuer.client(site.url, **wrong)
        assert cause in html.unescape(arrive(site, issuer, "di")[1].text)


@pytest.mark.parametrize(
    ("settings", "url", "cause"),
    [
        (SETTINGS.replace("https", "http"), "https://example.com", "https:// address"),
        (SETTINGS.replace("reader", "ingest"), "https://example.com", "grants.0.role"),
        ('client_secret = "x"\n' + SETTINGS, "https://example.com", "no such setting"),
        (SETTINGS, "http://example.com", "needs TLS"),
        (SETTINGS, "", "Set RIFFLEBOX_OIDC_SECRET"),
    ],
)
def test_wrong_settings_stop_the_server_with_one_line(cli, tmp_path, monkeypatch, settings, url, cause):
    (tmp_path / "oidc.toml").write_text(settings)
    monkeypatch.setenv("RIFFLEBOX_OIDC_SECRET", url and "secret")
    assert cli("serve", "--listen", ":0", "--url", url, "--oidc", "oidc.toml").is_one_line_error(cause)
