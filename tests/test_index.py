"""The contract of a concept index, and how one is kept in step with the ledger."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rifflebox import Rifflebox
from rifflebox.consolidation.edge_index import EdgeIndex
from rifflebox.consolidation.index import Cursor
from rifflebox.consolidation.opening import open_index
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.rows import ConceptRow
from tests.support import BILLING, DARK_MODE, LOGIN, concept_about, feed, messages

AXES = np.eye(8, dtype=np.float32)
CURSOR = Cursor("store", 1, "hash")


def concept(number, axis=None):
    return ConceptRow(number, 3 * AXES[number if axis is None else axis], spans=3)


@pytest.fixture
def index(tmp_path):
    with closing(EdgeIndex(tmp_path / "index")) as opened:
        yield opened


def test_an_empty_index_finds_nothing(index):
    assert (index.nearest("a", AXES, 5), index.contents("a"), index.cursor("a")) == (set(), {}, None)


def test_it_finds_the_nearest_concepts_of_each_vector(index):
    index.update("a", [concept(n) for n in range(1, 6)], (), CURSOR)
    assert index.nearest("a", AXES[[2, 4]] + 0.1, 1) == {2, 4}
    assert index.cursor("a") == CURSOR


def test_a_concept_can_move_and_be_deleted(index):
    index.update("a", [concept(1), concept(2), concept(3)], (), CURSOR)
    index.update("a", [concept(1, axis=7)], [2], CURSOR)
    assert {key: int(vector.argmax()) for key, vector in index.contents("a").items()} == {1: 7, 3: 3}


def test_scopes_are_apart(index):
    index.update("a", [concept(1)], (), CURSOR)
    index.update("b", [concept(1, axis=5), concept(2)], (), CURSOR)
    assert index.nearest("a", AXES, 5) == {1}
    index.clear("a")
    assert (index.contents("a"), index.cursor("a")) == ({}, None)
    assert (set(index.contents("b")), index.cursor("b")) == ({1, 2}, CURSOR)


def test_a_closed_index_opens_where_it_left_off(tmp_path):
    with closing(EdgeIndex(tmp_path / "index")) as first:
        first.update("a", [concept(1)], (), CURSOR)
    with closing(EdgeIndex(tmp_path / "index")) as second:
        assert (second.cursor("a"), set(second.contents("a"))) == (CURSOR, {1})


def spoil(folder):
    for path in folder.rglob("*.json"):
        if path.name != "cursors.json":
            path.write_text("not what was written")


@pytest.mark.parametrize(
    "mishap",
    [shutil.rmtree, spoil, lambda folder: shutil.rmtree(folder / "shard"), lambda f: (f / "cursors.json").unlink()],
    ids=["deleted", "spoilt", "shard-deleted", "never-closed"],
)
def test_a_lost_index_is_rebuilt_from_the_ledger(box, store, mishap):
    feed(box, messages(LOGIN))
    mishap(Path(store, "index"))
    feed(box, messages(LOGIN[:1], "later"))
    assert concept_about(box, "login").support == 6
    found = box.verify()
    assert found.ok and found.index_checked


def test_an_index_ahead_of_a_restored_ledger_is_rebuilt(store, tmp_path):
    ledger, backup = Path(store, "ledger.sqlite3"), tmp_path / "backup"
    for step, texts in enumerate((LOGIN, BILLING)):
        with Rifflebox(store) as box:
            feed(box, messages(texts, f"{step}-"))
        shutil.copy(*((ledger, backup) if step == 0 else (backup, ledger)))
    with Rifflebox(store) as box:
        assert box.verify().ok
        feed(box, messages(DARK_MODE, "d"))
        assert len(box.concepts()) == 2
        assert box.verify().ok


def test_while_the_index_is_held_a_temporary_one_serves(box, store):
    feed(box, messages(LOGIN))
    with closing(Ledger(store, create=False)) as ledger, open_index(ledger):
        feed(box, messages(LOGIN[:1], "later"))
        assert not box.verify().index_checked
    assert concept_about(box, "login").support == 6
    assert box.verify().ok


def test_verify_finds_an_index_that_disagrees(box, store):
    feed(box, messages(LOGIN))
    with closing(EdgeIndex(Path(store, "index"))) as index:
        index.update("default", [], [1], index.cursor("default"))
    assert "index and the ledger differ on c1" in box.verify().problems[0]


def test_the_index_holds_no_text(box, store):
    feed(box, messages(LOGIN))
    files = [path for path in Path(store, "index").rglob("*") if path.is_file()]
    assert files
    assert not any(b"ogin" in path.read_bytes() for path in files)
