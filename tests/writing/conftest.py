import shutil

import pytest

from rifflebox import Rifflebox
from tests.llm_server import llm_server
from tests.support import feed, messages
from tests.writing.model import ANSWERS, FEEDBACK, ONE_OFFS, RISE, policy_for


@pytest.fixture(scope="package")
def untouched(tmp_path_factory):
    """A store that no LLM has seen."""
    with Rifflebox(folder := tmp_path_factory.mktemp("untouched")) as box:
        feed(box, FEEDBACK + messages(ONE_OFFS, "once", time="2026-03-05T12:00Z") + RISE)
    return folder


@pytest.fixture
def server():
    with llm_server(**ANSWERS) as started:
        yield started


@pytest.fixture
def plain(untouched, store):
    shutil.copytree(untouched, store, ignore=shutil.ignore_patterns("index"))
    with Rifflebox(store) as box:
        yield box


@pytest.fixture
def ask(plain, store, server):
    """Let the LLM do all that is due."""

    def run(**policy):
        plain.close()
        with Rifflebox(store, policy=policy_for(server.url, **policy)) as box:
            box.consolidate(flush=True)

    return run
