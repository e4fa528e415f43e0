"""What only a server does: strict mode, refusals, and ports."""

import pytest
from qdrant_client import QdrantClient

from rifflebox.consolidation.index.server import ServerIndex, connect
from rifflebox.schemas import InputError, StoreError
from tests.services.qdrant import StrictQdrant

pytestmark = pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")


@pytest.fixture
def qdrant():
    with StrictQdrant() as server:
        yield server


def test_the_payload_index_is_made_whenever_it_is_missing(qdrant):
    qdrant.faults["index"] = 503, ""
    with connect(qdrant.url) as client:
        with pytest.raises(StoreError, match="503: Service Unavailable"):
            ServerIndex(client, "one", 8)
        assert client.collection_exists("one")
        index = ServerIndex(client, "one", 8)
        assert index.contents("a") == {}
        qdrant.indexed.clear()
        with pytest.raises(StoreError, match='400: Bad request: Index required but not found for "scope"'):
            index.contents("a")


def test_a_refusal_is_quoted_without_the_key(qdrant, monkeypatch):
    monkeypatch.setenv("QDRANT_API_KEY", "open-sesame\n")
    qdrant.faults["collections"] = 403, "The key open-sesame\nhas expired."
    with pytest.raises(StoreError, match=r"\(it answered 403: The key \[key\] has expired\)"), connect(qdrant.url):
        pass
    monkeypatch.setenv("QDRANT_API_KEY", "open\nsesame")
    with pytest.raises(InputError, match="the key alone"), connect(qdrant.url):
        pass


@pytest.mark.parametrize(
    ("url", "port"), [("https://127.0.0.1", 443), ("https://127.0.0.1:6333", 6333), ("http://127.0.0.1", 6333)]
)
def test_https_goes_to_its_usual_port(url, port, monkeypatch):
    monkeypatch.setattr(QdrantClient, "get_collections", lambda _: None)  # so nothing is sent
    with connect(url) as client:
        assert client._client.rest_uri == f"{url.partition(':')[0]}://127.0.0.1:{port}"
