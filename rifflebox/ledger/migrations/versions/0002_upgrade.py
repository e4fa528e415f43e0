"""The second format."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from alembic import op

from rifflebox.ledger.fulltext import spelt
from rifflebox.text.clean import readable, storable
from rifflebox.text.learned.judgement import Judgement
from rifflebox.text.reader import ReadSpan, cues_of

revision = "0002"
down_revision = "0001"
_Kinds = dict[str, sa.types.TypeEngine[Any]]


def upgrade() -> None:
    op.add_column("store", sa.Column("lineage", sa.Text()))
    op.add_column("commits", sa.Column("token", sa.Text()))
    op.add_column("policies", sa.Column("text", sa.Text()))
    op.create_table(
        "journal",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "awaited",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "fingerprint", "status"),
    )
    op.add_column("tokens", sa.Column("identity", sa.Text()))
    op.add_column("events", sa.Column("rating_scale", sa.Double()))
    signed = sa.text("author IS NOT NULL")
    op.create_index("events_author", "events", ["author", "scope", "id"], sqlite_where=signed, postgresql_where=signed)
    current, named = sa.text("closed IS NULL"), ["scope", "role", "owner_id", "position"]
    op.create_index("texts_current", "texts", named, sqlite_where=current, postgresql_where=current)
    op.create_table(
        "early_events",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("event_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "content_hash", "event_id"),
    )
    op.execute("INSERT INTO early_events (scope, content_hash, event_id) SELECT scope, content_hash, id FROM events")
    _replace_lone_surrogates()
    _index_full_text()
    _add_cues()
    _add_incidents()
    _add_themes()
    _add_llm()
    _add_code()
    _add_assignments()
    _add_know_how()
    op.create_table(
        "plans",
        sa.Column("scope", sa.Text(), primary_key=True),
        sa.Column("base", sa.BigInteger(), nullable=False),
        sa.Column("taken", sa.BigInteger(), nullable=False),
        sa.Column("concepts", sa.JSON(), nullable=False),
        sa.Column("totals", sa.LargeBinary(), nullable=False),
        sa.Column("proposals", sa.Text()),
    )
    _add_versioned("checkpoints", [], {"number": sa.BigInteger(), "seal": sa.Text()}, {})
    if op.get_bind().dialect.name == "sqlite":  # its key is all of it, and was stored twice
        with op.batch_alter_table("sketches", recreate="always", table_kwargs={"sqlite_with_rowid": False}):
            pass


def _replace_lone_surrogates() -> None:
    """The first release stored a survey's question as it came, and such an event could not be written as JSON."""
    events = sa.table("events", sa.column("scope"), sa.column("id"), sa.column("segments", sa.JSON()))
    has_surrogates = sa.cast(events.c.segments, sa.Text).contains("\\ud", autoescape=True)
    for scope, id, segments in op.get_bind().execute(sa.select(events).where(has_surrogates)).all():
        mended = {storable(name): storable(value) for name, value in segments.items()}
        op.execute(events.update().where(events.c.scope == scope, events.c.id == id).values(segments=mended))


def _index_full_text() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE event_terms USING fts5(scope UNINDEXED, event_id UNINDEXED, terms, "
            """tokenize="ascii tokenchars '_+#'", detail=none, columnsize=0)"""
        )
    else:
        op.create_table(
            "event_terms",
            sa.Column("scope", sa.Text(), nullable=False),
            sa.Column("event_id", sa.BigInteger(), nullable=False),
            sa.Column("terms", sa.Text(), nullable=False),
            sa.PrimaryKeyConstraint("scope", "event_id"),
        )
        op.execute("CREATE INDEX event_terms_gin ON event_terms USING gin ((terms::tsvector))")
    event_terms = sa.table("event_terms", sa.column("scope"), sa.column("event_id"), sa.column("terms"))
    stored = sa.text("SELECT scope, id, text FROM events WHERE text != '' ORDER BY scope, id")
    with connection.execute(stored, execution_options={"yield_per": 5_000}) as result:
        for page in result.partitions():
            rows = [{"scope": scope, "event_id": id, "terms": spelt(text)} for scope, id, text in page]
            connection.execute(event_terms.insert(), rows)


