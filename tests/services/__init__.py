"""Throwaway Apache Kafka, PostgreSQL and llama.cpp servers on loopback. `make services` starts one of each."""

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
    pause = 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what or condition}.")
        time.sleep(pause := min(1.3 * pause, 0.5))  # asking takes the processor from what is awaited
    return result


class MissingError(Exception):
    """A program that the server needs is not on this machine."""
