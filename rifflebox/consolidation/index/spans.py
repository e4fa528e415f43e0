"""The span index: the vectors of a scope's spans that have a topic, in Qdrant Edge. It holds ids and no text.

Like the concept index it follows the log, and is built again if it is lost. It has a shard and a lock of its own for
each scope, held for one use, so that a question never waits for consolidation. It builds no HNSW graph: a byte a
dimension is searched whole in less time than the shard takes to open, and a vector can be overwritten when erased.
"""

import hashlib
import json
import math
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import qdrant_edge as edge
from filelock import FileLock

from rifflebox.consolidation.index.edge import home_of
from rifflebox.ledger import checkpoints, commits, inbox
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import evidence
from rifflebox.ledger.rows import SpanKey
from rifflebox.ledger.transaction import Transaction, chunks
from rifflebox.logs import log
from rifflebox.text.vectors import Vectors, unpack

# Below this many events, reading all their vectors from the ledger takes a few hundredths of a second.
FEWEST_EVENTS = 2_000
# Longer than any other use takes, except a rebuild. After that, reading the ledger is the quicker way.
_WAIT_SECONDS = 3
# Edge maps sparse files into memory, so on a full disk it would die of SIGBUS, not raise.
_SPACE_NEEDED = 256 * 2**20
_CURSOR = "cursor.json"
_POSITION_BITS = 20  # a message has fewer characters than that
_DEVIATIONS = 8  # a byte spans this many standard deviations of a unit vector's parts, either side of zero


def nearest(ledger: Ledger, scope: str, vector: Vectors, limit: int) -> set[int] | None:
    """The events of the nearest spans. None if the scope is too small for an index, or it cannot be used."""
    catch_up(ledger, scope)  # apart, so that what it writes is no longer mapped during the search
    with suppress(OSError), _caught_up(ledger, scope, _WAIT_SECONDS) as shard:
        if shard:
            hits = shard.query(edge.QueryRequest(limit, query=edge.Query.Nearest(_in_bytes(vector).tolist())))
            return {int(hit.id) >> _POSITION_BITS for hit in hits}
    return None


def catch_up(ledger: Ledger, scope: str) -> None:
    """Ahead of the next question, which would otherwise do so."""
    with ledger.read(scope) as tx, suppress(OSError, ValueError):
        if commits.head(tx).hash in json.loads((_folder(ledger, scope) / _CURSOR).read_bytes()):
            return
    with suppress(OSError), _caught_up(ledger, scope, 0):
        pass


def purge(ledger: Ledger) -> None:
    """Leave nothing that was erased in this machine's span indexes, or in an embedded store's file."""
    scopes = [scope for scope in ledger.scopes() if _folder(ledger, scope).exists()]
    try:
        for scope in scopes:
            with ledger.explaining_faults(), _caught_up(ledger, scope, -1):
                pass
    finally:
        ledger.purge()


@contextmanager
def _caught_up(ledger: Ledger, scope: str, wait: float) -> Iterator[edge.EdgeShard | None]:
    """Raises OSError if its folder cannot be written, or another process holds it for longer than `wait` seconds."""
    folder = _folder(ledger, scope)
    with ledger.read(scope) as tx:
        is_needed = folder.exists() or inbox.taken(tx) >= FEWEST_EVENTS
    if not is_needed:
        yield None
        return
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock"), timeout=wait):
        if not (shard := _opened(ledger, scope, folder) or _opened(ledger, scope, folder)):
            yield None
            return
        with closing(shard):
            yield shard


def _opened(ledger: Ledger, scope: str, folder: Path) -> edge.EdgeShard | None:
    """None if it fails. Its folder is then gone, so that a second try starts afresh."""
    model, cursor_file, shard = ledger.model(), folder / _CURSOR, None
    with ledger.read(scope) as tx:
        head, origin = commits.head(tx), [ledger.id, model and model.tag]
        try:
            if shutil.disk_usage(folder.parent).free < _SPACE_NEEDED:
                raise OSError("the disk is nearly full")
            if folder.exists():
                *of, commit, hash, points = json.loads(cursor_file.read_bytes())
                if of != origin or not checkpoints.can_follow_from(tx, commit, hash):
                    raise ValueError("it followed another log or model")
                shard = edge.EdgeShard.load(str(folder / "shard"))
                if shard.count(edge.CountRequest()) != points:
                    raise ValueError("points are missing")
            else:
                shard, commit = _created(folder / "shard", evidence.width(tx)), 0
            if commit != head.number:
                cursor_file.unlink(missing_ok=True)  # so that a crash leaves it untrusted
                _update(shard, tx, commit)
                reached = [*origin, head.number, head.hash, shard.count(edge.CountRequest())]
                cursor_file.write_text(json.dumps(reached), encoding="utf-8")
        except Exception as error:  # noqa: BLE001  Edge raises bare exceptions, and the remedy is the same for all
            log("The span index was dropped.", scope=scope, cause=str(error)[:200])
            if shard:
                with suppress(Exception):
                    shard.close()
            if folder.exists():
                shutil.rmtree(folder)
            return None
    return shard


def _created(path: Path, width: int) -> edge.EdgeShard:
    # Unit vectors are ranked alike by distance and by cosine, and only distance bears the shift into bytes.
    # Unless they are `on_disk`, opening maps them all in, beside the copy that a search maps.
    shape = edge.EdgeVectorParams(width, edge.Distance.Euclid, on_disk=True, datatype=edge.VectorStorageDatatype.Uint8)
    path.mkdir(parents=True)
    return edge.EdgeShard.create(str(path), edge.EdgeConfig(shape, wal_enabled=False, max_search_threads=1))


def _update(shard: edge.EdgeShard, tx: Transaction, commit: int) -> None:
    gone = set(map(_point_id, evidence.moved_after(tx, commit))) if commit else set()
    for page in evidence.vectors_placed_after(tx, commit):
        ids, packed = [_point_id(SpanKey(event, at)) for event, at, _ in page], [row[2] for row in page]
        points = map(edge.Point, ids, _in_bytes(unpack(packed)).tolist())
        shard.update(edge.UpdateOperation.upsert_points(list(points)))
        gone.difference_update(ids)
    blank = [0.0] * evidence.width(tx)
    for some in chunks(gone, 2_000):  # deleting alone would leave their vectors in the files
        held = [point.id for point in shard.retrieve([*some], with_payload=False, with_vector=False)]
        shard.update(edge.UpdateOperation.upsert_points([edge.Point(each, blank) for each in held]))
        shard.update(edge.UpdateOperation.delete_points(held))
    shard.flush()


def _in_bytes(vectors: Vectors) -> Vectors:
    scaled = vectors * (127 * math.sqrt(vectors.shape[-1]) / _DEVIATIONS) + 128
    return np.asarray(np.clip(np.round(scaled), 0, 255), dtype=np.float32)


def _point_id(key: SpanKey) -> int:
    return key.event_id << _POSITION_BITS | key.position


def _folder(ledger: Ledger, scope: str) -> Path:
    return home_of(ledger) / "span-index" / hashlib.sha256(scope.encode()).hexdigest()[:16]
