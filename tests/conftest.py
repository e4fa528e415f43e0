"""Tests use the real model, databases and index. All feedback in them is model-written."""

import gc
import logging
import os
import re
import shutil
import sys
from datetime import UTC, datetime, timedelta

import pytest

from rifflebox import Rifflebox
from rifflebox.cli import main
from rifflebox.memory import collect_seldom
from tests import shortcuts
from tests.services.running import kafka_server, new_database, postgres_server
from tests.support import Outcome, built_once, write_csv


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing is skipped in CI: {report.longrepr[-1]}"
    return report


def pytest_configure():
    for name in [name for name in os.environ if re.match("RIFFLEBOX_(?!TEST_|CACHE$)", name)]:
        del os.environ[name]
    collect_seldom()
    shortcuts.take(pytest.MonkeyPatch())


def pytest_collection_finish():
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    if not kafka_server():
        terminalreporter.write_line(
            "No Kafka is running, so its tests use librdkafka's mock broker: see `make services`."
        )


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("COLUMNS", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _with_logging_as_it_was():
    """A server or worker that is started in this process would leave its handler on a closed stream."""
    root, ours = logging.getLogger(), logging.getLogger("rifflebox")
    handlers, level = root.handlers[:], ours.level
    yield
    root.handlers[:] = handlers
    ours.setLevel(level)


@pytest.fixture(scope="session", autouse=True)
def journals(tmp_path_factory):
    """Not in the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RIFFLEBOX_JOURNAL", str(folder := tmp_path_factory.mktemp("journals")))
        yield folder


@pytest.fixture(autouse=True)
def _without_earlier_tests_journals(journals):
    """Or what one test erased from a released store would be erased from the next one's copy of it."""
    of_shared_stores = set(journals.iterdir())
    yield
    for folder in set(journals.iterdir()) - of_shared_stores:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def cache_without_indexes(tmp_path_factory):
    """The user's own models, so that they are downloaded once, but none of the tests' indexes left beside them."""
    from rifflebox.folders import cache_folder

    models, cache = cache_folder() / "models", tmp_path_factory.mktemp("cache")
    models.mkdir(parents=True, exist_ok=True)
    (cache / "models").symlink_to(models)
    return cache


@pytest.fixture
def postgres_url(monkeypatch, cache_without_indexes):
    if not postgres_server():
        pytest.skip("needs PostgreSQL: run `make services`, or set RIFFLEBOX_TEST_POSTGRES")
    monkeypatch.setenv("RIFFLEBOX_CACHE", str(cache_without_indexes))
    with new_database() as url:
        yield url


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / ".rifflebox")


@pytest.fixture(params=["sqlite", "postgresql"])
def any_store(request, store):
    return store if request.param == "sqlite" else request.getfixturevalue("postgres_url")


class Clock:
    def __init__(self):
        self.now = datetime(2026, 6, 1, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **by):
        self.now += timedelta(**by)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def box(store, clock):
    with Rifflebox(store, clock=clock) as opened:
        yield opened


@pytest.fixture
def any_box(any_store, clock):
    with Rifflebox(any_store, clock=clock) as opened:
        yield opened


@pytest.fixture(scope="session")
def demo_store(tmp_path_factory):
    """Shared, so only read it."""
    from rifflebox.api.demo import example_file

    def build(folder):
        with Rifflebox(folder) as opened:
            opened.run(example_file(), source="demo")

    return str(built_once(tmp_path_factory, "demo", build))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("needs `chromium` on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def csv_file(tmp_path):
    return lambda rows, name="feedback.csv": write_csv(tmp_path / name, rows)


@pytest.fixture
def cli(monkeypatch, capsys):
    """The command, in this process. Anything but a clean exit fails the test."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rifflebox", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code or 0
        return Outcome(1, out, f"{err}{code}\n") if isinstance(code, str) else Outcome(code, out, err)

    return run
