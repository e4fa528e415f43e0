"""Where a worker or the server listens."""

from rifflebox.schemas.errors import InputError


def host_and_port(listen: str) -> tuple[str, int]:
    """With no host it is loopback, and port 0 is any free one."""
    host, _, port = listen.rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) < 2**16):
        raise InputError(f"Cannot listen on {listen!r}. Write HOST:PORT, such as 127.0.0.1:9464.")
    return host.strip("[]") or "127.0.0.1", int(port)
