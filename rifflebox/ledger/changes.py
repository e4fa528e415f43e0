"""Writing a drafted change as one commit."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from rifflebox.ledger import appraisals, inbox, proposals, versions, written
from rifflebox.ledger.commits import Head, Signature, committing, head
from rifflebox.ledger.queries.sketches import LOOK_BACK
from rifflebox.ledger.rows import SUPERSEDED, THEME_TITLE, Change, ConceptRow, Name, Phrase, Placement, SpanKey
from rifflebox.ledger.tables import answers, centroids, concepts, filings, placements, sketches, statuses, texts, themes
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.vocabulary import Status
from rifflebox.text.vectors import pack

_OF_A_PLACEMENT = ("opened", *SpanKey._fields, *Placement._fields[1:])


def commit_change(
    tx: Transaction, base: Head, change: Change, signature: Signature, sequel: Callable[[int], None] | None = None
) -> Head:
    """Raises HeadMovedError unless `base`, on which the change was drafted, is still the head.

    `sequel` gets the commit's number once the change is written. What it writes is part of the same commit.
    """
    taken = set(change.taken)
    with committing(tx, base, signature, _counts(change)) as number:
        opened = {"opened": number}
        tx.close(placements, number, ({"event_id": event_id} for event_id in change.withdrawn))
        tx.close(placements, number, (key._asdict() for key in change.placements if key.event_id not in taken))
        tx.insert(
            placements,
            (
                dict(zip(_OF_A_PLACEMENT, (number, *each.key, *each[1:]), strict=True))
                for each in change.placements.values()
            ),
        )

        ended = change.withdrawn | (change.standings.keys() - taken)
        tx.close(statuses, number, ({"event_id": event_id} for event_id in ended))
        tx.insert(statuses, (opened | {"event_id": key} | now._asdict() for key, now in change.standings.items()))

        tx.close(concepts, number, ({"id": concept_id} for concept_id in change.concepts))
        tx.insert(concepts, (opened | _revision(concept) for concept in change.concepts.values()))
        _replace_centroids(tx, change.concepts, signature.producer.model)

        wording = [*((key, _by_role(name)) for key, name in change.names.items()), *change.seed_texts.items()]
        wording += [(key, {THEME_TITLE: tuple(titles)}) for key, titles in change.theme_titles.items()]
        tx.close(texts, number, ({"role": role, "owner_id": key} for key, roles in wording for role in roles))
        tx.insert(
            texts,
            (
                opened | {"role": role, "owner_id": key, "position": at} | phrase._asdict()
                for key, roles in wording
                for role, phrases in roles.items()
                for at, phrase in enumerate(phrases)
            ),
        )
        written.lapse(tx, number, change.withdrawn | change.reworded, change.concepts)
        appraisals.lapse(tx, number, change.withdrawn)
        _write_themes(tx, number, change)
        _write_answers(tx, number, change)
        proposals.write(tx, number, change.proposals)

        versions.judge(tx, number, change.verdicts)
        versions.reinstate(tx, change.reinstated)
        _write_sketches(tx, change)
        inbox.remove(tx, taken)
        inbox.requeue(tx, change.requeued, signature.time)
        if sequel:
            sequel(number)
    return head(tx)


def _write_sketches(tx: Transaction, change: Change) -> None:
    """Finding those that no batch will look at again means reading them all, so that is seldom done."""
    tx.insert(sketches, ({"band": b, "event_id": key} for key, bands in change.sketches.items() for b in bands))
    if change.sketches and any(key % LOOK_BACK == 0 for key in change.taken):
        is_old = sketches.c.event_id <= min(change.sketches) - LOOK_BACK
        tx.connection.execute(sketches.delete().where(tx.owns(sketches), is_old))


def _write_themes(tx: Transaction, number: int, change: Change) -> None:
    opened = {"opened": number}
    tx.close(themes, number, ({"id": key} for key in change.themes))
    tx.insert(themes, (opened | each._asdict() for each in change.themes.values()))
    tx.close(filings, number, ({"concept_id": key} for key in change.filings))
    tx.insert(filings, (opened | {"concept_id": key} | it._asdict() for key, it in change.filings.items() if it))


def _write_answers(tx: Transaction, number: int, change: Change) -> None:
    tx.close(answers, number, ({"concept_id": key, "event_id": event_id} for key, event_id in change.answers))
    tx.insert(
        answers,
        (
            {"opened": number, "concept_id": key, "is_right": is_right, "teaches": teaches} | span._asdict()
            for key, span, is_right, teaches in filter(None, change.answers.values())
        ),
    )


def _counts(change: Change) -> dict[str, int]:
    added = {concept.id for concept in change.concepts.values() if concept.revision == 1}
    went = Counter(
        "discard" if each.concept_id is None else "update"
        for each in change.placements.values()
        if each.concept_id not in added
    )
    refined = sum(key not in added for key in change.names)
    ended = Counter(each.status for each in change.standings.values() if each.detail != SUPERSEDED)
    return {
        "events": len(change.taken),
        "update": went["update"] + refined,
        "add": len(added),
        "discard": went["discard"],
        "quarantined": ended[Status.QUARANTINED],
    } | {status.value: ended[status] for status in (Status.RETRACTED, Status.ERASED) if ended[status]}


def _revision(concept: ConceptRow) -> dict[str, Any]:
    confidence = round(min(1.0, float(np.linalg.norm(concept.total)) / max(concept.spans, 1)), 3)
    return {name: value for name, value in vars(concept).items() if name in concepts.c} | {
        "confidence": confidence,
        "support": concept.support,
        "seed": None if concept.seed is None else pack(concept.seed),
    }


def _replace_centroids(tx: Transaction, revised: dict[int, ConceptRow], model: str) -> None:
    tx.delete_among(centroids.c.concept_id, revised)
    tx.insert(
        centroids,
        (
            {"concept_id": each.id, "model": model, "spans": each.spans, "total": each.total.astype("<f4").tobytes()}
            for each in revised.values()
            if each.is_live
        ),
    )


def _by_role(name: Name | None) -> dict[str, tuple[Phrase, ...]]:
    if name is None:
        return dict.fromkeys(("label", "key-phrase", "alias"), ())
    return {"label": (name.label,), "key-phrase": name.key_phrases, "alias": name.aliases}
