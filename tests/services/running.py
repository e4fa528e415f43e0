"""The servers that `make services` left running."""

import json
import socket
from contextlib import suppress
from pathlib import Path

from tests.services.kafka import Kafka
from tests.services.postgres import Postgres

FOLDER = Path(__file__).parents[2] / ".services"
SERVERS = (Kafka, Postgres)


def remember(server):
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    _file(type(server)).write_text(json.dumps(vars(server)))


def running(kind, *, even_if_dead=False):
    with suppress(OSError):
        server = kind(**json.loads(_file(kind).read_text()))
        if not even_if_dead:
            socket.create_connection(("127.0.0.1", server.plain if kind is Kafka else server.port), 5).close()
        return server
    return None


def _file(kind):
    return FOLDER / f"{kind.__name__.lower()}.json"
