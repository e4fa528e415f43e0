"""Where models run, and where they are kept. The GPU's graph and batches are run on the processor."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from rifflebox.folders import cache_folder
from rifflebox.schemas import ModelError
from rifflebox.text.devices import DEVICES, Device
from rifflebox.text.models import BASE_MODEL, DEFAULT_MODEL, cached, load_model
from tests.support import BILLING, LOGIN

TEXTS = ["ok", *LOGIN, " ".join(BILLING), "ok"]


@pytest.fixture
def weights():
    return snapshot_download(BASE_MODEL, allow_patterns=["*.json", "model.safetensors"], cache_dir=cache_folder())


def test_batches_of_the_float_graph_agree_with_single_texts_and_with_the_usual_graph(weights, monkeypatch):
    usual = load_model(weights).embed(TEXTS)
    monkeypatch.setitem(DEVICES, "cuda", Device("CPUExecutionProvider", is_float=True))
    monkeypatch.setenv("RIFFLEBOX_DEVICE", "cuda")
    model = load_model(weights)
    together = model.embed(TEXTS)
    assert np.allclose(together, [model.run([text])[0] for text in TEXTS], atol=1e-5)
    assert (together * usual).sum(axis=1).mean() > 0.99  # the usual one rounds to eight bits


def test_a_folder_that_was_made_for_a_processor_is_refused_on_a_gpu(monkeypatch):
    folder = str(Path(load_model(DEFAULT_MODEL).session._model_path).parent)
    monkeypatch.setitem(DEVICES, "cuda", Device("CPUExecutionProvider", is_float=True))
    monkeypatch.setenv("RIFFLEBOX_DEVICE", "cuda")
    with pytest.raises(ModelError, match=r"rifflebox_float\.onnx"):
        load_model(folder)


def test_a_texts_vector_is_the_same_to_the_last_digit_whatever_is_beside_it():
    model, texts = load_model(DEFAULT_MODEL), [*TEXTS, *(f"Order {number} never came" for number in range(60))]
    assert np.array_equal(model.run(texts, threads=2), [model.run([text])[0] for text in texts])


@pytest.mark.parametrize(("device", "words"), [("cuda", "`gpu` extra"), ("tpu", "cpu or cuda")])
def test_a_device_that_is_not_there_is_refused(device, words, monkeypatch):
    monkeypatch.setitem(DEVICES, "cuda", Device("AbsentExecutionProvider", is_float=True))
    monkeypatch.setenv("RIFFLEBOX_DEVICE", device)
    with pytest.raises(ModelError, match=words):
        load_model(DEFAULT_MODEL)


def test_onnx_runtimes_telemetry_is_off_before_it_is_imported():
    program = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
from rifflebox.text.models import DEFAULT_MODEL, load_model
load_model(DEFAULT_MODEL)
"""
    unset = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=unset, text=True) == "1\n"


def test_a_read_only_cache_is_used_first_and_other_models_go_to_the_usual_one(tmp_path, monkeypatch):
    (shipped := tmp_path / "image/models/one").mkdir(parents=True)
    monkeypatch.setenv("RIFFLEBOX_READ_ONLY_CACHE", str(tmp_path / "image"))
    monkeypatch.setenv("RIFFLEBOX_CACHE", str(tmp_path / "own"))
    found = [cached(cache_folder() / "models" / name, lambda _: None) for name in ("one", "two")]
    assert found == [shipped, tmp_path / "own/models/two"]
