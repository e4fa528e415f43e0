import json
import sys
from pathlib import Path

import pytest

from rifflebox import Rifflebox
from rifflebox.schemas import Policy
from rifflebox.schemas.errors import ForbiddenError, PolicyError
from tests.llm_server import answer_file
from tests.reading.model import EXPECTED, MATTERS, ROWS, point, points_in, policy, reading, sent, spans_of, statements
from tests.support import INJECTION, LOGIN, SUSPECT, feed, jobs_of, messages


def groups(box):
    return {frozenset(e.id for e in box.events() if each.id in e.concepts) for each in box.concepts() if each.messages}


def test_messages_are_read_before_they_are_consolidated_and_a_second_run_is_free(any_store, server, csv_file):
    file = csv_file(ROWS)
    with Rifflebox(any_store, policy=policy(server)) as box:
        box.run(file)
        assert statements(box) == EXPECTED
        assert groups(box) == {frozenset(f"m{n}" for n in range(at, at + 5)) for at in (0, 5, 10, 15)}
        assert {each.label for each in box.concepts()} <= {title for _, title in MATTERS.values()}
        assert [each.cause for each in box.log() if each.actor in ("llm", "consolidate")] == ["flush", "read"]
        assert any((each.producer.llm or "").startswith("stand-in read-") for each in box.strata())
        log, requests = box.log(), len(server.seen)
        box.run(file)
        assert (box.log(), len(server.seen)) == (log, requests)
        assert box.llm_coverage().read == 20 and box.verify().problems == ()


def test_a_point_is_quoted_in_its_authors_words_with_what_the_model_found(live, server):
    text = "Hello team. I was billed twice so I am off. Also, my login fails."
    billed = point("billed twice", "Charged twice", tags=["money", "leaving"])
    own = [point("LOGIN  fails!", "Cannot log in"), billed]
    server.answers["read"] = reading(lambda each: own if each == text else points_in(each))
    feed(live, [{"id": "two", "text": text}])
    first, second = spans_of(live)["two"]
    assert (first.statement, second.statement) == ("Cannot log in", "Charged twice")
    assert "my login fails" in first.text and "billed twice" in second.text
    (event,) = [each for each in live.events() if each.id == "two"]
    assert event.harms == ("money",) and event.concepts == (first.concept, second.concept)


def test_only_redacted_feedback_that_passed_screening_is_sent(store, server):
    sources = {"rules": {"tier": "authority"}, "team": {"tier": "staff"}}
    with Rifflebox(store, policy=Policy(llm=policy(server).llm, sources=sources)) as box:
        for source in sources:
            box.admit(messages(["Refunds are given within 30 days."]), source=source)
        feed(box, messages([INJECTION, SUSPECT, "Login fails for zed@example.com", "👍"]))
        assert sent(server) == [["Login fails for [email]"]]
        assert [each.statement for each in box.beliefs()] == ["Refunds are given within 30 days."]


def test_ids_names_pins_and_the_past_survive_a_rereading(live):
    before = {each.id: each.concepts[0] for each in live.events()}
    live.rename(before["m0"], "Sign-in trouble")
    live.pin(before["m5"])
    then, past = live.log()[0].id, live.show(before["m10"]).evidence
    live.consolidate(flush=True)
    assert statements(live) == EXPECTED
    assert {each.id: each.concepts[0] for each in live.events()} == before
    concepts = {each.id: each for each in live.concepts()}
    assert concepts[before["m0"]].label == "Sign-in trouble" and concepts[before["m5"]].pinned
    assert live.show(before["m10"], known_at=then).evidence == past
    assert live.verify().problems == ()


def test_a_merge_can_be_undone_after_a_rereading(live):
    one, other = (next(e.concepts[0] for e in live.events() if e.id == key) for key in ("m0", "m5"))
    live.merge(one, other)
    merge = live.proposals(None)[0]
    live.consolidate(flush=True)
    live.undo(merge.id)
    assert live.verify().problems == ()


