"""The servers that `make services` left running."""

import json
import os
import socket
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from tests.services.kafka import Kafka
from tests.services.llama import Llama
from tests.services.postgres import Postgres

FOLDER = Path(__file__).parents[2] / ".services"
SERVERS = (Kafka, Postgres, Llama)


def remember(server):
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    _file(type(server)).write_text(json.dumps(vars(server)))


def running(kind, *, even_if_dead=False):
    if os.environ.get("RIFFLEBOX_TEST_NO_SERVICES"):
        return None
    with suppress(OSError):
        server = kind(**json.loads(_file(kind).read_text()))
        if not even_if_dead:
            socket.create_connection(("127.0.0.1", server.plain if kind is Kafka else server.port), 5).close()
        return server
    return None


def kafka_server():
    return running(Kafka)


def llama_server():
    return running(Llama)


def postgres_server():
    return os.environ.get("RIFFLEBOX_TEST_POSTGRES") or getattr(running(Postgres), "url", None)


@contextmanager
def new_database():
    url, database = sa.make_url(postgres_server()), f"rifflebox_test_{uuid.uuid4().hex}"
    admin = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {database}")
        yield url.set(database=database).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {database} WITH (FORCE)")
    admin.dispose()


def _file(kind):
    return FOLDER / f"{kind.__name__.lower()}.json"
