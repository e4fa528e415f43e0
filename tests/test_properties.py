"""Seeded, so that a failure can be repeated."""

import csv
import io
import re
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rifflebox import Rifflebox
from rifflebox.ledger import tally
from rifflebox.schemas import Policy
from rifflebox.streams.formats.csv_rows import read_csv, sniff
from rifflebox.text.spans import LONGEST_SPAN, split
from rifflebox.text.vectors import highest
from tests.support import BILLING, INJECTION, LOGIN, SUSPECT, write_csv

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

TEXTS = [*LOGIN[:3], *BILLING[:3], f"{LOGIN[0]} and {BILLING[0]}", "", "ok", "👍", "Не работает", INJECTION, SUSPECT]
ROW = st.fixed_dictionaries(
    {
        "id": st.sampled_from(["", *"123456"]),
        "author": st.sampled_from(["", *"abcd"]),
        "text": st.sampled_from(TEXTS),
        "time": st.sampled_from(["", "2026-03-01", "2026-03-09T10:00+05:30", "1970-01-01"]),
        "rating": st.sampled_from(["", "", "", "", "", "5" * 300]),
    }
)
RUN = st.tuples(st.lists(ROW, min_size=4, max_size=20), st.sampled_from(["reviews", "tickets"]), st.integers(1, 12))


@settings(seeded, max_examples=12)
@given(st.lists(RUN, min_size=1, max_size=4))
def test_after_any_sequence_of_runs_the_statuses_add_up_to_what_went_in(runs):
    with tempfile.TemporaryDirectory() as folder:
        current = 0
        for rows, source, size in runs + runs[:1]:
            with Rifflebox(folder, policy=Policy(batch={"size": size})) as box:
                (went,) = box.run(write_csv(Path(folder, "in.csv"), rows), source=source, allow_edits=True)
            assert (went.rows, went.rejected) == (len(rows), sum(bool(row["rating"]) for row in rows))
            current += went.admitted - went.edits
        assert went.admitted == 0

        with Rifflebox(folder) as box:
            digest, events = box.digest(), list(box.events())
            assert Counter(digest.counts) == Counter(event.status for event in events)
            assert digest.counts["attached"] + digest.counts["residual"] + digest.counts["quarantined"] == current
            assert sum(group.messages for group in digest.residuals) == digest.counts["residual"]
            assert all(bool(event.concepts) == (event.status == "attached") for event in events)
            linked = Counter(concept for event in events for concept in event.concepts)
            assert linked == Counter({concept.id: concept.messages for concept in box.concepts()})
            assert box.verify().problems == ()

            versions = [box.show(f"e{n}").event for n in range(1, max((int(e.ref[1:]) for e in events), default=0) + 1)]
            held = {(event.source, event.text) for event in versions}
            assert held == {(source, row["text"]) for rows, source, _ in runs for row in rows if not row["rating"]}


def rows_in(text):
    return list(read_csv(io.StringIO(text, newline=""), "in.csv", sniff(io.StringIO(text, newline=""))))


@seeded
@given(st.lists(st.text('ab ,;"\n\ré', min_size=1, max_size=12), max_size=6))
def test_what_the_csv_module_writes_is_read_back(texts):
    file = io.StringIO(newline="")
    csv.writer(file).writerows([("id", "text"), *((f"m{n}", text) for n, text in enumerate(texts))])
    assert [row.fields["text"] for row in rows_in(file.getvalue())] == texts


@settings(seeded, max_examples=300)
@given(st.text('ab,"\n1', max_size=40))
def test_no_line_of_a_broken_csv_file_goes_missing(body):
    rows = rows_in(f"id,text\n{body}")
    assert [sign for row in rows for sign in row.raw if sign.isalnum()] == [sign for sign in body if sign.isalnum()]


@seeded
@given(st.lists(st.sampled_from(["Login", " and I ", "; ", " but ", ". ", "\n", "e.g.", "x" * 200, "慢。", " ", "?!"])))
def test_every_letter_but_those_of_a_conjunction_is_in_exactly_one_span(pieces):
    text = "".join(pieces)
    parts = [text[start:end] for start, end, *_ in split(text)]
    kept, given = (re.findall(r"[^\W\d]", re.sub("and|but", "", each)) for each in ("".join(parts), text))
    assert kept == given
    assert all(0 < len(part) <= LONGEST_SPAN for part in parts)


@pytest.mark.parametrize(("width", "count"), [(5, 5), (170, 4), (1_003, 25), (4_096, 3)])
def test_the_highest_scores_are_those_that_sorting_gives(width, count):
    scores = np.random.default_rng(width).integers(0, 500, (20, width)).astype(np.float32)
    columns = highest(scores, count)
    assert all(len(set(row)) == count for row in columns.tolist())
    assert (np.sort(np.take_along_axis(scores, columns, axis=1)) == np.sort(scores)[:, -count:]).all()


def test_repeats_are_counted_alike_in_memory_and_past_it(monkeypatch):
    monkeypatch.setattr(tally, "_KEPT_IN_MEMORY", 2)
    with closing(tally.Tally()) as counter:
        assert [counter.count(key) for key in "abcadcbd"] == [1, 1, 1, 2, 1, 2, 2, 2]
        with ThreadPoolExecutor(1) as another_thread:
            another_thread.submit(counter.close).result()
