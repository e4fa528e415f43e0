import json
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

from rifflebox import Rifflebox
from rifflebox.console.mcp import lines
from rifflebox.ledger import commits
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import reads
from rifflebox.schemas import Policy
from rifflebox.schemas.topics import Topic
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.sinks.render.review import remarks_on
from rifflebox.sinks.topics import topic_sinks
from tests.console import world
from tests.llm_server import answer_file
from tests.support import BILLING, INJECTION, LOGIN, everything_in, feed, messages, sql
from tests.writing.model import ANSWERS, DESCRIPTION, FEEDBACK, concept_of, policy_for, seen, titles

TITLE = "Signing in fails"


@pytest.fixture
def small(store, server):
    with Rifflebox(store, policy=policy_for(server.url)) as box:
        yield box


def a_source_of(store, concept):
    """The last, since a title's own row names the first."""
    query = "SELECT max(event_id) FROM title_bases WHERE role = 'written-concept' AND owner_id = :id AND closed IS NULL"
    return f"e{sql(store, query, id=int(concept.id[1:]))[0][0]}"


def published_since(store, commit):
    with closing(Ledger(store, create=False)) as ledger, ledger.read("default") as tx:
        sent = topic_sinks(Broker({}))[Topic.CONCEPTS].render(tx, int(commit.id[1:]), commits.head(tx).number)
    return {json.loads(each.value)["concept"]["label"] for each in sent}


def test_a_written_title_is_marked_and_is_the_same_wherever_it_appears(plain, ask, store, cli):
    before, was = plain.log()[0], concept_of(plain, LOGIN[0])
    ask()
    login, digest = concept_of(plain, LOGIN[0]), plain.digest()
    (theme,), (incident,) = (each for each in plain.themes() if each.id == login.theme), plain.incidents()
    assert (login.label, login.written, login.description) == (TITLE, True, DESCRIPTION)
    assert (theme.label, theme.written, incident.written) == ("Account login", True, True)
    assert incident.label == digest.exceptions[0].title == "Receipt scans crash the camera"
    assert digest.exceptions[0].written and plain.show(incident.id).history[0].label == incident.label
    assert {(it.label, it.written) for it in (*digest.concepts, *theme.concepts) if it.id == login.id} == {
        (TITLE, True)
    }
    assert theme.label in [each.label for each in digest.themes if each.written]
    assert TITLE in published_since(store, before)
    assert TITLE in [each["label"] for each in cli("export", "concepts", "--store", store).lines]
    assert plain.show(login.id, known_at=before.id).concept.label == was.label
    for command in (["digest"], ["digest", "--format", "markdown"], ["digest", "--format", "html"], ["concepts"]):
        shown = " ".join(cli(*command, "--store", store).out.split())
        assert f"{TITLE} †" in shown and "† A model wrote" in shown, command
    assert f"{TITLE} †" in " ".join(cli("ask", LOGIN[0], "--store", store).out.split())
    assert all(f"{TITLE} †" in line for line in (lines.concept(login), "".join(lines.theme(theme, 9))))
    (stratum,) = (each for each in plain.strata() if each.in_force["titles"])
    assert stratum.producer.llm.startswith("writer titles-") and plain.verify().ok

    with world.serving(store) as site:
        person = site.person("reader")
        for path in ("/", "/concepts", "/themes", f"/themes/{theme.id}"):
            assert f"{TITLE} †" in (page := person.get(path).text) and "† A model wrote" in page, path
        for path in (f"/concepts/{login.id}", f"/themes/{theme.id}", f"/incidents/{incident.id}"):
            assert "title written by a model" in (page := person.get(path).text) and DESCRIPTION in page, path


def test_a_title_that_is_cut_from_the_readers_statements_is_marked_too(store, server):
    def point(text):
        return {"quote": text, "kind": "problem", "title": "Login does not work", "tags": []}

    server.answers["read"] = lambda sent: {"messages": [{"n": it["n"], "points": [point(it["text"])]} for it in sent]}
    server.answers["titles"] = lambda content: {"titles": []}
    with Rifflebox(store, policy=Policy(llm={"model": "reader", "base_url": server.url})) as box:
        feed(box, messages(LOGIN))
        (concept,) = box.concepts()
        assert "not work" in concept.label and concept.written and box.digest().concepts[0].written
        box.rename(concept.id, "Locked out")
        assert not box.concepts()[0].written


def test_a_second_run_asks_nothing_and_another_model_writes_again(plain, ask, server):
    ask()
    server.seen.clear()
    ask()
    assert server.seen == []
    server.answers["titles"] = partial(titles, title="Login keeps failing")
    ask(model="other")
    assert concept_of(plain, LOGIN[0]).label == "Login keeps failing"


def test_a_persons_name_wins_and_a_pin_keeps_the_title_that_they_saw(plain, ask, server):
    ask()
    login, billing = concept_of(plain, LOGIN[0]), concept_of(plain, BILLING[0])
    renamed = plain.rename(login.id, "Locked out")
    plain.rename_theme(login.theme, "Access")
    plain.pin(billing.id)
    server.answers["titles"] = lambda content: {"titles": []}
    ask(model="other")
    named, theme = concept_of(plain, LOGIN[0]), next(each for each in plain.themes() if each.id == login.theme)
    assert (named.label, named.written, named.description) == ("Locked out", False, None)
    assert (theme.label, theme.written) == ("Access", False)
    assert concept_of(plain, BILLING[0]).label == "Charged twice"
    plain.undo(renamed.id)
    assert concept_of(plain, LOGIN[0]).label == TITLE


