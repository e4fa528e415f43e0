"""Two versions that meet at one store."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

from rifflebox.api import stores
from rifflebox.ledger import migrate
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import StoreError
from tests.services import eventually
from tests.support import sql

PRESENT = migrate.FORMATS[-1]


@contextmanager
def connected(url, name):
    url = sa.make_url(url).set(drivername="postgresql+psycopg", query={"application_name": name})
    with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        yield connection


@pytest.fixture
def next_version(monkeypatch):
    """Call it to become a version with one more format."""

    def become():
        monkeypatch.setattr(migrate, "FORMATS", (*migrate.FORMATS, "9999"))
        monkeypatch.setattr(stores, "FORMATS", migrate.FORMATS)
        step = sa.text("UPDATE alembic_version SET version_num = '9999'")
        monkeypatch.setattr(migrate, "upgrade", lambda connection: connection.execute(step))

    return become


def test_a_process_stops_using_a_store_that_a_newer_version_has_migrated(any_store, cli):
    assert "Made the store" in cli("store", "migrate", "--store", any_store).out
    assert f"already has format {PRESENT}" in cli("store", "migrate", "--store", any_store).out
    with closing(Ledger(any_store, create=False)) as running:
        sql(any_store, "UPDATE alembic_version SET version_num = '9999'")
        for begin in (running.read, running.write):
            with pytest.raises(StoreError, match="from a newer Rifflebox"), begin("default"):
                pass


def test_only_the_command_migrates_under_an_older_version_and_it_waits_for_its_writes(postgres_url, next_version, cli):
    with closing(Ledger(postgres_url, create=True)) as running, ThreadPoolExecutor(1) as pool:
        with connected(postgres_url, "rifflebox") as older, running.write("default"):
            next_version()
            refused = cli("verify", "--store", postgres_url)
            assert refused.is_one_line_error("an older one is using it", "store migrate")
            migrating = pool.submit(cli, "store", "migrate", "--store", postgres_url)
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'alembic_version'::regclass"
            eventually(lambda: older.exec_driver_sql(waiting).scalar())
        assert f"from format {PRESENT} to 9999" in migrating.result().out


def test_a_missing_database_is_named_with_its_remedy(postgres_url, cli):
    assert cli("store", "migrate", "--store", f"{postgres_url}_absent").is_one_line_error("_absent", "createdb")
