"""A server's digests are kept between requests, and are never out of date."""

from rifflebox import Rifflebox
from rifflebox.insights import periods
from rifflebox.insights.digest import cache
from tests.console.world import serving
from tests.support import BILLING, LOGIN, feed, messages


def test_a_digest_is_built_once_until_another_process_changes_the_store(store, monkeypatch):
    built, build = [], cache.build_digest
    monkeypatch.setattr(cache, "build_digest", lambda *given: built.append(1) or build(*given))
    with Rifflebox(store) as other, serving(store, works=False) as site:
        feed(other, messages(LOGIN))
        site.service.warm_up()
        reader, admin = site.api("reader"), site.api("admin")
        assert [each.get("/digest").json()["messages"] for each in (reader, admin)] == [5, 5] and len(built) == 1

        other.admit([*messages(BILLING, "b"), {"id": "unreadable"}])
        waiting = reader.get("/digest").json()
        assert (waiting["counts"]["pending"], waiting["rejects"]) == (5, 1)

        (quote, *_) = waiting["concepts"][0]["quotes"]
        other.erase(events=[quote["ref"]])
        assert quote["text"] not in reader.get("/digest").text


def test_a_large_scope_opens_on_its_last_week_and_still_offers_all(box, store, monkeypatch):
    feed(box, messages(LOGIN, time="2026-03-12"))
    monkeypatch.setattr(periods, "_QUICK_TO_DIGEST", 4)
    with serving(store, works=False) as site:
        person = site.person("reader")
        assert person.get("/").headers["location"] == "/?last=7d"
        assert 'href="/?range=all"' in person.get("/?last=7d").text and person.get("/?range=all").status_code == 200
