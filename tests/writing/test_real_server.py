"""The protocol, against llama.cpp. Its model is far too small for its answers to mean anything."""

import pytest

from rifflebox.schemas import Policy
from rifflebox.schemas.llm import Request, compact
from rifflebox.streams.llm.client import ask
from rifflebox.streams.llm.one_offs import PROMPT, Appraisal
from tests.services.llama import MODEL
from tests.services.running import llama_server
from tests.writing.model import ONE_OFFS

REQUEST = Request(PROMPT, {"message": ONE_OFFS[1], "known": ["Login fails"]}, (1,))


@pytest.fixture
def llama():
    return llama_server() or pytest.skip("needs llama.cpp: run `make services`")


def outcome_with(llama, key, monkeypatch):
    monkeypatch.setenv("LLAMA_KEY", key)
    ((_, outcome),) = ask(Policy(llm={"model": MODEL, "base_url": llama.url, "key_env": "LLAMA_KEY"}).llm, [REQUEST])
    return outcome


def test_a_real_server_binds_its_reply_to_the_schema_and_counts_the_tokens(llama, monkeypatch):
    """The prompt never asks for JSON, so only the schema can have brought it about."""
    outcome, sent = outcome_with(llama, llama.key, monkeypatch), len(PROMPT.instructions + compact(REQUEST.content))
    assert outcome.trouble is None and Appraisal.model_validate_json(outcome.reply).harm in range(5)
    assert sent / 6 < outcome.input_tokens < sent / 2 and 10 < outcome.output_tokens < 200


def test_a_key_that_a_real_server_refuses_is_an_outage(llama, monkeypatch):
    outcome = outcome_with(llama, "wrong", monkeypatch)
    assert (outcome.reply, outcome.trouble, outcome.is_outage) == (None, "it answered with status 401", True)
