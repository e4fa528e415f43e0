"""Shrinking old history."""

from typing import Annotated

from rifflebox.api.actions import By, DryRun, Note, Param, action
from rifflebox.api.arguments import PERSON, Time, checked_time
from rifflebox.api.review import Reviews
from rifflebox.ledger import compaction
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import commit_ref
from rifflebox.schemas.errors import InputError
from rifflebox.schemas.responses import Compaction
from rifflebox.text.prose import counted


def _told(done: Compaction, _: object) -> str:
    if done.is_empty:
        return "There is no history to compact before that time."
    return (
        f"{'Would delete' if done.dry_run else 'Deleted'} {counted(done.placements, 'placement')} of erased messages, "
        f"{counted(done.revisions, 'old count')} of concepts and {counted(done.phrases, 'old phrase')}. "
        f"The scope {'could' if done.dry_run else 'can'} no longer be read as it stood before {done.up_to}."
    )


class Compacting(Reviews):
    @action("compact", "compact", Right.ADMINISTER, done=_told, asks="Delete them for good?")
    def compact(
        self,
        *,
        before: Annotated[Time, Param("Compact the commits that were made before this time.", "TIME")],
        dry_run: DryRun = False,
        by: By = PERSON,
        note: Note = None,
    ) -> Compaction:
        """Delete the old history that only a view of the past needs. Messages, counts and digests stay as they are."""
        if not (time := checked_time("before", before)):
            raise InputError("Say up to what time to compact.", field="before")
        ledger, actor = self._open(), self._responder(by, note)
        with self._read() as tx:
            last = compaction.last_before(tx, time) or 0
            rows = compaction.spare_rows(tx, last)
        if not dry_run:
            has_more = True
            while has_more:
                with ledger.lock(self._scope), ledger.write(self._scope) as tx:
                    has_more = compaction.step(tx, last, actor.signature(compaction.COMPACT))
            ledger.purge()
        return Compaction(
            dry_run=dry_run,
            up_to=commit_ref(last) if last else None,
            placements=rows["placements"],
            revisions=rows["concepts"],
            phrases=rows["texts"],
        )
