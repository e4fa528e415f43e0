"""Tokens for the server, and signing browsers in with them."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, count

from rifflebox.api.arguments import PERSON, checked_choice, checked_name, checked_person, checked_time
from rifflebox.clock import Clock, now
from rifflebox.ledger import journal, tokens
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.proposals import OWN_STEPS, RETENTION
from rifflebox.ledger.queries.selection import length_of
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.access import EVERY_SCOPE, NewToken, Right, Role, Token
from rifflebox.schemas.base import ref_number
from rifflebox.schemas.errors import ForbiddenError, InputError, NotFoundError
from rifflebox.schemas.limits import NAME_CHARACTERS
from rifflebox.schemas.oidc import Person
from rifflebox.schemas.policy_values import is_web_address
from rifflebox.text.clean import readable

SESSION, _LINK = timedelta(days=7), timedelta(days=1)
_FIRST_START, _PROVIDER = "first start", "single sign-on"
_ROOM_FOR_MARKS = 24


@dataclass(frozen=True)
class Tokens:
    """With a `holder`, only the tokens within that one's scopes exist. Links start with `url`."""

    ledger: Ledger
    url: str
    clock: Clock = now
    holder: Token | None = None

    def create(
        self,
        name: str,
        role: Role | str,
        scopes: Iterable[str],
        *,
        source: str | None = None,
        expires: str | None = None,
        by: str = PERSON,
    ) -> NewToken:
        """`expires` is a time, or a length such as 90d."""
        role, named = checked_choice("role", Role, role), sorted({checked_name("scope", each) for each in scopes})
        if not named:
            raise InputError(f"Name the token's scopes, or {EVERY_SCOPE} for all.", field="scopes")
        if self.holder and not self.holder.reaches(*named):
            raise ForbiddenError(f"You can give only your own scopes: {', '.join(self.holder.scopes)}.")
        if (role == Role.INGEST) != (source is not None):
            raise InputError("An ingest token needs a source, and no other token takes one.", field="source")
        if re.fullmatch(r"t[0-9]+", _folded(name)):  # revoking it by name would end another token
            raise InputError(f"`{name}` reads as a token's id. Choose another name.", field="name")
        fields = {"name": checked_person(name), "role": role, "scopes": named, "expires": self._expiry(expires)}
        fields |= {"source": source if source is None else checked_name("source", source), "created": self.clock()}
        secret = _secret("rfb")
        with self.ledger.write("") as tx:
            tokens.lock(tx)
            namesakes = [each for each in tokens.every(tx) if _folded(each.name) == _folded(name)]
            if any(each.identity for each in namesakes):
                raise InputError(f"`{name}` is a person who signs in at the provider. Give the token another name.")
            if live := next(filter(self._live, namesakes), None):
                raise InputError(
                    f"A live token is called `{live.name}`. Choose another name, or revoke it.", field="name"
                )
            token = tokens.add(tx, _hash(secret), created_by=checked_person(by), **fields)
            return NewToken(token=token, secret=secret, link=self._link(tx, token) if token.may(Right.READ) else None)

    def every(self) -> list[Token]:
        """The latest first, ended ones too."""
        with self.ledger.read_across() as tx:
            return [each for each in tokens.every(tx) if not self.holder or self.holder.reaches(*each.scopes)]

    def revoke(self, id: str, *, by: str = PERSON) -> Token:
        """Its links and sessions end with it."""
        if not (token := self._named(id)).revoked:
            with self.ledger.write("") as tx:
                token = tokens.revoke(tx, ref_number(token.id), self.clock(), checked_person(by))
        journal.publish(self.ledger)
        return token

    def link(self, id: str) -> str:
        if (token := self._named(id)).identity:
            raise InputError(f"{token.id} is a person who signs in at the provider, so there is no link.")
        if (state := token.state(self.clock())) != "live":
            raise InputError(f"{token.id} is {state}. Make a new token.")
        if not token.may(Right.READ):
            raise InputError(f"{token.id} only sends events, so it cannot sign in.")
        with self.ledger.write("") as tx:
            return self._link(tx, token)

    def first_link(self) -> str | None:
        """For a store that never had an admin, and again until that link has been used."""
        if not (admins := [each for each in self.every() if each.role == Role.ADMIN]):
            taken = {_folded(each.name) for each in self.every()}
            name = next(it for it in (f"{PERSON} {n}" if n > 1 else PERSON for n in count(1)) if it not in taken)
            return self.create(name, Role.ADMIN, [EVERY_SCOPE], by=_FIRST_START).link
        first = self._live(admins[-1])
        return self.link(first.id) if first and first.created_by == _FIRST_START and not first.signed_in else None

    def of_secret(self, secret: str) -> Token | None:
        with self.ledger.read_across() as tx:
            return self._live(tokens.with_hash(tx, _hash(secret)))

    def of_session(self, kind: tokens.SessionKind, secret: str) -> Token | None:
        with self.ledger.read_across() as tx:
            return self._live(tokens.behind_session(tx, kind, _hash(secret), self.clock()))

    def sign_in(self, secret: str) -> str | None:
        """A session for a link's code, which this uses up, or for a token's own secret."""
        own = self.of_secret(secret)
        if not (token := own or self.of_session("link", secret)):
            return None
        if not token.may(Right.READ):
            raise ForbiddenError("That token only sends events, so it cannot sign in.")
        session, time = _secret("session"), self.clock()
        with self.ledger.write("") as tx:
            if not (own or tokens.remove_session(tx, _hash(secret))):
                return None
            tokens.update(tx, ref_number(token.id), signed_in=time)
            tokens.add_session(tx, "session", _hash(session), ref_number(token.id), time + SESSION, time)
        return session

    def sign_in_person(self, person: Person, role: Role, scopes: list[str], lasting: timedelta) -> str:
        """A session for someone whom the provider vouches for. The role and scopes also replace those of their others.

        They have one token for good, whose secret nobody knows, and which is live only while they have a session.
        """
        session, time = _secret("session"), self.clock()
        fields = {"role": role, "scopes": scopes, "expires": time + lasting, "signed_in": time}
        with self.ledger.write("") as tx:
            tokens.lock(tx)
            if not (token := tokens.with_identity(tx, person.identity)):
                made = {"name": _free_name(person, tokens.every(tx)), "created": time, "created_by": _PROVIDER}
                token = tokens.add(tx, _hash(_secret("rfb")), identity=person.identity, **made, **fields)
            number = ref_number(token.id)
            if not self._live(token):
                tokens.remove_sessions(tx, number)
            tokens.update(tx, number, revoked=None, revoked_by=None, **fields)
            tokens.add_session(tx, "session", _hash(session), number, time + lasting, time)
        return session

    def turn_away(self, person: Person) -> None:
        """End the sessions of someone who has turned out to be in no group."""
        with self.ledger.write("") as tx:
            if token := self._live(tokens.with_identity(tx, person.identity)):
                tokens.update(tx, ref_number(token.id), expires=self.clock())

    def sign_out(self, session: str) -> None:
        with self.ledger.write("") as tx:
            tokens.remove_session(tx, _hash(session))

    def _link(self, tx: Transaction, token: Token) -> str:
        code, time = _secret("link"), self.clock()
        tokens.add_session(tx, "link", _hash(code), ref_number(token.id), time + _LINK, time)
        return f"{self.url}/sign-in?code={code}"

    def _named(self, id: str) -> Token:
        """By its id, or by a name that one live token has."""
        known = self.every()
        found = [each for each in known if each.id == id] or [t for t in known if t.name == id and self._live(t)]
        if len(found) > 1:
            raise InputError(f"Several tokens have that name. Give one of: {', '.join(each.id for each in found)}.")
        if not found:
            raise NotFoundError(f"There is no token {id[:40]!r}. See `rifflebox tokens list`.")
        return found[0]

    def _live(self, token: Token | None) -> Token | None:
        return token if token and token.state(self.clock()) == "live" else None

    def _expiry(self, given: str | None) -> datetime | None:
        if given and (length := length_of(given)):
            return self.clock() + length
        if (time := checked_time("expires", given)) and time <= self.clock():
            raise InputError("That token would have expired already. Give a later time, or a length such as 90d.")
        return time


def _free_name(person: Person, known: list[Token]) -> str:
    """One that the log has never used, since a name also carries rights, as in `beliefs.promoters`."""
    taken = {name.casefold() for name in (PERSON, RETENTION, *OWN_STEPS, *(each.name for each in known))}
    name = person.name[: NAME_CHARACTERS - _ROOM_FOR_MARKS] + " (unverified)" * (not person.is_vouched_for)
    names = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(each for each in names if each.casefold() not in taken)


def checked_url(url: str) -> str:
    if not is_web_address(url) or url.removesuffix("/").count("/") != 2 or "?" in url:
        raise InputError("Give the server's URL with no path, such as https://feedback.example.com.")
    return url.removesuffix("/")


def _folded(name: str) -> str:
    """Names that a reader of the log would take for one."""
    return readable(name).casefold()


def _secret(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(32)}"


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
