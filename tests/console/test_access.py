"""Every route, with every role and a foreign scope."""

import html
import re
from contextlib import closing
from functools import partial
from itertools import accumulate

import pytest

from rifflebox import Rifflebox
from rifflebox.console.pages import admin as administering
from rifflebox.console.pages import (
    code,
    concepts,
    digest,
    explorer,
    forms,
    know_how,
    oidc,
    records,
    review,
    sign_in,
    teaching,
    themes,
    uploads,
    work,
)
from rifflebox.console.routes import actions, ingest, reads
from rifflebox.console.routes import code as code_routes
from rifflebox.console.routes import know_how as know_how_routes
from rifflebox.console.routes import work as work_routes
from rifflebox.ledger.copy import copy_store
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas.access import Role
from tests.console.world import FOREIGN, SECRETS, serving

READ, CURATE, GUARD = "reader curator security admin", "curator admin", "security admin"
SEND, ADMIN, SEE_CODE = "ingest curator admin", "admin", "curator security admin"
DECISIONS = {
    READ: "export",
    CURATE: """digest/acknowledge digest/unmute marks/add marks/remove watches/add watches/remove concepts/rename
        concepts/pin concepts/unpin concepts/merge concepts/split concepts/move proposals/edit proposals/accept
        proposals/reject proposals/undo maintain apply beliefs/promote beliefs/retract beliefs/supersede relations/add
        beliefs/record
        relations/remove concepts/define concepts/teach concepts/audit themes/rename themes/merge themes/move
        concepts/attach concepts/make concepts/archive concepts/unarchive concepts/unname proposals/reopen assign
        playbook/accept playbook/reject playbook/undo""",
    GUARD: """quarantine/release quarantine/confirm rescan rollback rollback/undo sources/block sources/unblock
        classifiers/accept""",
    ADMIN: "erase redact compact policy/set tokens/create tokens/revoke tokens/link code/remove",
}
API_POSTS = {SEND: "events uploads preview", CURATE: "concepts/import", GUARD: "scan classifiers/train"}
API_GETS = {
    READ: """status scopes digest segments ask context compare marks watches themes messages
        messages/count incidents incidents/{id} themes/{id} concepts concepts/{id} concepts/{id}/definition
        concepts/{id}/audit
        concepts/{id}/evidence concepts/{id}/trend concepts/{id}/history events/{id:path} residuals proposals
        proposals/{id} beliefs beliefs/{id} relations commits commits/{id} sources strata
        inbox work/{id} work/{id}/issue workarounds playbook""",
    GUARD: "quarantine campaigns/{id} rejects classifiers policy verify",
    SEND: "uploads/{id}",
    SEE_CODE: "code code/where code/dependents code/spread",
    ADMIN: "tokens",
}
PAGES = {
    READ: """. exceptions/{ref} compare ask concepts concepts/{id} proposals proposals/{id} events/{id} residuals
        beliefs beliefs/{id} log commits/{id} reference messages incidents incidents/{id} themes themes/{id}
        concepts/{id}/definition concepts/{id}/audit inbox work/{id}/issue work/{id}/senders
        workarounds workarounds/{id} playbook playbook/SKILL.md""",
    GUARD: "quarantine campaigns/{id} sources rejects policy",
    CURATE: "define upload uploads/{id}",
    SEE_CODE: "code",
    ADMIN: "tokens",
}


def table(method, prefix, paths):
    return {(method, prefix + path.strip(".")): roles.split() for roles, some in paths.items() for path in some.split()}


API = table("GET", "/", API_GETS) | table("POST", "/", API_POSTS) | table("POST", "/", DECISIONS)
CONSOLE = table("GET", "/", PAGES) | table("POST", "/do/", DECISIONS) | {("POST", "/upload"): CURATE.split()}
SIGNING = {("GET", "/sign-in"), ("POST", "/sign-in"), ("POST", "/sign-out")}
SIGNING |= {("GET", "/sign-in/oidc"), ("GET", "/sign-in/oidc/callback")}


def routes_of(*modules):
    return {(method, route.path) for module in modules for route in module.router.routes for method in route.methods}


def needed_by(path):
    if path == "/code/dependents":
        return {"symbol": "scan"}
    takes_a_file = path.removeprefix("/") in " ".join(API_POSTS.values()).split()[1:]
    return {"name": "a.csv"} if takes_a_file else {"q": "camera crash"} if path in ("/ask", "/context") else {}


