"""PostgreSQL's statistics lag behind a young scope. Work is counted in rows read, which no clock disturbs."""

import time
from contextlib import suppress
from unittest.mock import patch

import pytest
import sqlalchemy as sa

from rifflebox import Rifflebox
from rifflebox.ledger import inbox
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.tables import metadata
from tests.support import BILLING, DARK_MODE, LOGIN, messages

ROWS = messages([*LOGIN, *BILLING, *DARK_MODE, "ok"], count=400)
OTHERS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name ~ 'rifflebox'"
READ = "SELECT sum(seq_tup_read) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes) FROM pg_stat_user_tables"


def use(url, scope):
    with Rifflebox(url, scope=scope) as box:
        for batch in (ROWS[:200], ROWS[200:]):
            box.admit(batch)
            box.consolidate(flush=True)
        assert sum(box.digest().counts.values()) == len(ROWS)


def rows_read(connection):
    while connection.exec_driver_sql(OTHERS).scalar():  # a backend reports its counts as it ends
        time.sleep(0.02)
    return connection.exec_driver_sql(READ).scalar()


def while_empty(url):
    pass


def before_the_scope_began(url):
    use(url, "another")


def after_a_write_was_rolled_back(url):
    add_events = inbox.add_events

    def failing(*arguments):
        add_events(*arguments)
        raise InterruptedError

    with patch.object(inbox, "add_events", failing), Rifflebox(url, scope="young") as box, suppress(InterruptedError):
        box.admit(ROWS)


@pytest.mark.parametrize("when", [while_empty, before_the_scope_began, after_a_write_was_rolled_back])
def test_a_batch_reads_few_rows_though_the_tables_were_analysed(postgres_url, when):
    Ledger(postgres_url, create=True).close()
    url = sa.make_url(postgres_url).set(drivername="postgresql+psycopg")
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        for table in metadata.tables:
            connection.exec_driver_sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
        when(postgres_url)
        connection.exec_driver_sql("ANALYZE")
        before = rows_read(connection)
        use(postgres_url + "?options=-c statement_timeout=20s", "young")
        assert rows_read(connection) - before < 1_000 * len(ROWS)
