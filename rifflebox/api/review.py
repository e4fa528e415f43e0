"""Reviewing what is held, and undoing what got through."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated

from rifflebox.api.actions import By, DryRun, Expect, Note, Param, action
from rifflebox.api.arguments import PERSON, Time, as_list, checked_name, checked_person, checked_ref, checked_time
from rifflebox.api.scope import Scope
from rifflebox.consolidation.batch.consolidator import Consolidator
from rifflebox.consolidation.index.factory import open_index
from rifflebox.consolidation.review.responder import Responder, settled
from rifflebox.consolidation.schedule import Pace
from rifflebox.detectors.provenance import Keyring
from rifflebox.ledger import inbox, sources
from rifflebox.ledger.queries import reads
from rifflebox.ledger.rows import Judgement, Version
from rifflebox.ledger.versions import Criteria, matching
from rifflebox.schemas.access import Right
from rifflebox.schemas.base import event_ref, ref_number
from rifflebox.schemas.errors import InputError, NotFoundError, StaleError
from rifflebox.schemas.records import Event
from rifflebox.schemas.responses import Impact, Source
from rifflebox.schemas.vocabulary import Status, Verdict
from rifflebox.streams.admit.scan import changed_verdicts, is_for_screening
from rifflebox.streams.progress import Progress
from rifflebox.text.clean import readable, storable

_CAMPAIGN = re.compile("g[1-9][0-9]{0,17}")
_COMMITS = re.compile(r"(k\d+)(?:(\.\.)(k\d+)?)?")
_NAMED_IN_THE_LOG = 20

Ids = Annotated[Iterable[str], Param("Messages (e12) or campaigns (g34).", "ID")]
OfSource = Annotated[str | None, Param("In place of ids, all that wait from this source.", "NAME")]
OfRule = Annotated[str | None, Param("In place of ids, all that wait with a finding of this rule.", "NAME")]
Author = Annotated[str | None, Param("One author, as the source wrote the name, or by pseudonym.", "NAME")]
SourceName = Annotated[str, Param("A source's name.")]


class Reviews(Scope):
    """Each change is one commit, logged with `by` and `note`. With `dry_run` it is worked out and not kept."""

    def quarantined(
        self,
        *,
        decided: bool = False,
        source: str | None = None,
        rule: str | None = None,
        valid_at: Time = None,
        known_at: Time = None,
    ) -> list[Event]:
        """The review queue, latest first. With `decided`, also those that a person has confirmed."""
        with self._read(known_at, valid_at) as tx:
            return [
                event
                for event in reads.quarantined_events(tx, decided=decided)
                if source in (None, event.source) and rule in (None, *(each.rule for each in event.findings))
            ]

    def campaign(self, id: str) -> list[Event]:
        """The messages that were held together under this id (g12), released or not. Empty for any other id."""
        with self._read() as tx:
            return list(reads.campaign_events(tx, ref_number(id))) if _CAMPAIGN.fullmatch(id) else []

    def held_together(self, campaign: str) -> list[Event]:
        """Those of a campaign's messages that a decision on it covers, from whichever source, latest first."""
        numbers = self._decided_together(campaign)
        with self._read() as tx:
            return list(reads.events_among(tx, numbers))[::-1]

    @action("quarantine release", "quarantine/release", Right.GUARD, "ids")
    def release(
        self,
        ids: Ids = (),
        *,
        source: OfSource = None,
        rule: OfRule = None,
        suspect: Annotated[bool, Param("Count them, but never quote them.")] = False,
        by: By = PERSON,
        note: Note = None,
    ) -> Impact:
        """Let held or suspect messages count, and consolidate them."""
        return self._review(self._held(ids, source, rule), Verdict.SUSPECT if suspect else Verdict.PASS, by, note)

    @action("quarantine confirm", "quarantine/confirm", Right.GUARD, "ids")
    def confirm(
        self, ids: Ids = (), *, source: OfSource = None, rule: OfRule = None, by: By = PERSON, note: Note = None
    ) -> Impact:
        """Keep messages in quarantine, or put in one that got through and take its influence back."""
        return self._review(self._held(ids, source, rule), Verdict.QUARANTINE, by, note)

    @action("rescan", "rescan", Right.GUARD)
    def rescan(
        self, *, dry_run: DryRun = False, progress: Progress | None = None, by: By = PERSON, note: Note = None
    ) -> Impact:
        """Screen the stored messages again, with today's rules, classifier and policy. A person's decision stands."""
        progress = progress or Progress()
        self._producer()
        if self._policy and not dry_run:
            self._pipeline(checked_person(by))
        with self._read() as tx:
            progress.started("Screening", inbox.taken(tx) + inbox.backlog(tx).events)
        found = changed_verdicts(self._open(), self._scope, self._screen(), progress)

        def judge(event: Version) -> Judgement:
            return found[event.id] if is_for_screening(event) else event.judgement

        return self._settle(self._responder(by, note, dry_run).judge(list(found), judge, "rescan", "stored messages"))

    @action("rollback", "rollback", Right.GUARD, asks="Roll them back?")
    def rollback(
        self,
        *,
        source: Annotated[str | None, Param("What came from this source.", "NAME")] = None,
        author: Author = None,
        commits: Annotated[str | None, Param("What these commits took in: k10..k20, k10.. or k10.", "RANGE")] = None,
        since: Annotated[Time, Param("Only what was received since then.", "TIME")] = None,
        said_since: Annotated[Time, Param("Only what is dated since then.", "TIME")] = None,
        dry_run: DryRun = False,
        expect: Expect = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Impact:
        """Retract the messages that meet every condition, and repair what rested on them. It can be undone."""
        if source is None and author is None and commits is None:
            raise InputError("Say what to roll back: a source, an author or a range of commits.")
        self._producer()
        if source is not None and source not in (known := [each.name for each in self.sources()]):
            raise NotFoundError(f"The scope `{self._scope}` has no source {source!r}. It has: {', '.join(known)}.")
        if author is not None and not self._has_written(author, [self._scope]):
            self._say(self._no_such_author(author, [self._scope]))
        criteria = Criteria(
            source,
            self._pseudonyms(author) if author is not None else (),
            checked_time("since", since),
            checked_time("said_since", said_since),
            None if commits is None else _commit_range(commits),
        )
        conditions = {
            "source": source,
            "author": criteria.authors and criteria.authors[0],
            "commits": commits,
            "received since": criteria.received_since and f"{criteria.received_since:%Y-%m-%dT%H:%M:%SZ}",
            "said since": criteria.said_since and f"{criteria.said_since:%Y-%m-%dT%H:%M:%SZ}",
        }
        about = ", ".join(f"{name} {value}" for name, value in conditions.items() if value)
        impact = as_previewed(lambda dry: self._responder(by, note, dry).rollback(criteria, about), dry_run, expect)
        if impact.commit:
            self._say(f"To take it back: rifflebox undo {impact.commit}")
        elif since and not impact.events:
            self._say("--since goes by when messages were received. For their own dates, use --said-since.")
        return self._settle(impact)

    @action(None, "rollback/undo", Right.GUARD)
    def undo_rollback(
        self,
        commit: Annotated[str, Param("The rollback's commit, such as k34.")],
        *,
        dry_run: DryRun = False,
        by: By = PERSON,
        note: Note = None,
    ) -> Impact:
        """Put back what a rollback retracted. What has been erased or edited since stays as it is."""
        return self._settle(self._responder(by, note, dry_run).undo_rollback(checked_ref("k", commit)))

    def sources(self, *, valid_at: Time = None, known_at: Time = None) -> list[Source]:
        """The sources, with what each has sent."""
        with self._read(known_at, valid_at) as tx:
            return sources.all_sources(tx, self._policy_for(tx))

    @action(
        "sources block",
        "sources/block",
        Right.GUARD,
        done="“{source}” is blocked: its new messages are stored and held in quarantine.",
    )
    def block(self, source: SourceName, *, by: By = PERSON, note: Note = None) -> None:
        """Hold all that a source sends from now on, and what is pending. What already counts needs a rollback."""
        self._responder(by, note).set_blocked(checked_name("source", source), "block")
        if not any(each.name == source and each.heard for each in self.sources()):
            self._say("It has never sent anything. Check the name with `rifflebox sources list`.")

    @action(
        "sources unblock",
        "sources/unblock",
        Right.GUARD,
        done="“{source}” is open. What was held meanwhile stays in quarantine.",
    )
    def unblock(self, source: SourceName, *, by: By = PERSON, note: Note = None) -> None:
        """Let a source's new messages count again."""
        if source not in (each.name for each in self.sources() if each.blocked):
            raise InputError(f"The source {source!r} is not blocked. See `rifflebox sources list`.")
        self._responder(by, note).set_blocked(source, "unblock")
        self._say("See `rifflebox quarantine list --rule blocked-source`.")

    def _has_written(self, author: str, scopes: Iterable[str]) -> bool:
        self._pseudonyms(author)
        ledger, name = self._open(), storable(author).strip()
        with ledger.read_across() as tx:
            return any(
                matching(replace(tx, scope=each), Criteria(authors=Keyring(ledger.key, each).pseudonyms(name)))
                for each in scopes
            )

    def _namesakes(self, author: str, scopes: Sequence[str]) -> str:
        """Only keyed hashes of names are kept, so only likely spellings can be tried. One may be someone else's."""
        plain, keyring = readable(author), Keyring(self._open().key, self._scope)
        likely = (plain, plain.title(), plain.capitalize(), plain.lower(), plain.upper())
        others = {keyring.pseudonym(each): each for each in reversed(likely) if each}
        others.pop(keyring.pseudonym(storable(author).strip()), None)
        known = [f"“{each}”" for each in others.values() if self._has_written(each, scopes)]
        return f" Messages are held under {' and '.join(known)}, who may be someone else." if known else ""

    def _no_such_author(self, author: str, scopes: Sequence[str]) -> str:
        """Scripts erase people who may never have written, so it is an error only if another spelling is known."""
        where = f"the scope `{scopes[0]}`" if len(scopes) == 1 else f"any of {len(scopes):,} scopes"
        said = (
            f"No author of that name is known in {where}. Names are matched exactly, with the letter case and "
            "spacing that the source wrote."
        )
        if namesakes := self._namesakes(author, scopes):
            raise NotFoundError(said + namesakes)
        return said

    def _held(self, ids: Iterable[str], source: str | None, rule: str | None) -> list[str]:
        if bool(ids := as_list(ids)) == bool(source or rule):
            raise InputError(
                "Choose at least one message or campaign. "
                "For many at once, `rifflebox quarantine release` and `confirm` take --source or --rule."
            )
        if found := ids or [each.ref for each in self.quarantined(source=source, rule=rule)]:
            return found
        raise InputError("Nothing that waits for review matches. See `rifflebox quarantine list`.")

    def _review(self, ids: list[str], verdict: Verdict, by: str, note: str | None) -> Impact:
        campaigns = {each: found for each in ids if (found := self._decided_together(each))}
        numbers = [number for found in campaigns.values() for number in found]
        single = self._event_numbers(each for each in ids if each not in campaigns)
        named = [*sorted(campaigns), *map(event_ref, single)]
        about = " ".join(named[:_NAMED_IN_THE_LOG]) + " and more" * (len(named) > _NAMED_IN_THE_LOG)
        about += " as suspect" * (verdict == Verdict.SUSPECT)
        return self._settle(self._responder(by, note).review(numbers + single, verdict, about))

    def _decided_together(self, campaign: str) -> list[int]:
        with self._read() as tx:
            return reads.decided_together(tx, ref_number(campaign)) if _CAMPAIGN.fullmatch(campaign) else []

    def _responder(self, by: str, note: str | None, dry_run: bool = False) -> Responder:
        return replace(self._acting(Responder, by, note), dry_run=dry_run)

    def _settle(self, impact: Impact) -> Impact:
        """Consolidate what it sent back to the inbox, and judge the incidents again. Waits for any other writer."""
        if impact.commit:
            impact = self._consolidated(impact) if impact.restored or Status.PENDING in impact.after else impact
            self._detect()
        return impact

    def _consolidated(self, impact: Impact) -> Impact:
        self._consolidate_up_to(max(map(ref_number, (*impact.events, *impact.restored))))
        with self._read() as tx:
            return settled(tx, impact)

    def _consolidate_up_to(self, last: int) -> None:
        ledger = self._open()
        with ledger.lock(self._scope), open_index(ledger, self._qdrant) as index:
            work = Consolidator(ledger, self._scope, self._policy_in_force(), self._producer(), self._clock)
            while True:
                with self._read() as tx:
                    if not inbox.holds_up_to(tx, last):
                        return
                work.commit_batch(index, Pace.FLUSH)


def as_previewed(act: Callable[[bool], Impact], dry_run: bool, expect: int | None) -> Impact:
    """`act` is told whether it is a dry run."""
    if expect is not None and not dry_run and (now := len(act(True).events)) != expect:
        raise StaleError(f"That now matches {now:,} messages and versions, where the preview had {expect:,}.")
    return act(dry_run)


def _commit_range(text: str) -> tuple[int, int]:
    if not (parts := _COMMITS.fullmatch(text := str(text).strip())):
        raise InputError(f"Cannot read the commits {text[:40]!r}. Write them like k10..k20, k10.. or k10.")
    first = checked_ref("k", parts[1])
    last = checked_ref("k", parts[3]) if parts[3] else 2**62 if parts[2] else first
    if first > last:
        raise InputError(f"The range {text} is empty. Put the earlier commit first.")
    return first, last
