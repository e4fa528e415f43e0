"""Tests use the real model, databases and index. All feedback in them is model-written."""

import os
import re
import sys
import uuid
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from rifflebox import Rifflebox
from rifflebox.cli import main
from tests.services.postgres import Postgres
from tests.services.running import running
from tests.support import Outcome, write_csv


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing is skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = [name for name in os.environ if re.match("RIFFLEBOX_(?!TEST_|CACHE$)", name)]
    for name in (*settings, "COLUMNS", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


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
    server = os.environ.get("RIFFLEBOX_TEST_POSTGRES") or getattr(running(Postgres), "url", None)
    if not server:
        pytest.skip("needs PostgreSQL: run `make services`, or set RIFFLEBOX_TEST_POSTGRES")
    monkeypatch.setenv("RIFFLEBOX_CACHE", str(cache_without_indexes))
    url, database = sa.make_url(server), f"rifflebox_test_{uuid.uuid4().hex}"
    admin = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {database}")
        yield url.set(database=database).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {database} WITH (FORCE)")
    admin.dispose()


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

    folder = tmp_path_factory.mktemp("demo")
    with Rifflebox(folder) as opened:
        opened.run(example_file(), source="demo")
    return str(folder)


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
