"""How a file is read, and what became of it, for the terminal."""

from collections.abc import Iterator, Mapping

from rifflebox.schemas.records import Admission, Preview, Reading
from rifflebox.sinks.render.terminal import moment, one_line, visible
from rifflebox.text.prose import counted, days, listed

_LEFT_OUT_NAMED = 5


def reading_lines(reading: Reading) -> Iterator[str]:
    yield visible(f"{reading.name}: {reading.form}" + f", {reading.parts:,} files or sheets" * (reading.parts > 1))
    how = ", ".join(filter(None, (reading.dates, reading.timezone)))
    pairs = [
        (field if column == field else f"{field} = {column}") + f" ({how})" * bool(how and field == "time")
        for field, column in reading.columns.items()
    ]
    yield visible(f"  Reads {' · '.join(pairs)}")
    if reading.unread:
        yield visible(f"  Not read: {', '.join(reading.unread)}. To use one, pass --column or --segment.")
    yield from (visible(f"  Left out: {each}.") for each in reading.left_out[:_LEFT_OUT_NAMED])
    if (more := len(reading.left_out) - _LEFT_OUT_NAMED) > 0:
        yield f"  Left out: {more:,} more, which `rifflebox preview --format json` lists."


def admission_lines(admission: Admission) -> Iterator[str]:
    parts = [
        (admission.admitted - admission.edits, "new"),
        (admission.edits, "edited"),
        (admission.duplicates, "already stored"),
        (admission.rejected, "rejected"),
    ]
    outcome = ", ".join(f"{count:,} {what}" for count, what in parts if count)
    yield visible(f"{admission.name}: {counted(admission.rows, 'row')}" + (f": {outcome}." if outcome else "."))
    if admission.blocked and admission.admitted:
        yield "  The source is blocked, so they are held in quarantine. See `rifflebox sources list`."
    for reject in admission.first_rejects:
        yield visible(f"  {reject}")
    if admission.rejected > len(admission.first_rejects):
        yield "  For the other rejects: `rifflebox export rejects`."
    for note, count in admission.notes.items():
        yield f"  In {counted(count, 'row')} the {note}."
    yield from _skipped(admission.skipped)


def preview_lines(preview: Preview) -> Iterator[str]:
    yield from reading_lines(preview.reading)
    dates = f", {days(preview.first, preview.last)}" if preview.first and preview.last else ""
    untimed = f"; {preview.messages - preview.timed:,} with no time" * (preview.timed < preview.messages)
    yield (
        f"  {counted(preview.messages, 'message')}{dates}{untimed}"
        + f"; {preview.rejected:,} rejected" * bool(preview.rejected)
        + "."
    )
    yield from (visible(f"  {reject}") for reject in preview.first_rejects)
    yield from _skipped(preview.skipped)
    for each in preview.examples:
        facts = [each.id, each.time and moment(each.time), each.rating is not None and f"rated {each.rating:g}"]
        facts += [f"{name} {value}" for name, value in each.segments.items()]
        yield from ("", "  " + one_line(" · ".join(str(fact) for fact in facts if fact), 200))[: 1 + any(facts)]
        yield f"  “{one_line(each.text, 200)}”"


def _skipped(counts: Mapping[str, int]) -> Iterator[str]:
    if counts:
        yield f"  Not taken as feedback: {listed([f'{count:,} {what}' for what, count in counts.items()], 9)}."
