import shutil

import pytest

from rifflebox import Rifflebox
from rifflebox.streams import jobs
from rifflebox.streams.progress import Progress
from tests.conftest import Clock
from tests.llm_server import llm_server
from tests.reading.model import ROWS, policy, reading
from tests.support import feed


@pytest.fixture(autouse=True)
def _with_no_other_task(monkeypatch):
    monkeypatch.setattr(jobs, "AFTER_CONSOLIDATION", ())


@pytest.fixture
def server():
    with llm_server(read=reading()) as running:
        yield running


@pytest.fixture(scope="session")
def read_locally(tmp_path_factory):
    folder = tmp_path_factory.mktemp("read-locally")
    with Rifflebox(folder, clock=Clock()) as box:
        feed(box, ROWS)
    return folder


@pytest.fixture
def local(read_locally, store, clock):
    """A store that no LLM has read."""
    shutil.copytree(read_locally, store)
    with Rifflebox(store, clock=clock) as box:
        yield box


@pytest.fixture
def live(local, server):
    """One that the server is about to read."""
    local.set_policy(policy(server))
    return local


@pytest.fixture
def warnings(monkeypatch):
    monkeypatch.setattr(Progress, "warned", lambda _, trouble: heard.append(trouble))
    return (heard := [])