def test_an_earlier_models_answers_serve_again_for_free(live, server):
    live.consolidate(flush=True)
    server.answers["read"] = reading(lambda text: [it | {"title": it["title"] + " again"} for it in points_in(text)])
    live.set_policy(policy(server, model="another"))
    live.consolidate(flush=True)
    assert statements(live)["m0"] == ["Cannot log in again"]
    requests = len(server.seen)
    live.set_policy(policy(server))
    live.consolidate(flush=True)
    assert statements(live) == EXPECTED and len(server.seen) == requests
    assert live.verify().problems == ()


def test_a_host_reads_with_the_same_job(live, clock):
    (job,) = [each for each in jobs_of(live._open(), clock).listed() if each.name == "llm read"]
    while any(step() for step in job.due().values()):
        pass
    assert live.llm_coverage().left == 0


def test_batch_files_give_the_same_readings(local, cli):
    local.set_policy(policy())
    assert "1 request with 20 messages, about" in cli("llm", "export", "requests.jsonl").out
    (line,) = map(json.loads, Path("requests.jsonl").read_text().splitlines())
    assert (line["method"], line["url"], line["body"]["model"]) == ("POST", "/v1/chat/completions", "stand-in")
    results = answer_file(Path("requests.jsonl"), Path("results.jsonl"), read=reading())
    assert cli("llm", "import", results).out == "LLM, read: 1 request with 20 messages, 100 tokens in and 10 out.\n"
    assert statements(local) == EXPECTED
    again = cli("llm", "import", results)
    assert "no new reply" in again.out and "Left out 1 line" in again.err


def test_a_failed_line_is_asked_again_and_a_damaged_file_is_refused_whole(local, cli):
    local.set_policy(policy())
    cli("llm", "export", requests := Path("requests.jsonl"))
    key = json.loads(requests.read_text())["custom_id"]
    Path("failed.jsonl").write_text(json.dumps({"custom_id": key, "response": None, "error": {"code": "expired"}}))
    assert "1 got no valid reply" in cli("llm", "import", "failed.jsonl").out
    results = answer_file(requests, Path("results.jsonl"), read=reading())
    results.write_text(results.read_text() + "{cut")
    assert cli("llm", "import", results).is_one_line_error("Line 2 of results.jsonl")
    assert cli("llm", "import", requests).is_one_line_error("no result of a batch")
    assert cli("llm", "export", "x", "--task", "sing").is_one_line_error("read")
    assert local.estimate_llm()[0].messages == 20


def test_a_dry_run_estimates_and_sends_nothing(server, cli, csv_file):
    Path("llm.toml").write_text(policy(server, budget=4, messages_per_request=2).to_toml())
    done = cli("run", csv_file(messages(LOGIN)), "--dry-run", "--policy", "llm.toml")
    assert "LLM, read: 2 requests with 4 messages, about" in done.err and server.seen == []


def test_drift_compares_two_readers(box, server, csv_file):
    found = box.evaluate_drift(csv_file(messages(LOGIN)), candidate=policy(server))
    assert (found.before.llm, found.before.read, found.after.read) == (None, 0, 5)
    assert found.after.llm.startswith("stand-in read-")


def test_a_mistyped_key_is_explained():
    with pytest.raises(PolicyError, match="Did you mean `base_url`"):
        Policy.from_toml('[llm]\nmodel = "m"\nbaseurl = "x"')


def test_with_no_llm_its_library_is_not_needed(local, server, cli, warnings, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    monkeypatch.delitem(sys.modules, "rifflebox.streams.llm.client", raising=False)
    local.consolidate(flush=True)
    assert cli("llm", "estimate").is_one_line_error("[llm]") and warnings == []
    local.set_policy(policy(server))
    local.consolidate(flush=True)
    assert "the `llm` extra" in warnings[0]


def test_no_token_can_point_the_llm_elsewhere(live, server):
    live._holder = live.create_token("root", role="admin", scopes=["*"]).token
    with pytest.raises(ForbiddenError, match="only on the server's machine"):
        live.set_policy(policy(server, key_env="DATABASE_PASSWORD"))
    assert live.set_policy(Policy())
