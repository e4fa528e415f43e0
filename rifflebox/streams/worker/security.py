"""The TLS and SASL settings, from librdkafka's names into aiokafka's."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rifflebox.schemas.errors import InputError
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.streams.worker import oauth

_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
UNDERSTOOD = (
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "ssl.ca.location",
    "ssl.ca.pem",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.endpoint.identification.algorithm",
    "enable.ssl.certificate.verification",
    *oauth.SETTINGS,
    "https.ca.location",
    "https.ca.pem",
)


def security_settings(broker: Broker) -> dict[str, Any]:
    """A setting that cannot be carried over is refused, so that neither client is less safe than was asked."""
    given = broker.properties
    if unknown := [name for name in given if {"ssl", "sasl"} & set(name.split(".")) and name not in UNDERSTOOD]:
        raise InputError(f"A worker cannot use the Kafka setting {unknown[0]}. It takes: {', '.join(UNDERSTOOD)}.")
    protocol = given.get("security.protocol", "plaintext").upper()
    settings: dict[str, Any] = {"security_protocol": protocol}
    if protocol.startswith("SASL"):
        mechanism = given.get("sasl.mechanism") or given.get("sasl.mechanisms")
        if mechanism not in _MECHANISMS:
            raise InputError(f"Set sasl.mechanism to one that a worker can use: {', '.join(_MECHANISMS)}.")
        settings |= {
            "sasl_mechanism": mechanism,
            "sasl_plain_username": given.get("sasl.username"),
            "sasl_plain_password": given.get("sasl.password"),
        }
        if mechanism == "OAUTHBEARER":
            with _reading_files():
                settings["sasl_oauth_token_provider"] = oauth.Tokens(given, _trusting(broker, "https"))
    return settings | {"ssl_context": _context(broker)} if protocol.endswith("SSL") else settings


def _context(broker: Broker) -> ssl.SSLContext:
    given = broker.properties
    with _reading_files():
        context = _trusting(broker, "ssl")
        if certificate := given.get("ssl.certificate.location"):
            context.load_cert_chain(certificate, given.get("ssl.key.location"), given.get("ssl.key.password", ""))
    is_unverified = given.get("enable.ssl.certificate.verification", "true").lower() in ("false", "f", "0")
    if is_unverified or given.get("ssl.endpoint.identification.algorithm", "https").lower() == "none":
        context.check_hostname = False
    if is_unverified:
        context.verify_mode = ssl.CERT_NONE
    return context


def _trusting(broker: Broker, kind: str) -> ssl.SSLContext:
    """`kind` is "ssl" for the broker's authorities, and "https" for the token endpoint's."""
    authority = broker.properties.get(f"{kind}.ca.location", "probe")
    location = {} if authority == "probe" else {"capath" if Path(authority).is_dir() else "cafile": authority}
    return ssl.create_default_context(cadata=broker.properties.get(f"{kind}.ca.pem"), **location)  # type: ignore[arg-type]


@contextmanager
def _reading_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read the TLS files in the Kafka settings ({error.strerror}). Check them.") from error
