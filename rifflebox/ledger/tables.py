"""The tables. Every key to feedback starts with the scope.

A row with `opened` and `closed` holds from one commit until another: it is closed, never overwritten.
Customers' words are only in `events`, `event_terms` and `texts`, and their vectors in `vectors`, `steps`,
`centroids` and `plans`. What an LLM made of them is also in `spans` and `replies`, and a phrase for screening in
`proposals` and `policies`.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rifflebox.clock import as_utc


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite drops the zone and PostgreSQL answers in the session's, so both are brought back to UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and as_utc(value)

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], datetime | None]:
        if dialect.name == "sqlite":  # one parse, in C: a large run reads a million of these
            return lambda text: text and datetime.fromisoformat(text + "Z")
        return lambda value: value and as_utc(value)


metadata = sa.MetaData()
Number = sa.BigInteger
_IN_FORCE, _ENDED = sa.text("closed IS NULL"), sa.text("closed IS NOT NULL")
_SIGNED = sa.text("author IS NOT NULL")
# Spelt out, since SQLite uses a partial index only for the same literal.
WAITING, UNUSED = sa.text("substance = 'other-language'"), sa.text("unused")


def _key(name: str, kind: Any = Number) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _scoped(name: str, *parts: sa.schema.SchemaItem, **options: Any) -> sa.Table:
    return sa.Table(name, metadata, _key("scope", sa.Text), *parts, **options)


def _versioned(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    return _scoped(
        name,
        *parts,
        _key("opened"),
        sa.Column("closed", Number),
        sa.Index(f"{name}_opened", "opened", "scope"),
        sa.Index(f"{name}_closed", "closed", "scope", sqlite_where=_ENDED, postgresql_where=_ENDED),
    )


store = sa.Table(
    "store",
    metadata,
    _key("id", sa.Text),
    _required("key", sa.LargeBinary),
    sa.Column("model", sa.Text),
    sa.Column("probe", sa.LargeBinary),
    sa.Column("lineage", sa.Text),
)

# The journal's entries that this ledger has carried out. Some are in no scope.
journal = sa.Table("journal", metadata, _key("name", sa.Text), _required("body", sa.Text))

# Who may use the server. A token names its scopes, so it is in none. Of a secret, only the hash is kept.
tokens = sa.Table(
    "tokens",
    metadata,
    _key("id"),
    _required("hash", sa.Text),
    _required("name", sa.Text),
    _required("role", sa.Text),
    _required("scopes", sa.JSON),
    sa.Column("source", sa.Text),
    _required("created", UtcTime),
    _required("created_by", sa.Text),
    sa.Column("expires", UtcTime),
    sa.Column("revoked", UtcTime),
    sa.Column("revoked_by", sa.Text),
    sa.Column("signed_in", UtcTime),
    sa.Column("identity", sa.Text),  # of someone who signs in at the provider
    sa.Index("tokens_hash", "hash", unique=True),
)

# Sign-in links and browsers' sessions. Each stands for a token.
passes = sa.Table(
    "passes",
    metadata,
    _key("hash", sa.Text),
    _required("kind", sa.Text),
    _required("token_id", Number),
    _required("expires", UtcTime),
)

heads = _scoped("heads", _required("number", Number), _required("hash", sa.Text), sa.Column("time", UtcTime))

# Apart from `heads`, so that admitting never waits for a commit.
counters = _scoped("counters", _required("events", Number), _required("rejects", Number), _required("insights", Number))

sources = _scoped("sources", _key("name", sa.Text), _required("heard", UtcTime))

# How far each reader of a log has come. `moves` counts its changes, so that a swap also sees one that was undone.
cursors = _scoped(
    "cursors",
    _key("name", sa.Text),
    _required("position", Number),
    _required("moves", Number),
    _required("time", UtcTime),
)

# Digests and alerts that were published. What they said is in `texts`, for as long as their topic keeps it.
insights = _scoped(
    "insights",
    _key("id"),
    _required("kind", sa.Text),
    _required("commit", Number),
    _required("time", UtcTime),
    _required("concepts", sa.JSON),
    sa.Column("last_said", UtcTime),
)

producers = _scoped("producers", _key("id", sa.Text), _required("body", sa.JSON))

commits = _scoped(
    "commits",
    _key("number"),
    _required("time", UtcTime),
    _required("actor", sa.Text),
    sa.Column("token", sa.Text),
    _required("cause", sa.Text),
    _required("counts", sa.JSON),
    _required("producer", sa.Text),
    _required("previous_hash", sa.Text),
    _required("hash", sa.Text),
    # Outside the chain, since a person's words may have to be erased.
    sa.Column("about", sa.Text),
    sa.Column("note", sa.Text),
    # How many were outstanding. Rejects have no history of their own, and a digest of the past counts them.
    _required("rejects", Number),
)

# The history up to commit `number` is compacted, and `seal` vouches for what is left of it.
checkpoints = _versioned("checkpoints", _required("number", Number), _required("seal", sa.Text))

bookmarks = _versioned(
    "bookmarks",
    _key("kind", sa.Text),
    _key("position", sa.Integer),
    _required("name", sa.Text),
    _required("body", sa.JSON),
)

blocks = _versioned("blocks", _key("source", sa.Text))

# Weights that were trained in this scope, and which of them are in force. With none, the shipped ones are.
classifiers = _scoped(
    "classifiers", _key("id", sa.Text), _required("report", sa.JSON), _required("weights", sa.LargeBinary)
)
acceptances = _versioned("acceptances", _required("classifier", sa.Text))

policies = _versioned("policies", _required("version", sa.Text), _required("body", sa.JSON), sa.Column("text", sa.Text))

events = _scoped(
    "events",
    _key("id"),
    _required("source", sa.Text),
    _required("sender_id", sa.Text),
    _required("content_hash", sa.Text),
    _required("claimant", sa.Text),
    _required("ordinal", sa.Integer),
    sa.Column("replaces", Number),
    sa.Column("replaced_by", Number),
    sa.Column("author", sa.Text),
    _required("voice", sa.Text),
    _required("tier", sa.Text),
    sa.Column("said", UtcTime),
    sa.Column("announced_for", UtcTime),  # a future date from a trusted source, which is no time said
    _required("received", UtcTime),
    sa.Column("language", sa.Text),
    sa.Column("rating", sa.Double),
    _required("segments", sa.JSON),
    _required("origin", sa.JSON),
    _required("notes", sa.JSON),
    _required("verdict", sa.Text),
    _required("risk", sa.Double),
    _required("findings", sa.JSON),
    _required("producer", sa.Text),
    sa.Column("subject", sa.Text),
    _required("text", sa.Text),
    sa.Column("rating_scale", sa.Double),  # where the rating or its column showed it
    # What any of its spans says.
    sa.Column("correction", sa.Text),
    sa.Column("leaving", sa.Boolean),
    sa.Column("lost_data", sa.Boolean),
    sa.Column("stance", sa.Text),
    sa.Index("events_version", "scope", "source", "sender_id", "content_hash", unique=True),
    sa.Index("events_voice", "voice", "scope"),
    sa.Index("events_said", "said", "scope"),
    sa.Index("events_author", "author", "scope", "id", sqlite_where=_SIGNED, postgresql_where=_SIGNED),
)

# The full-text index: each event's terms, in order. On SQLite this is an FTS5 table, which has no key or types.
event_terms = _scoped("event_terms", _key("event_id"), _required("terms", sa.Text))

# The events that a store held in its first format, when less of a row was read.
early_events = _scoped("early_events", _key("content_hash", sa.Text), _key("event_id"))

# A later judgement of an event, which takes the place of the one in its own row.
verdicts = _versioned(
    "verdicts",
    _key("event_id"),
    _required("verdict", sa.Text),
    _required("risk", sa.Double),
    _required("findings", sa.JSON),
    sa.Column("review", sa.Text),
    sa.Column("campaign", Number),
)

# Long messages that share a band are likely to be copies of each other. Only the latest messages' are kept.
sketches = _scoped("sketches", _key("band"), _key("event_id"), sqlite_with_rowid=False)

# Keyed hashes by which erased input is known if it comes again.
tombstones = _scoped("tombstones", _key("fingerprint", sa.Text))

# Keyed hashes of versions that were retracted or held after a backup, and that its restored store may yet be sent.
awaited = _scoped("awaited", _key("fingerprint", sa.Text), _key("status", sa.Text))

inbox = _scoped("inbox", _key("event_id"), _required("received", UtcTime), _required("spans", sa.Integer))

rejects = _scoped(
    "rejects",
    _key("id"),
    _required("fingerprint", sa.Text),
    _required("source", sa.Text),
    _required("origin", sa.JSON),
    _required("reason", sa.Text),
    _required("received", UtcTime),
    sa.Column("author", sa.Text),
    sa.Column("replayed", UtcTime),
    sa.Index("rejects_fingerprint", "scope", "fingerprint", unique=True),
)

spans = _scoped(
    "spans",
    _key("event_id"),
    _key("position", sa.Integer),
    _required("start", sa.Integer),
    _required("stop", sa.Integer),
    _required("leads", sa.Boolean),
    _required("main", sa.Boolean),
    _required("substance", sa.Text),
    _required("stance", sa.Text),
    _required("kind", sa.Text),
    sa.Column("stem_start", sa.Integer),
    sa.Column("stem_stop", sa.Integer),
    sa.Column("harm", sa.Text),
    sa.Column("gravity", sa.Double),
    sa.Column("leaving", sa.Boolean),
    sa.Column("correction", sa.Text),
    sa.Column("statement", sa.Text),
    sa.Column("reader", sa.Text),  # none for the spans of admission
    sa.Column("replaced", sa.Boolean),  # by those of a later reading
    sa.Index("spans_waiting", "scope", "event_id", sqlite_where=WAITING, postgresql_where=WAITING),
)
IS_CURRENT_SPAN = spans.c.replaced.is_(None)

vectors = _scoped(
    "vectors",
    _key("event_id"),
    _key("position", sa.Integer),
    _key("model", sa.Text),
    _required("vector", sa.LargeBinary),
)

# The know-how that the reader found in a message. It is apart from the spans, which a later reading may replace.
steps = _scoped(
    "steps",
    _key("event_id"),
    _key("position", sa.Integer),
    _key("model", sa.Text),
    _required("advice", sa.Text),
    *(_required(name, sa.Integer) for name in ("start", "stop", "sentence_start", "sentence_stop")),
    _required("vector", sa.LargeBinary),
    _required("about", sa.LargeBinary),
)

# A person's ruling on a step that is a way of working. If they reworded it, their words are in `texts`.
playbook = _versioned(
    "playbook",
    _key("event_id"),
    _key("position", sa.Integer),
    _required("state", sa.Text),
    sa.Column("replaces_event", Number),
    sa.Column("replaces_position", sa.Integer),
)

statuses = _versioned(
    "statuses",
    _key("event_id"),
    _required("status", sa.Text),
    sa.Column("reason", sa.Text),
    sa.Column("detail", sa.Text),
)

# Where a span went: an evidence link when it has a concept, a residual when it has a reason.
placements = _versioned(
    "placements",
    _key("event_id"),
    _key("position", sa.Integer),
    sa.Column("concept_id", Number),
    sa.Column("reason", sa.Text),
    _required("rule", sa.Text),
    sa.Column("score", sa.Double),
    sa.Column("nearest_id", Number),
    sa.Index("placements_concept", "scope", "concept_id", "event_id"),
)

concepts = _versioned(
    "concepts",
    _key("id"),
    _required("revision", sa.Integer),
    _required("state", sa.Text),
    _required("kind", sa.Text),
    _required("support", Number),
    _required("voices", Number),
    _required("in_favour", Number),
    _required("against", Number),
    _required("messages", Number),
    _required("pinned", sa.Boolean),
    _required("boilerplate", sa.Boolean),
    _required("dormant", sa.Boolean),  # stale and archived: it keeps its evidence, so that it can return
    _required("confidence", sa.Double),
    sa.Column("first_seen", UtcTime),
    sa.Column("last_seen", UtcTime),
    sa.Column("merged_into", Number),
    # A concept that a person defined takes every span whose product with its seed is at least its reach.
    sa.Column("seed", sa.LargeBinary),
    sa.Column("reach", sa.Double),
    sa.Index("concepts_current", "scope", "id", unique=True, sqlite_where=_IN_FORCE, postgresql_where=_IN_FORCE),
)


# What is talked about. Its title is in `texts`, and it is pinned if a person gave that.
themes = _versioned("themes", _key("id"), _required("pinned", sa.Boolean), sa.Column("merged_into", Number))
filings = _versioned("filings", _key("concept_id"), _required("theme_id", Number), _required("pinned", sa.Boolean))

# Whether a message is what a concept says, as a person judged. An audit's answers only measure, and teach nothing.
answers = _versioned(
    "answers",
    _key("concept_id"),
    _key("event_id"),
    _required("position", sa.Integer),
    _required("is_right", sa.Boolean),
    _required("teaches", sa.Boolean),
)

# A cache: the sum of a concept's linked vectors. It has no history, so that erasure has one row to mend.
centroids = _scoped(
    "centroids",
    _key("concept_id"),
    _key("model", sa.Text),
    _required("spans", Number),
    _required("total", sa.LargeBinary),
)

# The maintenance run that is being planned. Centroids have no history, so it keeps those that it starts from.
plans = _scoped(
    "plans",
    _required("base", Number),
    _required("taken", Number),
    _required("concepts", sa.JSON),
    _required("totals", sa.LargeBinary),
    sa.Column("proposals", sa.Text),
)

# Changes to concepts and beliefs, whether maintenance proposed them or a person made them. Each decision is a new row.
proposals = _versioned(
    "proposals",
    _key("id"),
    _required("action", sa.Text),
    _required("state", sa.Text),
    sa.Column("concept_id", Number),
    sa.Column("target_id", Number),
    sa.Column("belief_id", Number),
    sa.Column("successor_id", Number),
    sa.Column("theme_id", Number),
    sa.Column("target_theme_id", Number),
    sa.Column("amendment", sa.JSON),  # its phrase, if it has one, is the label
    _required("moves", sa.JSON),
    _required("spans", Number),
    _required("rationale", sa.Text),
    sa.Column("label", sa.Text),
    _required("author", sa.Text),
    sa.Column("decided_by", sa.Text),
    sa.Column("note", sa.Text),
    sa.Index("proposals_state", "scope", "state", "id"),
)

# Its subject and statement are in `texts`. `event_id` is the message that its words were taken from.
beliefs = _versioned(
    "beliefs",
    _key("id"),
    _required("authority", sa.Text),
    sa.Column("event_id", Number),
    sa.Column("concept_id", Number),
    sa.Column("promoted_by", sa.Text),
    _required("needs", sa.Integer),
    _required("dated", sa.Boolean),
    _required("valid_from", UtcTime),
    sa.Column("valid_until", UtcTime),
    sa.Column("superseded_by", Number),
    sa.Column("outranked_by", Number),
    sa.Column("lapse", sa.Text),
)

# The evidence that a belief was made on. With no span's position, it is the whole message.
bases = _versioned(
    "bases",
    _key("belief_id"),
    _key("event_id"),
    sa.Column("position", sa.Integer),
    sa.Index("bases_event", "event_id", "scope"),
)

# A row for each piece of evidence. An end is a ref; in a link that a message states, the source is its words from
# `start` to `stop`, and the target is whatever concept its span is in.
relations = _versioned(
    "relations",
    _key("id"),
    _required("type", sa.Text),
    _required("basis", sa.Text),
    sa.Column("source", sa.Text),
    sa.Column("target", sa.Text),
    _key("event_id"),
    sa.Column("position", sa.Integer),
    sa.Column("start", sa.Integer),
    sa.Column("stop", sa.Integer),
    sa.Column("detail", sa.Text),
    sa.Column("author", sa.Text),
    sa.Index("relations_event", "event_id", "scope"),
)

# Rises in the share of messages that say a thing. The times are those of messages, and the title is in `texts`.
incidents = _versioned(
    "incidents",
    _key("id"),
    _required("course", sa.Text),
    _required("onset", UtcTime),
    sa.Column("ended", UtcTime),
    _required("found", UtcTime),
    sa.Column("alerted", UtcTime),
    _required("anchors", sa.JSON),
    _required("one_version", sa.Boolean),
    _required("was", sa.Double),
    _required("evidence", sa.Double),
    _required("titled_from", Number),
)
incident_events = _versioned(
    "incident_events", _key("incident_id"), _key("event_id"), sa.Index("incident_events_event", "event_id", "scope")
)

# What a team is doing about a concept or an incident. `kind` is the letter of its ref. Notes are those of the commits.
assignments = _versioned(
    "assignments",
    _key("kind", sa.Text),
    _key("item_id"),
    _required("status", sa.Text),
    sa.Column("owner", sa.Text),
    sa.Column("ticket", sa.Text),
    sa.Column("until", UtcTime),
    _required("messages", Number),
    _required("share", sa.Double),
    sa.Column("fixed_at", UtcTime),
    sa.Column("fixed_in", sa.Text),
    sa.Column("regressed", UtcTime),
)

# What was asked of an LLM, under a hash of the model, the prompt and the content, with its reply once that has come.
replies = _scoped(
    "replies",
    _key("key", sa.Text),
    _required("producer", sa.Text),
    _required("about", sa.JSON),
    _required("time", UtcTime),
    sa.Column("reply", sa.Text),
    _required("unused", sa.Boolean),
    sa.Index("replies_unused", "scope", "producer", sqlite_where=UNUSED, postgresql_where=UNUSED),
)
reply_events = _scoped(
    "reply_events", _key("key", sa.Text), _key("event_id"), sa.Index("reply_events_event", "event_id", "scope")
)

# How far an LLM and its prompt have come with each message that they were asked to read.
readings = _scoped(
    "readings",
    _key("event_id"),
    _required("reader", sa.Text),
    _required("state", sa.Text),
    _required("time", UtcTime),
)

# The messages that an LLM was shown when it wrote a title, which is in `texts`. Those not `own` are its siblings'.
title_bases = _versioned(
    "title_bases",
    _key("role", sa.Text),
    _key("owner_id"),
    _key("event_id"),
    _required("own", sa.Boolean),
    sa.Index("title_bases_event", "event_id", "scope"),
)

# How much an LLM thought a one-off message worth a look, from 0 to 1, and for which of its spans.
appraisals = _versioned(
    "appraisals", _key("event_id"), _required("position", sa.Integer), _required("worth", sa.Double)
)

# The map of the product's code. A `position` only tells apart the rows that one commit opened.
code_repositories = _versioned(
    "code_repositories",
    _key("name", sa.Text),
    _required("revision", sa.Text),
    _required("committed", UtcTime),
    _required("size", sa.JSON),
)


def _of_code(table: str, /, **columns: Any) -> sa.Table:
    return _versioned(table, _key("repository", sa.Text), _key("position"), *map(_required, columns, columns.values()))


code_symbols = _of_code(
    "code_symbols",
    path=sa.Text,
    name=sa.Text,
    kind=sa.Text,
    line=sa.Integer,
    last_line=sa.Integer,
    owners=sa.Text,
    is_test=sa.Boolean,
)
code_edges = _of_code("code_edges", source=sa.Text, type=sa.Text, target=sa.Text)
code_changes = _of_code("code_changes", revision=sa.Text, time=UtcTime, subject=sa.Text, symbols=sa.Text)

# All text taken from customers' words, with the event that it was taken from.
# What a person named or imported has no event. `owner_id` is a concept, theme, belief or the like.
texts = _versioned(
    "texts",
    _key("role", sa.Text),
    _key("owner_id"),
    _key("position", sa.Integer),
    sa.Column("event_id", Number),
    sa.Column("weight", sa.Double),
    _required("text", sa.Text),
    sa.Index(
        "texts_current", "scope", "role", "owner_id", "position", sqlite_where=_IN_FORCE, postgresql_where=_IN_FORCE
    ),
)
FOLDED_TEXT, IS_A_LABEL = sa.func.lower(texts.c.text), texts.c.role == sa.literal_column("'label'")
_A_CURRENT_LABEL = sa.text("role = 'label' AND closed IS NULL")
sa.Index("texts_label", FOLDED_TEXT, texts.c.scope, sqlite_where=_A_CURRENT_LABEL, postgresql_where=_A_CURRENT_LABEL)
