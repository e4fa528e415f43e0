from contextlib import ExitStack, closing, contextmanager

import pytest
from confluent_kafka import Producer

from tests.cluster.rig import Rig
from tests.services.running import kafka_server, new_database, postgres_server


@pytest.fixture(scope="session")
def apache_kafka():
    return kafka_server() or pytest.skip("needs Apache Kafka, not the mock broker: run `make services`")


@pytest.fixture(scope="session")
def new_rig(tmp_path_factory, cache_without_indexes):
    """On the real servers where they run, and else on the mock broker and SQLite."""
    kafka = kafka_server()
    mock = None if kafka else Producer({"test.mock.num.brokers": 1, "log_level": 0})
    address = kafka.address if kafka else "{0.host}:{0.port}".format(*mock.list_topics(timeout=10).brokers.values())

    @contextmanager
    def make():
        folder = tmp_path_factory.mktemp("rig")
        with ExitStack() as stack:
            stack.enter_context(pytest.MonkeyPatch.context()).setenv("RIFFLEBOX_CACHE", str(cache_without_indexes))
            store = stack.enter_context(new_database()) if postgres_server() else str(folder / "store")
            yield stack.enter_context(closing(Rig(address, store, folder, is_mock=not kafka)))

    yield make
    del mock


@pytest.fixture
def rig(new_rig):
    with new_rig() as made:
        yield made
