"""The same messages in the same order give the same concepts, however they arrive."""

import signal
from functools import partial

import pytest

from rifflebox import Rifflebox
from rifflebox.api.demo import example_file
from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL
from tests.cluster.inputs import feedback
from tests.console.world import serving
from tests.processes import die_after, in_a_process
from tests.services import eventually
from tests.support import write_csv

# Three whole batches and a long wait, so that the clock cuts none short.
ROWS, POLICY = feedback(example_file(), 600), "batch.max_wait_seconds = 3600"


def result(store):
    with Rifflebox(store) as box:
        concepts = [(each.id, each.label, each.kind, each.state, each.messages) for each in box.concepts()]
        return concepts, {each.id: (each.status, each.concepts) for each in box.events()}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by-file")
    with Rifflebox(folder / "store") as box:
        box.run(write_csv(folder / "feedback.csv", ROWS))
    concepts, _ = found = result(folder / "store")
    assert len(concepts) > 15
    return found


def test_a_vector_does_not_depend_on_what_is_embedded_beside_it():
    encoder, texts = load_encoder(DEFAULT_MODEL), [row["text"] for row in ROWS[:40]]
    assert (encoder.encode(texts)[::7] == load_encoder(DEFAULT_MODEL, 1).encode(texts[::7])).all()


def test_after_kills_in_a_batch_and_in_maintenance(expected, csv_file, store, cli):
    for step in [
        ("rifflebox.consolidation.batch.consolidator", "commit_with_beliefs", 2),
        ("rifflebox.consolidation.maintenance.maintainer:Maintainer", "maintain", 1),
    ]:
        assert in_a_process("run", csv_file(ROWS), first=partial(die_after, *step)).code == -signal.SIGKILL
    assert cli("run", csv_file(ROWS)).code == 0
    assert result(store) == expected


def test_by_http_in_posts_of_any_size(expected, store, cli, tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    assert cli("policy", "set", "policy.toml").code == 0
    with serving(store) as site:
        api = site.api("ingest", source="feedback")
        for start, stop in ((0, 1), (1, 130), (130, 470), (470, 600)):
            assert api.post("/events", json=ROWS[start:stop]).is_success
        eventually(lambda: result(store) == expected, what="the same concepts")


def test_by_kafka(expected, rig):
    rig.set_up(POLICY)
    rig.produce(ROWS)
    rig.start_worker().ready()
    rig.settle()  # which costs the worker far less than to compare again and again
    eventually(lambda: result(rig.store) == expected, what="the same concepts")
