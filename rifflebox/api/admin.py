"""The policy, the model and the server's tokens."""

from collections.abc import Iterable
from contextlib import closing
from typing import Annotated

from rifflebox.api.actions import By, Note, Param, action
from rifflebox.api.arguments import (
    PERSON,
    PathLike,
    Time,
    as_list,
    checked_name,
    checked_note,
    checked_person,
    load_policy,
)
from rifflebox.api.scope import Scope
from rifflebox.api.tokens import Tokens, checked_url
from rifflebox.consolidation.amendments.upkeep import lacking
from rifflebox.consolidation.index.factory import open_index
from rifflebox.consolidation.review.retention import newly_overdue
from rifflebox.consolidation.schedule import Pace
from rifflebox.insights.routing import unknown_themes, unused_names
from rifflebox.ledger import commits
from rifflebox.ledger.queries import reads, touched
from rifflebox.schemas.access import EVERY_SCOPE, NewToken, Right, Role, SignInLink, Token
from rifflebox.schemas.base import proposal_ref
from rifflebox.schemas.errors import ForbiddenError, Overdue
from rifflebox.schemas.policy import Policy
from rifflebox.schemas.records import Commit
from rifflebox.streams.pipeline import Pipeline
from rifflebox.streams.progress import Progress
from rifflebox.streams.reembed import reembed
from rifflebox.streams.run import Run

TokenId = Annotated[str, Param("Its id (t2), or its name.")]
Url = Annotated[str | None, Param("Where browsers reach the server.", "URL", envvar="RIFFLEBOX_URL", in_requests=False)]
# These name variables on the server, and other scopes.
_BEYOND_A_SCOPE = ("topics", "webhooks")


def _in_force(commit: Commit | None, _: object) -> str:
    return f"The policy is in force, as {commit.id}: {commit.about}." if commit else "That policy is already in force."


