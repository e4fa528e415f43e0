import logging
from contextlib import closing

import pytest
import sqlalchemy as sa

from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import StoreError


def test_a_write_that_postgresql_refuses_half_way_is_told_by_its_error_alone(postgres_url, monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])  # as in a command
    refused = pytest.raises(StoreError, match="division by zero")
    with closing(Ledger(postgres_url, create=True)) as ledger, refused, ledger.write("default") as tx:
        tx.connection.execute(sa.text("SELECT 1 / :n"), [{"n": n} for n in range(-5, 5_000)])
    assert capsys.readouterr().err == ""
