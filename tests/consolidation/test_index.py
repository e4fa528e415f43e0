"""The contract of a concept index, and how one is kept in step with the ledger."""

import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest
from qdrant_client import QdrantClient

from rifflebox import Rifflebox
from rifflebox.consolidation.index import server
from rifflebox.consolidation.index.base import Cursor
from rifflebox.consolidation.index.edge import EdgeIndex
from rifflebox.consolidation.index.factory import open_index
from rifflebox.consolidation.index.server import ServerIndex, connect
from rifflebox.folders import scratch_folder
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.rows import ConceptRow
from tests.services import free_ports
from tests.support import BILLING, DARK_MODE, LOGIN, concept_about, feed, messages

AXES = np.eye(8, dtype=np.float32)
CURSOR = Cursor("store", 1, "hash")


def concept(number, axis=None):
    return ConceptRow(number, 3 * AXES[number if axis is None else axis], spans=3)


# Without a server, its adapter runs on qdrant-client's local mode.
pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")
SERVER = os.environ.get("QDRANT_URL")


@pytest.fixture(params=["local-mode", *["server"] * bool(SERVER)])
def client(request):
    with qdrant_client(request.param) as opened:
        yield opened


@contextmanager
def qdrant_client(kind):
    with connect(SERVER) if kind == "server" else closing(QdrantClient(":memory:")) as client:
        made, create = [], client.create_collection
        client.create_collection = lambda name, *rest: made.append(name) or create(name, *rest)
        yield client
        for name in made:
            client.delete_collection(name)


@pytest.fixture(params=["edge", "local-mode", *["server"] * bool(SERVER)])
def index(request, tmp_path):
    if request.param == "edge":
        with closing(EdgeIndex(tmp_path / "index")) as opened:
            yield opened
    else:
        with qdrant_client(request.param) as client:
            yield ServerIndex(client, f"rifflebox-test-{uuid.uuid4().hex}", len(AXES))


@pytest.fixture
def on_a_server(client, store, monkeypatch):
    monkeypatch.setattr(server, "connect", lambda _: nullcontext(client))
    with Rifflebox(store, qdrant="http://127.0.0.1:1") as box:
        yield box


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


def test_more_concepts_and_vectors_than_fit_one_request_are_all_handled(index):
    centres = np.random.default_rng(0).normal(size=(520, len(AXES))).astype(np.float32)
    index.update("a", [ConceptRow(n, centre, spans=1) for n, centre in enumerate(centres)], (), CURSOR)
    assert set(index.contents("a")) == set(range(520))
    assert index.nearest("a", centres[:210], 1) == set(range(210))


def test_a_server_holds_the_index_without_text_and_a_lost_collection_is_rebuilt(on_a_server, client, store):
    feed(on_a_server, messages(LOGIN) + messages(BILLING, "b"))
    with closing(Ledger(store, create=False)) as ledger:
        collection = f"rifflebox-{ledger.id}-{ledger.model().tag}"
    points, _ = client.scroll(collection)
    assert sorted(sorted(each.payload) for each in points) == [*[["concept", "scope", "state"]] * 2, ["cursor"]]
    client.delete_collection(collection)
    feed(on_a_server, messages(LOGIN[:1], "later"))
    assert concept_about(on_a_server, "login").support == 6
    found = on_a_server.verify()
    assert found.ok and found.index_checked
    assert not Path(store, "index").exists()


def test_reembed_leaves_only_the_new_models_collection_and_those_of_other_stores(on_a_server, client, store):
    def held():
        return {each.name for each in client.get_collections().collections}

    client.create_collection(f"rifflebox-{uuid.uuid4().hex}-00000000", {})
    others = held()
    feed(on_a_server, messages(LOGIN))
    on_a_server.reembed("intfloat/e5-small-v2")
    with closing(Ledger(store, create=False)) as ledger:
        assert held() == others | {f"rifflebox-{ledger.id}-{ledger.model().tag}"}


def test_verify_leaves_a_shared_index_alone_while_another_consolidates(on_a_server, store):
    feed(on_a_server, messages(LOGIN))
    with closing(Ledger(store, create=False)) as ledger, ledger.lock("default"):
        assert not on_a_server.verify().index_checked


def test_a_server_that_is_down_gets_one_line_and_loses_nothing(cli, csv_file):
    file, (port,) = csv_file(messages(LOGIN)), free_ports(1)
    assert cli("run", file, "--qdrant", f"http://127.0.0.1:{port}").is_one_line_error("Qdrant server", "refused")
    assert cli("run", file, "--qdrant", "nonsense").is_one_line_error("http://HOST:6333")
    assert cli("run", file).code == 0
    assert len(cli("export", "concepts").lines) == 1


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


def test_a_temporary_folder_outlives_its_killed_owner_only_until_the_next_command(box, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    program = "from rifflebox.folders import scratch_folder\nwith scratch_folder() as made: print(made); input()"
    command = [sys.executable, "-u", "-c", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        (kept := Path(owner.stdout.readline().strip(), "file")).touch()
        with scratch_folder():
            assert kept.exists() and kept.is_relative_to(folder)
        owner.kill()
    feed(box, messages(LOGIN))
    assert list(folder.iterdir()) == []


def test_verify_finds_an_index_that_disagrees(box, store):
    feed(box, messages(LOGIN))
    with closing(Ledger(store, create=False)) as ledger, open_index(ledger) as index:
        index.update("default", [], [1], index.cursor("default"))
    assert "index and the ledger differ on c1" in box.verify().problems[0]


def test_the_index_holds_no_text(box, store):
    feed(box, messages(LOGIN))
    files = [path for path in Path(store, "index").rglob("*") if path.is_file()]
    assert files
    assert not any(b"ogin" in path.read_bytes() for path in files)
