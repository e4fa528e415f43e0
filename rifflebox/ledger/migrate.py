"""Bring a store's tables to this version's format."""

from pathlib import Path

import sqlalchemy as sa

from rifflebox.schemas.errors import StoreError

# Oldest first. Listed here so that opening a current store does not load Alembic.
FORMATS = ("0001", "0002")
APPLICATION = f"rifflebox {FORMATS[-1]}"
"""Our connections' name in PostgreSQL, by which a newer version sees that an older one is at work."""

_FORMAT = "SELECT version_num FROM alembic_version"
_OF_OTHER_VERSIONS = sa.text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND application_name ~ '^rifflebox( [0-9]+)?$' AND application_name <> :own"
).bindparams(own=APPLICATION)
_PATIENCE_SECONDS = 20


def stored_format(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return readable_format(connection)


def readable_format(connection: sa.Connection) -> str | None:
    """Each transaction starts with this, so a process stops using a store as soon as a newer one has migrated it."""
    found: str | None = connection.exec_driver_sql(_FORMAT).scalar()
    if found not in (None, *FORMATS):
        raise StoreError(
            f"The store has format {found}, from a newer Rifflebox; this one reads up to {FORMATS[-1]}. "
            "Upgrade Rifflebox."
        )
    return found


def refuse_while_in_use(connection: sa.Connection, found: str) -> None:
    """On PostgreSQL. Merely opening a store must not stop the workers of an older version."""
    if connection.scalar(_OF_OTHER_VERSIONS):
        raise StoreError(
            f"The store has format {found}, and this Rifflebox needs {FORMATS[-1]}, but an older one is using it. "
            "Back it up, stop the older workers and servers, and run `rifflebox store migrate`."
        )


def hold_off_others(connection: sa.Connection) -> None:
    """On PostgreSQL. Waits for the transactions that have begun, and has later ones wait to read the new format."""
    connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_PATIENCE_SECONDS}s'")
    connection.exec_driver_sql("LOCK TABLE alembic_version")


def upgrade(connection: sa.Connection) -> None:
    """Runs inside the caller's transaction, so a crash leaves the old format whole."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