def filled(path, box):
    ids = {"concepts": "c1", "events": "e1", "proposals": "p1", "beliefs": "b1", "commits": "k2", "uploads": "none"}
    ids |= {"incidents": "i1", "themes": "t1", "work": "c1", "workarounds": "h1-1"}
    if "{" in path and (kind := path.split("/")[1]) not in ids:
        ids[kind] = (
            box.quarantined(rule="campaign")[0].campaign if kind == "campaigns" else box.digest().exceptions[0].ref
        )
    return re.sub("{.*}", ids.get(path.split("/")[1], ""), path)


def test_the_tables_here_name_every_route(site):
    assert routes_of(ingest, reads, code_routes, know_how_routes, work_routes, actions) == API.keys()
    pages = (administering, concepts, digest, explorer, forms, records, review, sign_in, teaching, themes, uploads)
    assert routes_of(*pages, code, know_how, oidc, work) == CONSOLE.keys() | SIGNING
    schema = site.client().get(f"{site.url}/api/v1/openapi.json").json()
    assert sum(map(len, schema["paths"].values())) == len(API)


@pytest.mark.parametrize("path", ["/api/v1/context", "/api/v1/policy"])
def test_a_route_that_answers_in_text_is_described_as_failing_in_json(site, path):
    responses = site.client().get(f"{site.url}/api/v1/openapi.json").json()["paths"][path]["get"]["responses"]
    assert [list(responses[status]["content"]) for status in ("200", "422")] == [["text/plain"], ["application/json"]]


def test_every_route_answers_its_roles_and_no_other_and_never_in_a_foreign_scope(site, full):
    paths = {path: filled(path, full) for _, path in (*API, *CONSOLE)}
    for role in (*Role, None):
        api = site.api(role) if role else site.client(base_url=f"{site.url}/api/v1")
        person = site.person(role) if role else site.client(base_url=site.url)
        form = {"data": {"csrf": getattr(person, "csrf", "")}}
        for client, routes, body in ((api, API, {"json": {}}), (person, CONSOLE, form)):
            refusal = 401 if not role or (role == Role.INGEST and client is person) else 403
            for (method, path), roles in routes.items():
                ask = partial(client.request, method, paths[path], **body if method == "POST" else {})
                own = foreign = ask(params={"scope": "default"} | needed_by(path))
                if role in roles:
                    foreign = ask(params={"scope": "foreign"} | needed_by(path))
                where = (role, method, path, own.text[:300])
                assert foreign.status_code == refusal, where
                if role not in roles or refusal == 401:
                    assert own.status_code == refusal, where
                elif method == "GET":  # the policy names no tracker
                    assert own.status_code == (
                        404
                        if "uploads" in path or "/workarounds/" in path or "/code/" in path
                        else 422
                        if "/issue" in path
                        else 200
                    ), where
                else:
                    assert own.status_code in (200, 202, 303, 422), where
                assert FOREIGN not in (own.text + foreign.text).lower(), where
                assert "default-src 'none'" in own.headers["content-security-policy"], where


def everything_read_by(site, role, box):
    """The text of each reply, in the present and as of the commits around the one that quarantined a counted topic."""
    api, person = site.api(role), site.person(role)
    confirmed = next(each.id for each in box.log() if each.cause == "confirm")
    before = f"k{int(confirmed[1:]) - 1}"
    held = {each.text[:20]: each.ref for each in box.quarantined(decided=True)}.values()
    (ended,) = (each.id for each in box.concepts() if each.state == "retracted")
    records = [*(f"/events/{ref}" for ref in held), f"/concepts/{ended}", "/concepts", "/ask", "/residuals"]
    for past in ({}, {"known_at": before}):
        evidence = (f"/concepts/{ended}/evidence", f"/concepts/{ended}/history")
        for path in (*records, *evidence, "/digest", "/context", "/themes", "/relations", "/compare"):
            yield path, api.get(path, params=past | needed_by(path))
        for path in (*records, "/", "/messages", "/themes", "/compare"):
            yield path, person.get(path, params=past | needed_by(path))
        for what in ("events", "concepts"):
            yield what, api.post("/export", json={"what": what} | past)
    for theme in box.themes():
        judged = (f"/concepts/{each.id}/{page}" for each in theme.concepts[:1] for page in ("definition", "audit"))
        for path in (*judged, *[f"/themes/{theme.id}"] * bool(theme.id)):
            yield path, person.get(path)
    for commit in box.log():
        yield commit.id, api.get(f"/commits/{commit.id}")


