"""The shortcuts that keep a large run quick and small, each against the plain way."""

from unittest.mock import patch

import numpy as np
import pytest
import sqlalchemy as sa

from rifflebox.consolidation import schedule
from rifflebox.consolidation.maintenance import maintainer as maintain
from rifflebox.consolidation.space import Space
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger.queries import reads
from rifflebox.streams.admit import chunks
from rifflebox.streams.formats.rows import Message, Read, Skipped
from rifflebox.text.vectors import unit
from tests.support import BILLING, CRASH, DARK_MODE, LOGIN, concept_about, feed, messages


@pytest.mark.parametrize(("room", "readings"), [(1 << 20, 1), (250_000, 2)], ids=["small", "large"])
def test_a_file_is_read_again_only_if_it_is_too_large_to_keep(monkeypatch, room, readings):
    def read():
        times_read.append(1)
        yield Skipped("blank")
        yield from (Read({"row": row}, Message(f"Message {row}", "", "", "", "", "", {})) for row in range(450))

    times_read = []
    monkeypatch.setattr(chunks, "_MOST_KEPT", room)
    file = chunks.Chunks(read, "feedback", Keyring(b"key", "default"), iter)
    looked = list(file.look_through())
    assert [len(chunk) for chunk in looked] == [200, 200, 50]
    assert list(file.take()) == looked
    assert (len(times_read), file.skipped) == (readings, {"blank": 1})


@pytest.mark.parametrize("sampled", [0, 100])
def test_similarity_is_the_product_of_placed_vectors(sampled):
    vectors = unit(np.random.default_rng(1).normal(0.3, 1, (100, 32)).astype(np.float32))
    space = Space.around(vectors[:sampled])
    placed = space.place(vectors)
    assert space.similarity(placed[:7], vectors) == pytest.approx(placed[:7] @ placed.T, abs=1e-5)


def test_a_label_is_found_in_any_letter_case(any_box):
    feed(any_box, messages(LOGIN + BILLING))
    login, billing = (concept_about(any_box, word).id for word in ("login", "twice"))
    any_box.rename(login, "Échec du LOGIN")
    any_box.rename(billing, "Billed Twice")
    with any_box._open().read("default") as tx:
        found = reads.owners_of_labels(tx, ["échec du login", "BILLED TWICE", "billed"])
    assert {label: f"c{key}" for label, key in found.items()} == {"échec du login": login, "billed twice": billing}


def test_a_batch_takes_no_more_steps_of_sqlite_in_a_larger_scope(box):
    def steps_after(prefix, more):
        box.admit(messages([*LOGIN, *BILLING, "ok"], prefix, more))
        with (
            patch.object(maintain.Maintainer, "run_if_due", lambda *_: None),
            patch.object(schedule, "cause_of_maintenance", lambda *_: None),
            patch.object(schedule, "is_time_to_plan", lambda *_: False),
        ):
            box.consolidate(flush=True)
            steps.clear()
            box.admit(messages(DARK_MODE if prefix == "a" else CRASH, f"after-{prefix}"))
            box.consolidate(flush=True)
        return len(steps)

    def counting(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 100)

    steps = []
    sa.event.listen(sa.Pool, "checkout", counting)
    try:
        small, large = steps_after("a", 1_200), steps_after("b", 2_400)
    finally:
        sa.event.remove(sa.Pool, "checkout", counting)
    assert 0 < large < 1.2 * small
