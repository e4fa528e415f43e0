"""Maintenance is planned outside the scope's lock, while batches go on."""

import threading
from contextlib import closing

import pytest

from rifflebox import Rifflebox
from rifflebox.api.demo import example_file
from rifflebox.consolidation.maintenance import maintainer
from rifflebox.consolidation.schedule import lag
from rifflebox.ledger import inbox, plans, proposals
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import Policy
from rifflebox.schemas.vocabulary import Decision
from tests.cluster.inputs import feedback
from tests.services import eventually
from tests.support import jobs_of

# The first run starts at 100 messages, and is committed at 120. Its proposals stay open.
POLICY, ROWS = Policy(batch={"size": 20}, maintenance={"apply": ()}), feedback(example_file(), 140)


class Host:
    def __init__(self, store, clock):
        self.box = Rifflebox(store, policy=POLICY, clock=clock)
        self.box.admit(ROWS)
        self.ledger = Ledger(store, create=False)
        self.jobs = jobs_of(self.ledger, clock)
        self.go_to(100)
        self.step("consolidate", "default maintenance")

    def close(self):
        for each in (self.jobs.consolidation, self.ledger, self.box):
            each.close()

    def read(self, query, *more):
        with self.ledger.read("default") as tx:
            return query(tx, *more)

    def step(self, job, name="default"):
        step = next(each for each in self.jobs.listed() if each.name == job).due().get(name)
        return step and step()

    def go_to(self, taken):
        while self.read(inbox.taken) < taken:
            assert self.step("consolidate") or self.step("consolidate", "default maintenance") is not None

    def proposed(self):
        return self.read(proposals.in_states, Decision.OPEN)


@pytest.fixture(autouse=True)
def first_run_at_100(monkeypatch):
    monkeypatch.setattr("rifflebox.consolidation.schedule.FEWEST", 100)


@pytest.fixture
def host(store, clock):
    with closing(Host(store, clock)) as started:
        yield started


def test_only_a_grown_scope_has_a_lag():
    assert [lag(mark, Policy()) for mark in (200, 2_200, 3_000, 12_800, 38_800)] == [0, 0, 200, 800, 2_400]


def test_a_plan_is_the_same_whenever_it_is_worked_out_and_wherever(host, postgres_url, clock, monkeypatch):
    host.go_to(120)
    assert not host.proposed()
    host.go_to(140)
    with closing(Host(postgres_url, clock)) as early:
        with early.ledger.lock("default"):
            assert early.step("plan") and not early.step("plan")
        monkeypatch.delattr(maintainer, "propose")
        early.go_to(140)
        assert early.proposed() == host.proposed() != []


def test_batches_wait_for_a_planner_only_when_the_plan_is_due_and_go_on_if_it_dies(host):
    with host.ledger.lock("default", task=maintainer.PLANNING):
        assert not host.step("plan")
        host.go_to(120)
        (waiting := threading.Thread(target=host.go_to, args=[140])).start()
        waiting.join(0.3)
        assert host.read(inbox.taken) == 120
    eventually(lambda: not waiting.is_alive())
    assert host.read(inbox.taken) == 140 and host.proposed()


def test_an_erasure_discards_the_plan_and_the_run_is_made_on_time_without_it(host):
    host.step("plan")
    event_id = next(move.key.event_id for each in host.read(plans.read).proposals for move in each.moves)
    host.go_to(120)
    host.box.erase(author=ROWS[event_id - 1]["author"])
    assert not host.read(plans.exists)
    host.go_to(140)
    moved = {move.key.event_id for each in host.proposed() for move in each.moves}
    assert moved and event_id not in moved and host.box.verify().ok


def test_a_plan_loses_the_moves_that_its_batches_have_overtaken(store, clock, monkeypatch):
    monkeypatch.setattr(f"{__name__}.ROWS", (rows := ROWS)[:100])
    with closing(Host(store, clock)) as host:
        host.step("plan")
        event_id = next(move.key.event_id for each in host.read(plans.read).proposals for move in each.moves)
        host.box.admit([rows[event_id - 1] | {"text": "Never mind."}, *rows[100:119]])
        host.go_to(120)
        assert host.read(plans.exists) and host.step("consolidate", "default maintenance")
        moved = {move.key.event_id for each in host.proposed() for move in each.moves}
        assert moved and event_id not in moved