def test_only_security_and_admin_see_quarantined_words_even_in_the_past(world_store, any_store):
    with closing(Ledger(world_store, create=False)) as old, closing(Ledger(any_store, create=True)) as new:
        copy_store(old, new)
    with serving(any_store) as site, Rifflebox(any_store) as box:
        so_far = accumulate(reply.text.lower() for _, reply in everything_read_by(site, "security", box))
        assert any(all(word in seen for word in SECRETS if word != "walrus") for seen in so_far)
        for path, reply in everything_read_by(site, "curator", box):
            assert reply.status_code == 200, (path, reply.text)
            assert [word for word in SECRETS if word in reply.text.lower()] == [], path


@pytest.mark.parametrize("asked", [{"what": "rejects"}, {"what": "events", "author": "ann"}])
def test_unscreened_rows_and_one_persons_data_are_exported_only_by_security(site, asked):
    assert [site.api(role).post("/export", json=asked).status_code for role in ("curator", "security")] == [403, 200]


def test_a_form_needs_its_own_sessions_token_and_its_own_origin(site, full):
    ann, bo = site.person("curator"), site.person("curator")
    fields = {"concept": "c1", "label": "Forged"}
    for csrf, headers in [
        ("", {}),
        (bo.csrf, {}),
        (ann.csrf, {"Origin": "http://127.0.0.1:1"}),
        (ann.csrf, {"Origin": "null"}),
        (ann.csrf, {"Sec-Fetch-Site": "same-site"}),
    ]:
        assert ann.post("/do/concepts/rename", data=fields | {"csrf": csrf}, headers=headers).status_code == 403
    assert ann.post("/api/v1/concepts/rename", json=fields).status_code == 401
    assert ann.post("/sign-out").status_code == 403
    elsewhere = {"Sec-Fetch-Site": "cross-site"}
    assert bo.post("/sign-in", data={"secret": site.token("admin").secret}, headers=elsewhere).status_code == 403
    assert full.show("c1").concept.label != "Forged"
    done = ann.post("/do/concepts/rename", data=fields | {"csrf": ann.csrf, "back": "//example.com"})
    assert (done.headers["location"], full.show("c1").concept.label) == ("/", "Forged")


def test_a_source_that_can_make_beliefs_takes_only_its_own_token_or_an_admin(site):
    message = {"text": "Refunds are given at any time."}
    sent = {
        role: site.api(role).post("/events?source=policies", json=message).status_code
        for role in ("ingest", "curator", "admin")
    }
    assert sent == {"ingest": 403, "curator": 403, "admin": 200}
    assert site.api("ingest").post("/events", json=message | {"source": "policies"}).json()["source"] == "app"
    assert site.api("ingest", source="policies").post("/events", json=message).json()["source"] == "policies"


def test_a_curator_changes_beliefs_only_as_a_promoter(site, full):
    (ruling,) = (each.id for each in full.proposals() if each.action == "supersede")
    steps = [
        ("proposals/accept", {"proposal": ruling}),
        ("beliefs/retract", {"belief": "b1"}),
        ("beliefs/promote", {"id": "c1"}),
    ]
    for name, status in (("ann", 403), ("curator", 200)):
        api = site.api("curator", name=name)
        assert [api.post(path, json=body).status_code for path, body in steps] == [status] * 3


def test_an_admin_of_one_scope_cannot_reach_past_it(site):
    admin, other = site.api("admin"), site.token("reader", ["foreign"]).token.id
    assert other not in [each["id"] for each in admin.get("/tokens").json()["items"]]
    assert [admin.post(f"/tokens/{verb}", json={"token": other}).status_code for verb in ("revoke", "link")] == [
        404,
        404,
    ]
    for scope in ("foreign", "*"):
        assert admin.post("/tokens/create", json={"name": "x", "role": "reader", "scopes": [scope]}).status_code == 403
    for toml in ('[webhooks.x]\nurl_env = "HOME"', '[topics.x]\nscope = "foreign"', 'model = "other"'):
        assert admin.post("/policy/set", json={"toml": toml}).status_code == 403
    assert admin.get("/scopes").json()["items"] == ["default"]


def test_every_page_of_an_empty_store_opens(empty_site):
    person, api = empty_site.person("admin", "*"), empty_site.api("admin", "*")
    for client, routes in ((person, CONSOLE), (api, API)):
        for path in (path for method, path in routes if method == "GET"):
            reply = client.get(re.sub("{.*}", "c1", path), params=needed_by(path))
            is_absent = "{" in path or "/code/" in path or (client is api and path in ("/ask", "/context", "/compare"))
            assert reply.status_code == (404 if is_absent else 200), path
            assert client is api or "rifflebox " not in html.unescape(reply.text), path
