from contextlib import closing

import pytest

from rifflebox.consolidation.maintenance import judgements
from rifflebox.ledger import commits, proposals
from rifflebox.ledger.changes import commit_change
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import Change, Move, ProposalRow
from rifflebox.schemas.vocabulary import Action
from tests.support import BILLING, DARK_MODE, LOGIN, feed, messages, of_kind
from tests.writing.model import ONE_OFFS, concept_of, said, seen


def login_and_billing_are_one(content):
    same = [int(number) for number, texts in content.items() if texts[0] in LOGIN + BILLING]
    return {"same": [{"change": "fix accounts", "groups": [*same, 99]}]}


def login_and_billing_are_two(content):
    return {"claims": [{"claim": word, "messages": said(content, word)} for word in ("login", "billed")]}


def are_together(box):
    return concept_of(box, LOGIN[0]).id == concept_of(box, BILLING[0]).id


def by_the_llm(box):
    return [each for each in box.proposals(None) if each.author == "llm"]


def as_maintenance_would_propose(store, box, texts):
    """To split these texts off, and to dissolve their concept."""
    key, latest = int(concept_of(box, texts[0]).id[1:]), box.log()[0]
    with closing(Ledger(store, create=False)) as ledger, ledger.write("default") as tx:
        spans, number = evidence.of_concept(tx, key), proposals.last_id(tx)
        moves = tuple(Move(span.key, key) for span in spans if span.text in texts)
        split = ProposalRow(Action.SPLIT, "A group of their own.", key, moves=moves, spans=len(moves), id=number + 1)
        dissolve = ProposalRow(Action.DISSOLVE, "Not one thing.", key, spans=len(spans), id=number + 2)
        signature = commits.Signature(proposals.MAINTAIN, "activity", latest.producer, latest.time)
        commit_change(tx, commits.lock_head(tx), Change(proposals=[split, dissolve]), signature)


@pytest.fixture
def merging(server, monkeypatch):
    """Of two concepts so unlike that maintenance would surely part them again."""
    monkeypatch.setattr(judgements, "LEAST_SIMILARITY", -1)
    server.answers["merges"] = login_and_billing_are_one


@pytest.fixture
def mixed(plain):
    plain.merge(concept_of(plain, BILLING[0]).id, concept_of(plain, LOGIN[0]).id)
    plain.unpin(concept_of(plain, LOGIN[0]).id)


def test_a_judged_merge_names_its_model_outlasts_maintenance_and_can_be_undone(plain, ask, merging, server, store):
    ask()
    (merge,) = by_the_llm(plain)
    assert (merge.action, merge.state) == ("merge", "applied") and "one change would satisfy" in merge.rationale
    assert plain.show(merge.commit).commit.producer.llm.startswith("writer merges-")
    assert len(seen(server, "merges")) == 1

    for texts in (LOGIN, BILLING):
        as_maintenance_would_propose(store, plain, texts)
    assert len(plain.proposals()) == 4
    plain.apply()
    assert are_together(plain) and concept_of(plain, LOGIN[0]).messages == 140 and plain.proposals() == []

    plain.undo(merge.id)
    ask(model="other")
    assert not are_together(plain) and len(by_the_llm(plain)) == 1 and plain.verify().ok


@pytest.mark.parametrize("reason", ["policy", "pin"])
def test_a_judged_merge_waits_for_a_person_like_any_other_and_is_not_raised_again(plain, ask, merging, reason):
    if reason == "pin":
        plain.pin(concept_of(plain, LOGIN[0]).id)
    policy = {"maintenance": {"apply": []}} if reason == "policy" else {}
    ask(**policy)
    (merge,) = by_the_llm(plain)
    assert merge.state == "open" and not are_together(plain)
    plain.reject(merge.id)
    ask(model="other", **policy)
    assert [each.state for each in by_the_llm(plain)] == ["rejected"]


def test_no_reply_merges_unlike_concepts(plain, ask, server, monkeypatch):
    """They can share a request, each as the neighbour of another."""
    monkeypatch.setattr("rifflebox.streams.llm.merges._neighbourhoods", lambda alike, due: [(range(len(alike)), due)])
    server.answers["merges"] = lambda content: {"same": [{"change": "all", "groups": list(map(int, content))}]}
    ask()
    assert seen(server, "merges") and by_the_llm(plain) == []


def test_a_judged_split_sorts_the_whole_concept_and_its_parts_stay_apart(plain, mixed, ask, server, merging):
    server.answers["splits"] = login_and_billing_are_two
    ask()
    (split,) = by_the_llm(plain)
    login, billing = concept_of(plain, LOGIN[0]), concept_of(plain, BILLING[0])
    assert (split.action, split.state, split.spans) == ("split", "applied", 70)
    assert (login.messages, billing.messages) == (70, 70) and login.theme and billing.theme
    assert (login.label, billing.label) == ("Signing in fails", "Charged twice")
    plain.undo(split.id)
    ask(model="other")
    assert are_together(plain) and plain.verify().ok


def test_a_split_that_the_messages_do_not_bear_out_is_not_proposed(plain, mixed, ask, server):
    def at_random(content):
        login, billed = said(content, "login"), said(content, "billed")
        return {"claims": [{"claim": "x", "messages": login[at::2] + billed[at::2]} for at in (0, 1)]}

    server.answers["splits"] = at_random
    ask()
    assert seen(server, "splits") and by_the_llm(plain) == []


def test_a_concept_is_judged_again_only_when_it_has_doubled(plain, ask, merging, server):
    server.answers["merges"] = lambda content: {"same": []}
    ask()
    feed(plain, messages(["Dark mode, please"], "few", 5))
    assert len(seen(server, "merges")) == 1
    feed(plain, messages([f"{DARK_MODE[0]} now"], "more", 70))
    assert len(seen(server, "merges")) == 2


def test_one_offs_are_ranked_by_the_stored_answers_and_each_is_read_alone(plain, ask, server):
    def shown():
        return [each.title for each in of_kind(plain.digest(), "outlier")]

    first, second, third = shown()
    verdicts = {first: (0, True), second: (4, False), third: (3, True)}
    server.answers["one-offs"] = lambda it: dict(
        zip(("harm", "first_hand", "new"), (*verdicts[it["message"]], True), strict=True)
    )
    ask()
    assert sorted(each["message"] for each in seen(server, "one-offs")) == sorted(ONE_OFFS)
    server.seen.clear()
    assert shown() == [third, second] and server.seen == []
    assert of_kind(plain.digest(), "outlier")[0].why.endswith("A model ranked it.") and plain.verify().ok
