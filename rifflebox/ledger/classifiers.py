"""Screening weights that were trained in a scope."""

import sqlalchemy as sa

from rifflebox.ledger.commits import Signature, committing, lock_head
from rifflebox.ledger.tables import acceptances, classifiers
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.responses import Training


def accepted(tx: Transaction) -> str | None:
    """None stands for the shipped weights."""
    found: str | None = tx.scalar(sa.select(acceptances.c.classifier).where(tx.in_force(acceptances)))
    return found


def weights(tx: Transaction, classifier: str) -> bytes:
    return bytes(
        tx.scalar(sa.select(classifiers.c.weights).where(tx.owns(classifiers), classifiers.c.id == classifier))
    )


def add(tx: Transaction, report: Training, data: bytes) -> None:
    """The same weights, tried again, take the later report."""
    body = report.model_dump(mode="json", exclude={"in_force"})
    tx.insert_if_absent(classifiers, {"id": report.id, "report": body, "weights": data})
    tx.update_among(classifiers.c.id, [report.id], report=body)


def reports(tx: Transaction) -> list[Training]:
    """The latest first."""
    chosen, rows = accepted(tx), tx.rows(sa.select(*classifiers.c["id", "report"]).where(tx.owns(classifiers)))
    found = [Training(**row.report, in_force=row.id == chosen) for row in rows]
    return sorted(found, key=lambda each: each.time, reverse=True)


def accept(tx: Transaction, classifier: str | None, signature: Signature) -> None:
    with committing(tx, lock_head(tx), signature, {}) as number:
        tx.close(acceptances, number, [{"scope": tx.scope}])
        tx.insert(acceptances, [{"opened": number, "classifier": classifier}] if classifier else [])
