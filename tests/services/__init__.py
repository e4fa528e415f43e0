"""Throwaway Apache Kafka and PostgreSQL servers on loopback. `make services` starts a pair."""

import socket
import time


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def eventually(condition, seconds=90, what=None):
    """The first true result. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what or condition}.")
        time.sleep(0.1)
    return result


class MissingError(Exception):
    """A program that the server needs is not on this machine."""