def _add_cues() -> None:
    """The first release looked for these in every text, for every digest. They are judged by their wording alone."""
    of_both: _Kinds = {"correction": sa.Text(), "leaving": sa.Boolean()}
    of_events: _Kinds = {**of_both, "lost_data": sa.Boolean(), "stance": sa.Text()}
    of_spans: _Kinds = {**of_both, "stem_start": sa.Integer(), "stem_stop": sa.Integer()}
    of_spans |= {"harm": sa.Text(), "gravity": sa.Double()}
    for table, added in (("events", of_events), ("spans", of_spans)):
        for name, kind in added.items():
            op.add_column(table, sa.Column(name, kind))
    waiting = sa.text("substance = 'other-language'")
    op.create_index("spans_waiting", "spans", ["scope", "event_id"], sqlite_where=waiting, postgresql_where=waiting)
    op.execute(
        "UPDATE events SET stance = (SELECT CASE count(DISTINCT s.stance) WHEN 2 THEN 'mixed' ELSE min(s.stance) END "
        "FROM spans s WHERE s.scope = events.scope AND s.event_id = events.id AND s.stance != 'neutral')"
    )
    connection = op.get_bind()
    keys = connection.execute(sa.text("SELECT scope, id FROM events WHERE text != '' ORDER BY scope, id")).all()
    for scope, group in groupby(keys, itemgetter(0)):
        ids = [row.id for row in group]
        for at in range(0, len(ids), 2_000):
            _read_cues(scope, ids[at], ids[at : at + 2_000][-1])


def _read_cues(scope: str, first: int, last: int) -> None:
    stored = sa.text(
        "SELECT s.event_id, s.position, substr(e.text, s.start + 1, s.stop - s.start) FROM spans s "
        "JOIN events e ON e.scope = s.scope AND e.id = s.event_id "
        "WHERE s.scope = :scope AND s.event_id BETWEEN :first AND :last ORDER BY s.event_id, s.position"
    )
    connection, of_spans, of_events = op.get_bind(), [], defaultdict(list)
    for event, position, text in connection.execute(stored, {"scope": scope, "first": first, "last": last}):
        cues = Judgement.of(readable(text)).cues()
        of_spans.append({"scope": scope, "id": event, "position": position, **cues})
        of_events[event].append(ReadSpan(0, 0, **cues))
    if of_spans:
        said = "correction = :correction, leaving = :leaving"
        span = "scope = :scope AND event_id = :id AND position = :position"
        connection.execute(sa.text(f"UPDATE spans SET {said}, harm = :harm, gravity = :gravity WHERE {span}"), of_spans)
        update = sa.text(f"UPDATE events SET {said}, lost_data = :lost_data WHERE scope = :scope AND id = :id")
        connection.execute(update, [{"scope": scope, "id": key, **cues_of(own)} for key, own in of_events.items()])


def _add_incidents() -> None:
    time = sa.DateTime(timezone=True)
    required: _Kinds = {"course": sa.Text(), "onset": time, "found": time}
    required |= {"anchors": sa.JSON(), "one_version": sa.Boolean(), "titled_from": sa.BigInteger()}
    required |= {"was": sa.Double(), "evidence": sa.Double()}
    _add_versioned("incidents", ["id"], required, {"ended": time, "alerted": time})
    _add_versioned("incident_events", ["incident_id", "event_id"], {}, {})
    op.create_index("incident_events_event", "incident_events", ["event_id", "scope"])
    op.execute("DELETE FROM cursors WHERE name = 'alerts'")  # so that the whole history is looked through


def _add_themes() -> None:
    """The next run's maintenance fills them."""
    number, flag = sa.BigInteger(), sa.Boolean()
    _add_versioned("themes", ["id"], {"pinned": flag}, {"merged_into": number})
    _add_versioned("filings", ["concept_id"], {"theme_id": number, "pinned": flag}, {})
    said: _Kinds = {"position": sa.Integer(), "is_right": flag, "teaches": flag}
    _add_versioned("answers", ["concept_id", "event_id"], said, {})
    op.add_column("concepts", sa.Column("reach", sa.Double()))
    for name in ("theme_id", "target_theme_id"):
        op.add_column("proposals", sa.Column(name, number))
    op.add_column("proposals", sa.Column("amendment", sa.JSON()))
    op.execute("DELETE FROM cursors WHERE name = 'maintain'")


