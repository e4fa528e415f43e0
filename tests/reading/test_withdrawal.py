from pathlib import Path

import pytest
import sqlalchemy as sa

from rifflebox import Rifflebox
from rifflebox.ledger import tables
from rifflebox.schemas import Policy
from tests.llm_server import answer_file
from tests.reading.model import EXPECTED, point, points_in, policy, reading, spans_of, statements
from tests.streams.test_model import make_different, model_folder  # noqa: F401
from tests.support import LOGIN, feed, messages

ODD = {"id": "odd", "author": "zed", "text": "The quokka sticker is upside down"}


def with_the_odd_one(text):
    return [point("quokka sticker", "Marsupial sticker is upside down")] if "quokka" in text else points_in(text)


def stored(box, column):
    with box._read() as tx:
        return str(tx.rows(sa.select(column)))


def holds(store, word):
    return any(
        word in each.read_bytes() for each in Path(store).rglob("*") if each.is_file() and "index" not in each.parts
    )


@pytest.mark.parametrize("how", ["erasure", "retention"])
def test_erasure_leaves_nothing_of_a_statement_or_a_reply(live, server, store, clock, how):
    server.answers["read"] = reading(with_the_odd_one)
    live.set_policy(Policy(llm=policy(server, messages_per_request=21).llm, sources={"brief": {"retention_days": 1}}))
    feed(live, [ODD], "brief")
    assert "Marsupial" in stored(live, tables.replies.c.reply)
    if how == "erasure":
        live.erase(author="zed")
    clock.advance(days=2)
    live.consolidate(flush=True)
    assert not holds(store, b"Marsupial")
    assert statements(live) == EXPECTED | {"odd": []} and len(server.seen) == 1
    assert live.verify().problems == ()


def test_a_reply_that_comes_after_an_erasure_is_not_kept(local, store):
    local.set_policy(policy(messages_per_request=21))
    feed(local, [ODD])
    local.export_requests(requests := Path("requests.jsonl"))
    local.erase(author="zed")
    assert local.import_replies(answer_file(requests, Path("results.jsonl"), read=reading(with_the_odd_one))) == []
    assert not holds(store, b"Marsupial") and local.estimate_llm()[0].messages == 20


def test_redaction_reaches_statements_and_replies(store, server):
    server.answers["read"] = reading(lambda _: [point("never answers", "Support at @larderhelp never answers")])
    keeping = Policy(llm=policy(server).llm, redaction={"keep_handles": ["@larderhelp"]})
    with Rifflebox(store, policy=keeping) as box:
        feed(box, messages(["Support at @larderhelp never answers"]))
        assert "larderhelp" in statements(box)["m0"][0]
        box.set_policy(policy(server))
        box.redact()
        assert "larderhelp" not in stored(box, tables.spans.c.statement) + stored(box, tables.replies.c.reply)


def test_the_budget_is_spread_over_the_matters_and_returns_after_a_day(local, server, clock):
    local.set_policy(policy(server, budget=12))
    local.consolidate(flush=True)
    local.consolidate(flush=True)
    read = [own[0] for own in statements(local).values() if own]
    assert len(read) == 12 and len(set(read)) == 4
    clock.advance(hours=25)
    local.consolidate(flush=True)
    assert statements(local) == EXPECTED and local.verify().problems == ()


def test_another_embedding_model_keeps_the_statements_and_asks_nothing(local, server, model_folder):  # noqa: F811
    local.set_policy(policy(server, budget=12))
    local.consolidate(flush=True)
    before = statements(local)
    make_different(model_folder)
    local.reembed(str(model_folder))
    assert statements(local) == before and len(server.seen) == 1 and local.verify().problems == ()


def test_the_local_reader_learns_from_the_llm_and_unlearns_what_is_rolled_back(store, server):
    def kinds():
        return {each.id: each.kinds for each in box.events() if each.source == "feedback"}

    server.answers["read"] = reading(lambda _: [point("login", "Allow login without a password", "request")])
    with Rifflebox(store, policy=policy(server, budget=5)) as box:
        feed(box, messages(LOGIN, "taught"), "partner")
        feed(box, messages(["My login fails every time", "The parcel arrived soaking wet"]))
        assert kinds() == {"m0": ("request",), "m1": ("problem",)}
        spans = spans_of(box)
        assert (spans["m0"][0].reader, spans["m0"][0].concept) == ("student", spans["taught0"][0].concept)
        assert spans["m1"][0].reader is None
        box.rollback(source="partner")
        box.consolidate(flush=True)
        assert kinds() == {"m0": ("problem",), "m1": ("problem",)}
        assert stored(box, tables.replies.c.reply) == "[]" and box.verify().problems == ()
