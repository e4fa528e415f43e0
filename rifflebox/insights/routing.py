"""Which findings a webhook takes: those about its themes, and those that belong to its owners."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rifflebox.insights.themes import headings
from rifflebox.ledger import assignments, themes
from rifflebox.ledger.ledger import Ledger
from rifflebox.ledger.queries import evidence, reads
from rifflebox.ledger.transaction import Transaction
from rifflebox.schemas.base import ref_number, theme_ref
from rifflebox.schemas.digest import Digest, DigestException
from rifflebox.schemas.policy import WebhookPolicy


@dataclass(frozen=True)
class Route:
    tx: Transaction
    settings: WebhookPolicy
    themes: dict[int, str]
    """Those that it names, with their titles of today."""
    unmatched: list[str]
    """The names that lead to no theme."""

    @classmethod
    def of(cls, tx: Transaction, settings: WebhookPolicy) -> "Route":
        """A name stands for the theme that has it, or else had it last. A merged theme stands for its survivor."""
        if not settings.themes:
            return cls(tx, settings, {}, [])
        sizes = {key: each.messages for key, each in evidence.live_concepts(tx).items() if not each.boilerplate}
        titles = {each.theme_id: each.label for each in headings(tx, sizes, reads.labels(tx)) if each.theme_id}
        known = themes.rows(tx)
        names = [*themes.past_titles(tx), *titles.items(), *((key, theme_ref(key)) for key in known)]
        leads_to = {name.casefold(): themes.survivor(known, key) for key, name in names if key in known}
        found = {name: leads_to.get(name.casefold(), 0) for name in settings.themes}
        unmatched = [name for name, key in found.items() if key not in titles]
        return cls(tx, settings, {key: titles[key] for key in found.values() if key in titles}, unmatched)

    @property
    def covers(self) -> str | None:
        """In words. None if it takes everything."""
        return ", ".join([*self.themes.values(), *self.unmatched, *self.settings.owners]) or None

    def takes(self, item: DigestException) -> bool | None:
        """None if it cannot be told yet, since the item's concept is so new that it has no theme."""
        if not self.covers:
            return True
        if self.settings.owners and self.has_owner(item.owner or assignments.of_item(self.tx, item.ref).owner):
            return True
        if not self.themes:
            return False
        named = [ref for ref in (item.ref, *item.concepts) if ref[0] == "c"]
        if named and (concept := evidence.survivors(self.tx, [first := ref_number(named[0])])[first]):
            filing = themes.filed(self.tx, [concept]).get(concept)
            return filing.theme_id in self.themes if filing else None
        main = Counter(own[0] for own in themes.of_events(self.tx, map(ref_number, item.refs)).values())
        return any(key in self.themes for key, _ in main.most_common(1))

    def has_owner(self, owner: str | None) -> bool:
        return bool(owner and owner.casefold() in map(str.casefold, self.settings.owners))

    def narrowed(self, digest: Digest) -> Digest:
        """Its totals stay the whole scope's, so that each count and share is the one that the console shows."""
        if not self.covers:
            return digest

        def taken(items: Iterable[DigestException]) -> tuple[DigestException, ...]:
            return tuple(filter(self.takes, items))

        own = tuple(each for each in digest.themes if each.id and ref_number(each.id) in self.themes)
        under = {part.id for each in own for part in each.concepts}
        kept = {
            "exceptions": taken(digest.exceptions),
            "quiet": taken(digest.quiet),
            "themes": own,
            "concepts": tuple(each for each in digest.concepts if each.id in under or self.has_owner(each.owner)),
        }
        return digest.model_copy(
            update=kept | dict.fromkeys(("watches", "near_misses", "boilerplate", "residuals"), ())
        )


def unknown_themes(ledger: Ledger, name: str, settings: WebhookPolicy) -> list[str]:
    """A sentence for each that none of its scopes has, since the webhook would only fall silent."""
    unknown = set(settings.themes)
    for scope in filter(settings.covers, ledger.scopes() if unknown else ()):
        with ledger.read(scope) as tx:
            unknown &= set(Route.of(tx, settings).unmatched)
    said = "The webhook `{}` names “{}”, and there is no such theme. See `rifflebox themes`."
    return [said.format(name, each) for each in sorted(unknown)]


def unused_names(ledger: Ledger, name: str, settings: WebhookPolicy) -> list[str]:
    """A sentence for each of its scopes and owners that has nothing. That may be a misspelling, or only new."""
    scopes, owners = ledger.scopes(), set[str]()
    for scope in filter(settings.covers, scopes if settings.owners else ()):
        with ledger.read(scope) as tx:
            owners |= {row.owner.casefold() for row in assignments.in_force(tx).values() if row.owner}
    unused = [f"scope “{it}”, to which nothing was written" for it in settings.scopes if it not in scopes]
    unused += [f"owner “{it}”, to whom nothing is assigned" for it in settings.owners if it.casefold() not in owners]
    return [f"The webhook `{name}` names the {each}." for each in unused]
