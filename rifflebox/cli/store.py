"""Commands that look after an installation."""

from typing import Annotated

import typer

from rifflebox.cli.commands import command
from rifflebox.cli.options import SCOPE, STORE, Group, Kafka, PolicyFile, Qdrant, Scope, Store
from rifflebox.cli.output import Yes, require_consent
from rifflebox.sinks.render.terminal import visible
from rifflebox.text.prose import counted


@command("doctor")
def doctor(
    kafka: Kafka,
    group: Group = None,
    qdrant: Qdrant = None,
    store: Store = STORE,
    scope: Scope = SCOPE,
    policy: PolicyFile = None,
) -> None:
    """Check the database, policy, model, index and broker, and say what is wrong."""
    from rifflebox.api.doctor import Doctor

    failed = False
    for check in Doctor(store, scope, policy, qdrant, kafka, group).checks():
        outcome = check.outcome.upper() if check.outcome == "failed" else check.outcome
        print(f"{outcome:8}{check.name:10}{visible(' '.join(check.finding.split()))}", flush=True)
        failed |= check.outcome == "failed"
    raise typer.Exit(1 if failed else 0)


@command("store copy")
def copy(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A folder, or a PostgreSQL URL.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="A new folder, or the URL of an empty database.")],
    unchecked: Annotated[bool, typer.Option("--no-verify", help="Keep the copy even if it does not verify.")] = False,
) -> None:
    """Copy a store with all its scopes, its tokens and its key: to move it, back it up or restore it."""
    from rifflebox.api import stores

    name, events, decisions = stores.copy(source, target, check=not unchecked)
    what = f"{counted(sum(events.values()), 'event')} in {counted(len(events), 'scope')}"
    print(visible(f"Copied {what} to {name}" + ("." if unchecked else ", and verified the copy.")))
    if decisions:
        print(f"It has caught up with {counted(decisions, 'decision')} made since the backup.")


@command("store migrate")
def migrate(store: Store = STORE) -> None:
    """Make the store, or bring it to this version's format, even while an older version is using it."""
    from rifflebox.api import stores

    name, was, present = stores.migrate(store)
    if was is None:
        print(visible(f"Made the store {name}, in format {present}."))
    elif was == present:
        print(visible(f"{name} already has format {present}. Workers can be replaced one at a time."))
    else:
        print(visible(f"Migrated {name} from format {was} to {present}. Older versions can no longer use it."))


@command("store detach")
def detach(yes: Yes = False, store: Store = STORE) -> None:
    """Make a copy a separate store, or use a restored one whose journal is lost."""
    from rifflebox.api import stores

    print("It will no longer share erasures, rollbacks, blocks or revoked tokens with its original or its backups.")
    if not yes:
        require_consent("Detach it?")
    print(visible(f"{stores.detach(store)} now has a journal of its own. Back it up anew."))
