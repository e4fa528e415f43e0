"""What every database must do. Each test runs on SQLite and on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from rifflebox import Rifflebox
from rifflebox.ledger import commits, migrate, tables
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import reads
from rifflebox.schemas import Policy, Producer, StoreError
from tests.support import BILLING, DARK_MODE, INJECTION, LOGIN, by_id, concept_about, feed, messages, sql

SIGNATURE = commits.Signature(
    "test", "test", Producer(rifflebox="0", model="m", detectors="d", policy="p"), datetime(2026, 1, 1, tzinfo=UTC)
)


@pytest.fixture
def ledger(any_store):
    with closing(Ledger(any_store, create=True)) as opened:
        with opened.write("default") as tx:
            commits.open_scope(tx)
        yield opened


def commit_on(ledger, base):
    with ledger.write("default") as tx, commits.committing(tx, base, SIGNATURE, {}):
        pass


def head_of(ledger):
    with ledger.read("default") as tx:
        return commits.head(tx)


def at_once(*jobs):
    start = threading.Barrier(len(jobs))

    def run(job):
        start.wait(60)
        return job()

    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(run, jobs))


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # SQLite cannot list those
def test_the_migrations_make_the_tables_that_the_code_uses(ledger):
    with ledger.read("default") as tx:
        # Alembic knows neither FTS5's tables nor an index on a cast.
        known = {"include_object": lambda _, name, *rest: not (name or "").startswith("event_terms")}
        assert compare_metadata(MigrationContext.configure(tx.connection, opts=known), tables.metadata) == []


def test_an_event_comes_back_as_it_went_in(any_box):
    text = "Ça ne marche pas 😡 登录失败 'quoted'; DROP TABLE events; -- 100%_\\"
    row = {"id": "007", "text": text, "time": "2026-03-01T12:00:00.250+05:30", "rating": "4.5", "version": "5.10"}
    feed(any_box, [row], source="store reviews")
    (event,) = any_box.events()
    assert (event.id, event.text, event.rating, event.segments) == ("007", text, 4.5, {"version": "5.10"})
    assert event.time.isoformat() == "2026-03-01T06:30:00.250000+00:00"
    assert (event.source, event.tier, event.origin, event.commit) == ("store reviews", "anonymous", "api row 1", "k2")


def test_spans_after_wide_characters_are_cut_at_the_right_place(any_box):
    feed(any_box, messages([f"😡😡😡 你好。 {text}." for text in LOGIN]))
    evidence = any_box.show(concept_about(any_box, "login").id).evidence
    assert {span.text for span in evidence} == {f"{text}." for text in LOGIN}


def test_a_nul_byte_is_replaced_in_every_field(any_box):
    feed(any_box, [{"id": "a\0", "text": "one\0two", "author": "\0", "version": "1\0"}, {"text": ["\0"]}])
    (event,) = any_box.events()
    assert (event.id, event.text, event.segments) == ("a\ufffd", "one\ufffdtwo", {"version": "1\ufffd"})
    assert len(list(any_box.rejects())) == 1


def test_the_log_is_gapless_chained_and_names_its_producer(any_box):
    for prefix, texts in (("a", LOGIN), ("b", BILLING), ("c", DARK_MODE)):
        feed(any_box, messages(texts, prefix))
    log = any_box.log()[::-1]
    assert [(each.id, each.cause) for each in log] == [("k1", "policy"), *((f"k{n}", "flush") for n in (2, 3, 4))]
    assert all(later.previous_hash == earlier.hash for earlier, later in pairwise(log))
    assert {(each.producer.model, each.producer.policy) for each in log} == {("rifflebox-MiniLM-L6", Policy().version)}


def test_commit_times_rise_even_when_the_clock_is_set_back(any_box, clock):
    feed(any_box, messages(LOGIN))
    clock.advance(days=-1)
    feed(any_box, messages(BILLING, "b"))
    assert all(later.time > earlier.time for later, earlier in pairwise(any_box.log()))
    assert any_box.verify().ok


def test_a_commit_on_an_old_head_is_refused(ledger):
    base = head_of(ledger)
    commit_on(ledger, base)
    with pytest.raises(commits.HeadMovedError):
        commit_on(ledger, base)
    assert head_of(ledger).number == 1


def test_of_two_writers_on_one_head_exactly_one_commits(ledger):
    def attempt():
        try:
            commit_on(ledger, base)
        except commits.HeadMovedError:
            return False
        return True

    for number in range(1, 11):
        base = head_of(ledger)
        assert sorted(at_once(attempt, attempt)) == [False, True]
        assert head_of(ledger).number == number


def test_a_write_that_fails_leaves_nothing(ledger):
    with pytest.raises(RuntimeError), ledger.write("default") as tx:
        commits.commit_policy(tx, Policy(), SIGNATURE)
        raise RuntimeError
    with ledger.read("default") as tx:
        assert (commits.head(tx).number, commits.stored_policy(tx)) == (0, None)


def test_a_reader_keeps_its_snapshot_and_holds_no_writer_up(ledger):
    with ledger.read("default") as tx:
        before = commits.head(tx)
        commit_on(ledger, before)
        assert commits.head(tx) == before
    assert head_of(ledger).number == 1


def test_a_reader_neither_waits_for_a_write_nor_sees_it(ledger):
    with ledger.write("default") as tx:
        commits.commit_policy(tx, Policy(), SIGNATURE)
        assert head_of(ledger).number == 0


def test_a_lock_is_one_writers_until_it_ends(ledger, any_store):
    waiting, order = threading.Event(), []

    def second():
        with closing(Ledger(any_store, create=False)) as other, other.lock("default", waiting.set):
            order.append("second")

    with ThreadPoolExecutor(1) as threads:
        with ledger.lock("default"):
            job = threads.submit(second)
            assert waiting.wait(60)
            with ledger.lock("another scope", pytest.fail):
                order.append("first")
        job.result(60)
    assert order == ["first", "second"]


def test_a_lock_that_ends_in_an_error_is_free_at_once(ledger, any_store):
    with ledger.write("default") as tx:  # PostgreSQL drops these before it frees a closed connection's locks
        for number in range(300):
            tx.connection.exec_driver_sql(f"CREATE TEMPORARY TABLE slow{number} (filler TEXT)")
    with closing(Ledger(any_store, create=False)) as other:
        with pytest.raises(TimeoutError), ledger.lock("default"):
            raise TimeoutError
        with other.try_lock("default") as has_lock:
            assert has_lock


def test_two_writers_on_a_new_store_count_every_message_once(any_store):
    shared = messages(LOGIN, "shared", 60)

    def writer(own):
        def write():
            with Rifflebox(any_store, policy=Policy(batch={"size": 25})) as box:
                return sum(feed(box, shared[at : at + 10] + own[at : at + 10]).admitted for at in range(0, 60, 10))

        return write

    assert sum(at_once(writer(messages(BILLING, "a", 60)), writer(messages(DARK_MODE, "b", 60)))) == 180
    with Rifflebox(any_store) as box:
        assert [concept.support for concept in box.concepts()] == [60, 60, 60]
        assert box.verify().problems == ()


def test_an_earlier_state_can_be_read_as_it_stood(any_box, ledger):
    feed(any_box, messages(LOGIN))
    feed(any_box, messages(LOGIN, "later") + messages(BILLING, "b"))
    with ledger.read("default") as tx:
        supports = [[each.support for each in reads.all_concepts(tx.as_of(number))] for number in (1, 2, 3)]
    assert supports == [[], [5], [10, 5]]


def test_two_scopes_with_the_same_ids_never_see_each_other(any_store):
    with Rifflebox(any_store, scope="acme") as acme, Rifflebox(any_store, scope="globex") as globex:
        feed(acme, [*messages(LOGIN), {"id": "bad"}])
        assert feed(globex, messages(BILLING + LOGIN[:1])).admitted == 6
        assert [event.text for event in acme.events()] == LOGIN
        assert [event.text for event in globex.events()] == BILLING + LOGIN[:1]
        assert (concept_about(acme, "login").id, concept_about(globex, "billed").id) == ("c1", "c1")
        assert [event.id for event in globex.residuals("unmatched")] == ["m5"]
        assert (acme.digest().rejects, globex.digest().rejects) == (1, 0)
        assert by_id(acme)["m0"].author != by_id(globex)["m0"].author
        assert {span.text for span in acme.show("c1").evidence} == set(LOGIN)
        assert acme.verify().ok and globex.verify().ok
    with Rifflebox(any_store) as default:
        assert (list(default.events()), default.concepts(), default.log()) == ([], [], [])


def test_every_read_works(any_box):
    feed(any_box, messages([*LOGIN, "ok", "The kettle whistles", INJECTION], time="2026-03-01", rating=2))
    digest = any_box.digest("2026-03-01", "2026-03-02")
    assert (digest.counts["attached"], digest.counts["residual"], digest.counts["quarantined"]) == (5, 2, 1)
    assert (digest.rating, digest.concepts[0].voices) == (2, 5)
    assert [event.id for event in any_box.residuals()] == ["m6", "m5"]
    assert any_box.show("m6").spans[0].reason == "unmatched"
    assert any_box.show("k2").quarantined == ("e8",)


def test_a_rehearsal_starts_from_the_store_and_leaves_it_alone(any_box):
    feed(any_box, messages(LOGIN))
    with any_box.rehearsal() as copy:
        assert feed(copy, messages(LOGIN, count=8)).admitted == 3
        assert concept_about(copy, "login").support == 8
        assert copy.verify().ok
    assert concept_about(any_box, "login").support == 5


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("UPDATE commits SET cause = 'other' WHERE number = 2", "k2 does not match its hash"),
        ("DELETE FROM commits WHERE number = 2", "k3 does not follow k1"),
        ("DELETE FROM commits WHERE number = 3", "not the scope's head"),
        ("UPDATE concepts SET support = 99 WHERE id = 1", "c1 counts 99 voices"),
        ("UPDATE placements SET concept_id = 2 WHERE event_id = 1", "k2 does not match its hash"),
        ("DELETE FROM statuses WHERE event_id = 1", "e1 has 0 statuses"),
        ("DELETE FROM events WHERE id = 1", "10 event versions were admitted, but 9"),
        ("DELETE FROM centroids WHERE concept_id = 2", "centroid of c2"),
    ],
)
def test_verify_names_what_was_changed_behind_its_back(any_box, any_store, damage, named):
    feed(any_box, messages(LOGIN))
    feed(any_box, messages(BILLING, "b"))
    assert any_box.verify().ok
    sql(any_store, damage)
    assert named in " ".join(any_box.verify().problems)


def test_text_can_be_destroyed_without_breaking_the_chain(any_box, any_store):
    feed(any_box, messages(LOGIN))
    sql(any_store, "UPDATE events SET text = '', author = NULL")
    sql(any_store, "UPDATE texts SET text = ''")
    assert any_box.verify().ok


def test_a_store_from_a_newer_version_is_refused_and_left_alone(any_box, any_store, monkeypatch):
    feed(any_box, messages(LOGIN))
    sql(any_store, "UPDATE alembic_version SET version_num = '9999'")
    for create in (True, False):
        with pytest.raises(StoreError, match=r"format 9999, from a newer Rifflebox.*Upgrade"):
            Ledger(any_store, create=create)
    monkeypatch.setattr(migrate, "FORMATS", (*migrate.FORMATS, "9999"))  # as that version
    assert len(by_id(any_box)) == 5