class Administration(Scope):
    def policy(self, *, known_at: Time = None) -> Policy:
        """The policy that is stored, or else the defaults."""
        if not known_at and not self._open_if_present():
            return Policy()
        with self._read(known_at) as tx:
            return commits.stored_policy(tx) or Policy()

    def would_expire(self, policy: Policy | PathLike) -> Overdue:
        """What a policy's retention limits would erase now, that the stored ones keep."""
        given = load_policy(policy)
        if not self._open_if_present():
            return Overdue()
        with self._read() as tx:
            return newly_overdue(tx, given, self._clock())

    @action("policy set", "policy/set", Right.ADMINISTER, touched.POLICY, done=_in_force)
    def set_policy(
        self,
        policy: Annotated[
            Policy | PathLike,
            Param("A whole policy, as TOML: a key that it leaves out takes its default.", "FILE", field="toml"),
        ],
        *,
        erase: Annotated[
            int,
            Param(
                "How many messages and rejects its retention limits may erase. It is refused if they would erase more.",
                in_commands=False,
            ),
        ] = 0,
        by: By = PERSON,
        note: Note = None,
    ) -> Commit | None:
        """Put a policy in force, as a commit that names the keys it changes. Erasure by its retention limits needs
        your consent.

        Returns None if it is in force already. `erase=True` agrees to any number.
        """
        by, note, given = checked_person(by), checked_note(note), load_policy(policy)
        if self._holder:
            self._require_within_reach(self._holder, given)
        agreed = erase is True or (erase > 0 and len(self.would_expire(given)) <= erase)
        with (ledger := self._open(create=True)).read(self._scope) as tx:
            before, dropped = reads.log(tx, 1), [proposal_ref(each.id) for each in lacking(tx, given)]
        new_routes = [each for each in given.webhooks.items() if each not in self.policy().webhooks.items()]
        Pipeline.start(ledger, self._scope, given, self._clock, self._qdrant, by, note, erase=agreed, exactly=True)
        if dropped:
            self._say(f"That takes back what an admin accepted in {', '.join(dropped)}.")
        for each in new_routes:
            for doubt in (*unknown_themes(ledger, *each), *unused_names(ledger, *each)):
                self._say(doubt)
        self._policy = None
        with self._read() as tx:
            return next((each for each in reads.log(tx, 1) if each.cause == "policy" and each not in before), None)

    @action(
        "reembed",
        None,
        Right.ADMINISTER,
        done="The store now uses {model}. Restart any worker, and name no other `model` in a policy.",
    )
    def reembed(
        self,
        model: Annotated[
            str, Param("A model's name in fastembed or on the hub, or a folder.", "NAME|FOLDER", ("--model",))
        ],
        *,
        progress: Progress | None = None,
    ) -> None:
        """Move the whole store to another model, keeping its ids and history. If it is interrupted, do it again."""
        self._policy = None  # it may name either model
        ledger = self._open()
        name = load_policy(Policy(model=checked_name("model", model))).model or model
        for scope in reembed(ledger, name, self._clock, progress or Progress()):
            pipeline = Pipeline.start(ledger, scope, None, self._clock, self._qdrant)
            with ledger.lock(scope), closing(Run(pipeline, progress or Progress())) as run:
                run.drain(Pace.FLUSH)
        if self._qdrant and ledger.model():
            with open_index(ledger, self._qdrant):  # which deletes the old model's collection
                pass

    def tokens(self) -> list[Token]:
        """The store's tokens, the latest first, ended ones too."""
        return self._tokens().every()

    @action("tokens create", "tokens/create", Right.ADMINISTER)
    def create_token(
        self,
        name: Annotated[str, Param("A person or a program. The log calls its holder this.")],
        *,
        role: Annotated[Role | str, Param("What it may do.")],
        scopes: Annotated[
            Iterable[str] | None,
            Param("What it reaches; `*` is all. By default, the scope that you work in.", "NAME", ("--scope",)),
        ] = None,
        source: Annotated[str | None, Param("Where an ingest token's messages go.", "NAME")] = None,
        expires: Annotated[
            str | None, Param("A time, or a length such as 90d. By default, never.", "LENGTH|TIME")
        ] = None,
        url: Url = None,
        by: By = PERSON,
    ) -> NewToken:
        """Make a token within your own scopes. Its secret is shown once, and only its hash is kept."""
        named = [self._scope] if scopes is None else as_list(scopes)
        new = self._tokens(url, create=True).create(name, role, named, source=source, expires=expires, by=by)
        self._say(f"That is the secret of {new.token.id}, and it is not shown again.")
        if new.link:
            self._say(f"To sign a browser in, once and within a day: {new.link}")
        return new

    @action("tokens revoke", "tokens/revoke", Right.ADMINISTER)
    def revoke_token(self, token: TokenId, *, by: By = PERSON) -> Token:
        """End a token at once, with its links and sessions."""
        return self._tokens().revoke(token, by=by)

    @action("tokens link", "tokens/link", Right.ADMINISTER)
    def sign_in_link(self, token: TokenId, *, url: Url = None) -> SignInLink:
        """Make a link that signs one browser in as a token's holder, once and within a day."""
        return SignInLink(link=self._tokens(url).link(token))

    def _tokens(self, url: str | None = None, *, create: bool = False) -> Tokens:
        url = checked_url(url) if url else self._url
        return Tokens(self._open(create=create), url, self._clock, self._holder)

    def _require_within_reach(self, token: Token, new: Policy) -> None:
        old = self.policy()
        if new.model != old.model:
            raise ForbiddenError("The model is the whole store's, and is changed only on the server's machine.")
        if new.llm not in (old.llm, None):
            raise ForbiddenError(
                "`[llm]` sends messages and a secret to an address, so it is set only on the server's machine."
            )
        if not token.reaches(EVERY_SCOPE) and any(getattr(new, key) != getattr(old, key) for key in _BEYOND_A_SCOPE):
            raise ForbiddenError(
                "Topics and webhooks reach beyond a scope, so only an admin of every scope changes them."
            )
