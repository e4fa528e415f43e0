"""One embedding model to a store."""

import json
import os
import shutil
import socket
from contextlib import closing
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from rifflebox import Progress, Rifflebox
from rifflebox.folders import cache_folder
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import ModelError, Policy
from rifflebox.streams.formats.records import RecordReader
from rifflebox.streams.pipeline import Pipeline
from rifflebox.text import embed
from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL, load_model
from tests.processes import in_a_process
from tests.support import BILLING, DARK_MODE, LOGIN, concept_about, feed, in_a_fresh_process, messages, sql

E5 = "intfloat/e5-small-v2"
EXAMPLE = Path(__file__).parents[2] / "examples/larder_feedback.csv"


@pytest.fixture
def model_folder(tmp_path):
    load_encoder(DEFAULT_MODEL)
    made = max((cache_folder() / "models").glob(f"{DEFAULT_MODEL}-*/"), key=lambda each: each.stat().st_mtime)
    return shutil.copytree(made, tmp_path / "model")


def make_different(folder):
    """With its words renumbered, the same network gives other vectors."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    vocabulary = tokenizer["model"]["vocab"]
    words = [word for word in vocabulary if word.isalpha()]
    vocabulary.update(zip(words, [vocabulary[word] for word in reversed(words)], strict=True))
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")


def test_a_different_model_is_refused_for_reading_and_writing(box, store, model_folder):
    feed(box, messages(LOGIN))
    make_different(model_folder)
    with Rifflebox(store, policy=Policy(model=str(model_folder))) as other:
        for use in (other.digest, lambda: other.admit(messages(BILLING, "b"))):
            with pytest.raises(ModelError, match=r"cannot be mixed.*new store"):
                use()
    assert (box.digest().messages, len(box.log())) == (5, 2)


def test_eval_drift_runs_a_candidate_model_and_leaves_the_store_with_its_own(box, model_folder, csv_file):
    feed(box, messages(LOGIN))
    make_different(model_folder)
    found = box.evaluate_drift(csv_file(messages(LOGIN + BILLING)), model=str(model_folder))
    assert (found.before.model, found.after.model, found.messages) == (DEFAULT_MODEL, str(model_folder.resolve()), 10)
    assert {each.producer.model for each in box.strata()} == {DEFAULT_MODEL}


def test_the_same_model_from_a_folder_is_accepted_and_remembered(box, store, model_folder, monkeypatch):
    feed(box, messages(LOGIN))
    with Rifflebox(store, policy=Policy(model="model")) as offline:
        feed(offline, messages(LOGIN, "b"))
    monkeypatch.chdir(store)
    feed(box, messages(LOGIN, "c"))
    assert concept_about(box, "login").support == 15


def test_a_folder_whose_model_was_swapped_is_refused(store, model_folder, csv_file):
    with Rifflebox(store, policy=Policy(model=str(model_folder))) as box:
        feed(box, messages(LOGIN))
    make_different(model_folder)
    assert in_a_process("run", csv_file(messages(BILLING, "b"))).is_one_line_error("different model now under")


@pytest.mark.parametrize(
    ("model", "said"),
    [("no such model", "neither one of"), (".", "needs config.json"), ("./missing", "does not exist")],
)
def test_a_model_that_does_not_load_leaves_the_store_free_to_take_another(box, store, model, said):
    with Rifflebox(store, policy=Policy(model=model)) as first, pytest.raises(ModelError, match=said):
        first.admit(messages(LOGIN))
    assert feed(box, messages(LOGIN)).admitted == 5


def test_a_model_that_cannot_be_downloaded_gets_one_line(csv_file):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        environment = os.environ | {"HF_ENDPOINT": hub, "RIFFLEBOX_CACHE": str(Path("cache").resolve())}
        outcome = in_a_fresh_process("run", csv_file(messages(LOGIN)), env=environment)
    assert outcome.is_one_line_error("Cannot load the model", "huggingface.co can be reached", "a folder")
    assert len(outcome.err.splitlines()) == 1


def state(box):
    return [(each.id, each.label, each.support) for each in box.concepts()], [e.concepts for e in box.events()]


def test_reembed_keeps_ids_and_history_and_goes_on_after_an_interruption(any_box, any_store, model_folder, cli):
    feed(any_box, messages(LOGIN + BILLING, count=450))
    with Rifflebox(any_store, scope="other", policy=Policy(model=DEFAULT_MODEL)) as other:
        other.admit(messages(LOGIN))
    Path("taxonomy.csv").write_text("name,examples\nZeppelins,The mooring mast wobbles\n")
    any_box.import_concepts("taxonomy.csv")
    before, log = state(any_box), any_box.log()
    make_different(model_folder)

    class Interrupting(Progress):
        def advanced(self, rows):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        any_box.reembed(str(model_folder), progress=Interrupting())
    assert sorted(sql(any_store, "SELECT count(*) FROM vectors GROUP BY model")) == [(200,), (455,)]
    assert any_box.verify().ok and state(any_box) == before and any_box.digest().concepts[0].messages == 225

    assert cli("reembed", "--model", "model", "--store", any_store).code == 0
    assert sql(any_store, "SELECT model, count(*) FROM vectors GROUP BY model") == [(str(model_folder), 455)]
    assert state(any_box) == before and any_box.log()[-len(log) :] == log and any_box.verify().ok
    feed(any_box, messages(LOGIN, "new"))
    assert concept_about(any_box, "login").support == 230
    with Rifflebox(any_store, scope="other") as other:
        assert other.verify().ok and other.digest().counts["pending"] == 0
    any_box.reembed(str(model_folder))
    assert [each.cause for each in any_box.log()].count("reembed") == 1


def test_a_writer_that_still_has_the_old_model_is_stopped(box, store, model_folder, clock):
    feed(box, messages(LOGIN))
    with closing(Ledger(store, create=False)) as ledger:
        stale = Pipeline.start(ledger, "default", None, clock)
        make_different(model_folder)
        box.reembed(str(model_folder))
        with pytest.raises(ModelError, match="has been moved to the model"):
            stale.admitter("feedback", stale.policy.source("feedback")).admit(
                "late", RecordReader(stale.policy.source("feedback")).read_all(messages(BILLING, "b"), "x")
            )
    assert box.verify().ok and len(list(box.events())) == 5


def test_reembed_refuses_a_model_that_tells_nothing_apart(box, model_folder):
    box.run([EXAMPLE])
    tokenizer = json.loads((model_folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokenizer["model"]["max_input_chars_per_word"] = 1  # every word is unknown to it
    (model_folder / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    before = box.log()
    with pytest.raises(ModelError, match="does not suit this feedback, so nothing was changed"):
        box.reembed(str(model_folder))
    assert box.log() == before and box.verify().ok


def test_a_model_that_crowds_its_vectors_gives_the_same_concepts_in_any_language(store):
    with Rifflebox(store, policy=Policy(model=E5)) as box:
        feed(box, messages([*LOGIN, *BILLING, *DARK_MODE, "Die Anmeldung schlägt jedes Mal mit einem Fehler fehl"]))
        found = sorted((each.kind, each.messages) for each in box.concepts())
        assert found == [("problem", len(BILLING)), ("problem", len(LOGIN) + 1), ("request", len(DARK_MODE))]
        assert not box.ask("What is the capital of Peru?").concepts
    assert load_model(E5).prefix == "query: "


def test_a_store_that_holds_a_models_vectors_as_they_came_is_moved_to_its_scaled_ones(store, monkeypatch):
    with monkeypatch.context() as patch, Rifflebox(store, policy=Policy(model=E5)) as box:
        patch.setattr(embed, "_fit_of", lambda model: None)
        patch.setattr(load_model(E5), "prefix", "")
        feed(box, messages(LOGIN))
    with Rifflebox(store) as box:
        feed(box, messages(BILLING, "b"))
        assert "reembed" in [each.cause for each in box.log()]
        assert [each.messages for each in box.concepts()] == [5, 5] and box.verify().ok


def test_a_model_converted_from_safetensors_agrees_with_its_published_onnx_file():
    files = ["*.json", "model.safetensors"]
    folder = snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=files, cache_dir=cache_folder())
    converted, published = (load_model(name).embed(LOGIN + BILLING) for name in (folder, "Xenova/all-MiniLM-L6-v2"))
    assert (converted * published).sum(axis=1).min() > 0.97
