"""The concept index on a Qdrant server, which all workers share."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from rifflebox.consolidation.index.base import Cursor, concept_id, point, point_id
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.rows import ConceptRow
from rifflebox.ledger.transaction import chunks
from rifflebox.schemas.errors import InputError, StoreError, brief
from rifflebox.schemas.policy_values import is_web_address
from rifflebox.text.vectors import Vectors

_VECTOR = "centre"
_POINTS_IN_A_REQUEST = 200


class ServerIndex:
    """One collection for all of a store's scopes.

    A scope's cursor is a point with no vector in the same collection, so neither can be lost without the other.
    It is written last: after a crash, the same changes are made again.
    """

    shared, temporary = True, False

    def __init__(self, client: QdrantClient, collection: str, width: int) -> None:
        self._client, self._collection, self._width = client, collection, width
        self._make_if_missing()

    def cursor(self, scope: str) -> Cursor | None:
        self._make_if_missing()  # here and not on a write, where a few changes would pass for the whole
        with _explaining_faults():
            found = self._client.retrieve(self._collection, [point_id(scope, "cursor")])
        return Cursor(*found[0].payload["cursor"]) if found and found[0].payload else None

    def update(self, scope: str, upserts: Sequence[ConceptRow], deletes: Iterable[int], cursor: Cursor) -> None:
        with _explaining_faults():
            for some in chunks((point(scope, each) for each in upserts), _POINTS_IN_A_REQUEST):
                points = [models.PointStruct(id=key, vector={_VECTOR: at}, payload=about) for key, at, about in some]
                self._client.upsert(self._collection, points)
            if gone := [point_id(scope, each) for each in deletes]:
                self._client.delete(self._collection, models.PointIdsList(points=[*gone]))
            reached = models.PointStruct(id=point_id(scope, "cursor"), vector={}, payload={"cursor": list(cursor)})
            self._client.upsert(self._collection, [reached])

    def clear(self, scope: str) -> None:
        with _explaining_faults():
            self._client.delete(self._collection, models.PointIdsList(points=[point_id(scope, "cursor")]))
            self._client.delete(self._collection, models.FilterSelector(filter=_within(scope)))

    def nearest(self, scope: str, vectors: Vectors, limit: int) -> set[int]:
        found: set[int] = set()
        within = _within(scope)
        with _explaining_faults():
            for some in chunks(vectors, _POINTS_IN_A_REQUEST):
                queries = [
                    models.QueryRequest(
                        query=each.tolist(), using=_VECTOR, filter=within, limit=limit, with_payload=True
                    )
                    for each in some
                ]
                for answer in self._client.query_batch_points(self._collection, queries):
                    found.update(concept_id(hit.payload) for hit in answer.points)
        return found

    def contents(self, scope: str) -> dict[int, Vectors]:
        found: dict[int, Vectors] = {}
        offset = None
        with _explaining_faults():
            while True:
                points, offset = self._client.scroll(
                    self._collection, _within(scope), _POINTS_IN_A_REQUEST, offset=offset, with_vectors=True
                )
                for each in points:
                    vectors = each.vector if isinstance(each.vector, dict) else {}
                    found[concept_id(each.payload)] = np.array(vectors.get(_VECTOR, 0), dtype=np.float32)
                if offset is None:
                    return found

    def _make_if_missing(self) -> None:
        with _explaining_faults():
            if not self._client.collection_exists(self._collection):
                shape = models.VectorParams(size=self._width, distance=models.Distance.COSINE)
                try:
                    self._client.create_collection(self._collection, {_VECTOR: shape})
                except UnexpectedResponse:
                    if not self._client.collection_exists(self._collection):  # else another worker was first
                        raise
            # In strict mode, a filter on a field with no index is refused.
            if "scope" not in self._client.get_collection(self._collection).payload_schema:
                by_tenant = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
                self._client.create_payload_index(self._collection, "scope", by_tenant)


@contextmanager
def open_server_index(ledger: Ledger, url: str) -> Iterator[ServerIndex]:
    """It deletes the collections of the store's earlier models."""
    prefix = f"rifflebox-{ledger.id}-"
    with connect(url) as client:
        with _explaining_faults():  # before the model is read, or a later model's collection could pass for an old one
            held = {each.name for each in client.get_collections().collections if each.name.startswith(prefix)}
        model = ledger.model()
        if model is None:
            raise StoreError(f"The store {ledger.name} has no model yet, and so no index. Write to it first.")
        with _explaining_faults():
            for outdated in held - {prefix + model.tag}:
                client.delete_collection(outdated)
        yield ServerIndex(client, prefix + model.tag, len(model.probe))


@contextmanager
def connect(url: str) -> Iterator[QdrantClient]:
    """Raises unless the server answers."""
    if not is_web_address(url):
        raise InputError("Write the Qdrant server's URL as http://HOST:6333, and put its key in QDRANT_API_KEY.")
    if (key := _key()) and not (key.isascii() and key.isprintable()):
        raise InputError("QDRANT_API_KEY holds a character that cannot be sent. Set it to the key alone.")
    port = 443 if url.startswith("https:") else 6333  # where the URL has none
    with closing(QdrantClient(url=url, port=port, api_key=key, timeout=30, check_compatibility=False)) as client:
        with _explaining_faults():
            client.get_collections()
        yield client


@contextmanager
def _explaining_faults() -> Iterator[None]:
    try:
        yield
    except (ApiException, QdrantException, ValueError) as error:  # a ValueError would be blamed on an event
        cause = " ".join(_cause(error).split())
        cause = brief(cause.replace(key, "[key]") if (key := _key()) else cause)
        raise StoreError(
            f"Cannot use the Qdrant server ({cause}). Check that it is up, and its URL and QDRANT_API_KEY."
        ) from error


def _cause(error: Exception) -> str:
    """The server's own words can be shown, since it is sent no customer's text."""
    if not isinstance(error, UnexpectedResponse):
        return str(error)
    said = error.content.decode(errors="replace")
    with suppress(ValueError, LookupError, TypeError):  # a refused key, or a proxy, is answered in plain text
        said = error.structured()["status"]["error"]
    return f"it answered {error.status_code}: {said or error.reason_phrase}"


def _key() -> str | None:
    return os.environ.get("QDRANT_API_KEY", "").strip() or None


def _within(scope: str) -> models.Filter:
    return models.Filter(must=[models.FieldCondition(key="scope", match=models.MatchValue(value=scope))])