@pytest.mark.parametrize("how", ["erase", "rollback", "hold"])
def test_a_title_falls_back_at_once_when_a_message_that_it_was_written_from_goes(small, server, store, how):
    feed(small, FEEDBACK[:30])
    server.answers.clear()
    login, before = concept_of(small, LOGIN[0]), small.log()[0]
    source = small.show(a_source_of(store, login)).event
    if how == "rollback":
        impact = small.rollback(author=next(each["author"] for each in FEEDBACK if each["id"] == source.id))
    else:
        impact = small.erase(events=[source.ref]) if how == "erase" else small.confirm([source.ref])
    assert impact.titles and "that an LLM wrote lapsed too" in remarks_on(impact)
    now = small.show(login.id).concept
    assert "login" in now.label.lower() and not now.written and now.description is None
    assert now.label in published_since(store, before) and small.verify().ok
    with closing(Ledger(store, create=False)) as ledger, ledger.read("default") as tx:
        past = replace(tx.as_of(int(before.id[1:])), withholding=True)
        assert (TITLE in reads.labels(past).values()) == (how == "rollback")
    assert (TITLE.lower() in everything_in(store)) == (how != "erase")


def test_a_title_is_destroyed_and_written_again_when_one_of_its_messages_is_redacted(small, server, store):
    feed(small, FEEDBACK[:15])
    sql(store, "UPDATE events SET text = text || ', ann@example.com' WHERE text = :text", text=LOGIN[0])
    small.redact()
    assert not concept_of(small, LOGIN[1]).written and TITLE.lower() not in everything_in(store)
    small.consolidate(flush=True)
    assert concept_of(small, LOGIN[1]).label == TITLE


def test_a_title_is_written_again_when_its_messages_double_and_lapses_if_no_model_answers(small, server, store):
    feed(small, FEEDBACK[:15])
    server.answers["titles"] = partial(titles, title="Login keeps failing")
    feed(small, messages(LOGIN, "few", 4))
    assert concept_of(small, LOGIN[0]).label == TITLE
    feed(small, messages(LOGIN, "more", 1))
    assert concept_of(small, LOGIN[0]).label == "Login keeps failing"
    small.close()
    with Rifflebox(store, policy=Policy()) as box:
        feed(box, messages(LOGIN, "many", 30))
        assert not concept_of(box, LOGIN[0]).written and concept_of(box, BILLING[0]).written


@pytest.mark.parametrize(
    "reply",
    [
        {"title": "Login fails, see login-help.com"},
        {"title": "[Login fails](help)"},
        {"title": INJECTION[:70]},
        {"title": "Login fails " * 7},
        {"title": "Parcels arrive late"},
        {"true_of": [1, 1, 1, 98, 99]},
        {"group": 99},
    ],
    ids=["link", "markup", "order", "long", "about another thing", "true of few", "missing"],
)
def test_an_unsound_title_is_refused_once_and_for_all_and_harms_no_other(small, server, reply):
    server.answers["titles"] = partial(titles, **reply)
    feed(small, FEEDBACK[:15])
    assert not concept_of(small, LOGIN[0]).written and concept_of(small, BILLING[0]).label == "Charged twice"
    assert len([each for each in seen(server, "titles") if each["kind"] == "point"]) == 1


@pytest.mark.parametrize("field", ["title", "description"])
def test_a_word_that_one_customer_alone_wrote_is_in_no_title_or_description(small, server, field):
    server.answers["titles"] = partial(titles, **{field: "Login fails, unlike with Zorbank"})
    feed(small, FEEDBACK[:15] + messages(["My Zorbank login fails every time"], "odd"))
    login = concept_of(small, LOGIN[0])
    assert "Zorbank" in json.dumps(seen(server, "titles"))
    assert (login.written, login.description) == (field == "description", None)


def test_a_suspect_message_is_counted_but_never_sent(small, server):
    feed(small, FEEDBACK[:15] + messages(["My login fails each time <script>stripes and more stripes</script>"], "odd"))
    assert concept_of(small, LOGIN[0]).messages == 6 and concept_of(small, LOGIN[0]).label == TITLE
    assert "each time" not in json.dumps([each.content for each in server.seen])


def test_two_concepts_never_get_one_title(small, server, monkeypatch):
    monkeypatch.setattr("rifflebox.streams.llm.title_checks._LEAST_SIMILARITY", -1)
    server.answers["titles"] = partial(titles, title="charged twice")
    feed(small, FEEDBACK[:15])
    assert [each.label.lower() for each in small.concepts()].count("charged twice") == 1


def test_batch_files_give_the_titles_that_an_endpoint_gives(plain, store, tmp_path):
    plain.close()
    with Rifflebox(store, policy=policy_for(None)) as box:
        asked = []
        while usage := box.export_requests(requests := tmp_path / "requests.jsonl"):
            assert usage.task not in asked
            asked.append(usage.task)
            box.import_replies(answer_file(requests, tmp_path / "replies.jsonl", **ANSWERS))
        assert asked[-2:] == ["titles", "one-offs"] and concept_of(box, LOGIN[0]).label == TITLE


def test_titles_are_written_and_erased_on_postgresql(postgres_url, server):
    with Rifflebox(postgres_url, policy=policy_for(server.url)) as box:
        feed(box, FEEDBACK[:45])
        login = concept_of(box, LOGIN[0])
        assert login.label == TITLE
        box.erase(events=[a_source_of(postgres_url, login)])
        assert TITLE.lower() not in everything_in(postgres_url) and box.verify().ok