def _add_llm() -> None:
    text, unused = sa.Text(), sa.text("unused")
    asked: _Kinds = {"producer": text, "about": sa.JSON(), "time": sa.DateTime(timezone=True), "unused": sa.Boolean()}
    _add_scoped("replies", {"key": text}, asked, {"reply": text})
    op.create_index("replies_unused", "replies", ["scope", "producer"], sqlite_where=unused, postgresql_where=unused)
    _add_scoped("reply_events", {"key": text, "event_id": sa.BigInteger()}, {}, {})
    op.create_index("reply_events_event", "reply_events", ["event_id", "scope"])
    for name, kind in (("statement", text), ("reader", text), ("replaced", sa.Boolean())):
        op.add_column("spans", sa.Column(name, kind))
    _add_scoped("readings", {"event_id": sa.BigInteger()}, {"reader": text, "state": text, "time": asked["time"]}, {})
    _add_versioned("title_bases", ["role", "owner_id", "event_id"], {"role": text, "own": sa.Boolean()}, {})
    op.create_index("title_bases_event", "title_bases", ["event_id", "scope"])
    _add_versioned("appraisals", ["event_id"], {"position": sa.Integer(), "worth": sa.Double()}, {})


def _add_assignments() -> None:
    text, time = sa.Text(), sa.DateTime(timezone=True)
    required: _Kinds = {"kind": text, "status": text, "messages": sa.BigInteger(), "share": sa.Double()}
    optional: _Kinds = {"owner": text, "ticket": text, "until": time}
    optional |= {"fixed_at": time, "fixed_in": text, "regressed": time}
    _add_versioned("assignments", ["kind", "item_id"], required, optional)


def _add_know_how() -> None:
    """It needs the model, so it is found when the messages are embedded again."""
    place, text, number = sa.Integer(), sa.Text(), sa.BigInteger()
    found: _Kinds = {"advice": text, "start": place, "stop": place, "sentence_start": place, "sentence_stop": place}
    found |= {"vector": sa.LargeBinary(), "about": sa.LargeBinary()}
    _add_scoped("steps", {"event_id": number, "position": place, "model": text}, found, {})
    replaces: _Kinds = {"replaces_event": number, "replaces_position": place}
    _add_versioned("playbook", ["event_id", "position"], {"position": place, "state": text}, replaces)


def _add_code() -> None:
    text, line, time = sa.Text(), sa.Integer(), sa.DateTime(timezone=True)
    mapped: _Kinds = {"name": text, "revision": text, "committed": time, "size": sa.JSON()}
    _add_versioned("code_repositories", ["name"], mapped, {})
    symbol: _Kinds = {"path": text, "name": text, "kind": text, "line": line, "last_line": line, "owners": text}
    columns: dict[str, _Kinds] = {
        "code_symbols": symbol | {"is_test": sa.Boolean()},
        "code_edges": {"source": text, "type": text, "target": text},
        "code_changes": {"revision": text, "time": time, "subject": text, "symbols": text},
    }
    for table, own in columns.items():
        _add_versioned(table, ["repository", "position"], {"repository": text, **own}, {})


def _add_scoped(table: str, keys: _Kinds, required: _Kinds, optional: _Kinds) -> None:
    op.create_table(
        table,
        sa.Column("scope", sa.Text(), nullable=False),
        *(sa.Column(name, kind, nullable=name in optional) for name, kind in (keys | required | optional).items()),
        sa.PrimaryKeyConstraint("scope", *keys),
    )


def _add_versioned(table: str, keys: list[str], required: _Kinds, optional: _Kinds) -> None:
    ended = sa.text("closed IS NOT NULL")
    number = sa.BigInteger()
    own: _Kinds = {name: required.get(name, number) for name in (*keys, "opened")}
    _add_scoped(table, own, required, {"closed": number, **optional})
    op.create_index(f"{table}_opened", table, ["opened", "scope"])
    op.create_index(f"{table}_closed", table, ["closed", "scope"], sqlite_where=ended, postgresql_where=ended)
