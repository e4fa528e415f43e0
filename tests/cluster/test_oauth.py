"""Logging in to Kafka with tokens."""

import asyncio
import os
import signal
import time
from pathlib import Path

import pytest

from rifflebox.schemas import InputError
from rifflebox.sinks.kafka.broker import Broker
from rifflebox.streams.worker.security import security_settings
from tests.services import eventually
from tests.services.oauth import CLIENT, SECRET, TokenEndpoint
from tests.support import BILLING, LOGIN, messages

SETTINGS = {
    "security.protocol": "SASL_SSL",
    "sasl.mechanism": "OAUTHBEARER",
    "sasl.oauthbearer.method": "oidc",
    "sasl.oauthbearer.client.id": CLIENT,
    "sasl.oauthbearer.client.secret": SECRET,
    "sasl.oauthbearer.scope": "kafka",
    "sasl.oauthbearer.extensions": "logicalCluster=one,identityPoolId=two",
    "sasl.oauthbearer.token.endpoint.url": "https://127.0.0.1:1/token",
}


@pytest.fixture
def endpoint(apache_kafka):
    if "OAUTHBEARER" not in Path(apache_kafka.folder, "server.properties").read_text():
        pytest.skip("needs a broker that takes tokens: run `make services-stop services`")
    with TokenEndpoint(Path(apache_kafka.folder, "both.pem"), seconds=10) as server:
        yield server


@pytest.fixture
def settings(apache_kafka, endpoint):
    trusted = dict.fromkeys(("ssl.ca.location", "https.ca.location"), f"{apache_kafka.folder}/certificate.pem")
    return SETTINGS | trusted | {"sasl.oauthbearer.token.endpoint.url": endpoint.url}


def test_both_clients_outlive_their_tokens_and_the_consumer_logs_no_error(
    apache_kafka, endpoint, settings, rig, cli, csv_file, monkeypatch
):
    rig.set_up()
    rig.address = f"127.0.0.1:{apache_kafka.sasl}"
    rig.config_file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    worker = rig.start_worker().ready()
    assert cli("send", csv_file(messages(LOGIN)), *rig.options).code == 0
    eventually(lambda: rig.state("concepts"))
    last = endpoint.ends[-1]
    os.kill(worker.process.pid, signal.SIGSTOP)  # as on a busy machine
    time.sleep(3)
    os.kill(worker.process.pid, signal.SIGCONT)
    time.sleep(max(0, last + 1 - time.time()))
    assert cli("send", csv_file(messages(BILLING, "b")), *rig.options).code == 0
    eventually(lambda: len(rig.state("concepts")) == 2)
    # Ours may tell of a retry, since so short a token leaves librdkafka only two seconds to renew it.
    assert [line for line in worker.logged("") if line["level"] == "error" and line["logger"] != "rifflebox"] == []
    assert SECRET not in worker.output
    worker.kill()

    monkeypatch.setenv("RIFFLEBOX_KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET", "wrong")
    refused = cli("tail", "diffs", *rig.kafka_options)
    assert refused.is_one_line_error("invalid_client", "--kafka-config"), refused


def test_a_token_is_reused_and_a_provider_that_is_down_is_asked_again(endpoint, settings):
    endpoint.seconds, endpoint.is_down = 3600, True
    tokens = security_settings(Broker(settings))["sasl_oauth_token_provider"]
    with pytest.raises(ConnectionError):
        asyncio.run(tokens.token())
    endpoint.is_down = False
    assert asyncio.run(tokens.token()) == asyncio.run(tokens.token()) and len(endpoint.ends) == 1
    assert tokens.extensions() == {"logicalCluster": "one", "identityPoolId": "two"}


@pytest.mark.parametrize("name", ["method", "client.secret", "token.endpoint.url"])
def test_a_missing_setting_is_named(name):
    with pytest.raises(InputError, match=f"sasl.oauthbearer.{name}"):
        security_settings(Broker(SETTINGS | {f"sasl.oauthbearer.{name}": ""}))
