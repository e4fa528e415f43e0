"""One embedding model to a store."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest

from rifflebox import Rifflebox
from rifflebox.folders import cache_folder
from rifflebox.schemas import ModelError, Policy
from rifflebox.text.embed import DEFAULT_MODEL, load_encoder
from tests.support import BILLING, LOGIN, concept_about, feed, in_a_process, messages


@pytest.fixture
def model_folder(tmp_path):
    load_encoder(DEFAULT_MODEL)
    (snapshot,) = (cache_folder() / "models").glob("models--Xenova--all-MiniLM-L6-v2/snapshots/*")
    return shutil.copytree(snapshot, tmp_path / "model")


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


@pytest.mark.parametrize(("model", "said"), [("no/such-model", "Unknown model"), (".", "is not a model")])
def test_a_model_that_does_not_load_leaves_the_store_free_to_take_another(box, store, model, said):
    with Rifflebox(store, policy=Policy(model=model)) as first, pytest.raises(ModelError, match=said):
        first.admit(messages(LOGIN))
    assert feed(box, messages(LOGIN)).admitted == 5


def test_a_model_that_cannot_be_downloaded_gets_one_line(csv_file):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        environment = os.environ | {"HF_ENDPOINT": hub, "RIFFLEBOX_CACHE": str(Path("cache").resolve())}
        outcome = in_a_process("run", csv_file(messages(LOGIN)), env=environment)
    assert outcome.is_one_line_error("Cannot load the model", "huggingface.co can be reached", "a folder")
    assert len(outcome.err.splitlines()) == 1
