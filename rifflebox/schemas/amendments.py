"""A proposed change to the policy itself, and what it does to one."""

import hashlib
import json
from enum import StrEnum
from typing import Any, Self

import re2

from rifflebox.schemas.base import Record
from rifflebox.schemas.policy import Policy

Value = bool | float | str | tuple[str, ...]


class Setting(StrEnum):
    RULE = "rule"
    ALLOW = "allow"
    BLOCK = "block"
    TIER = "tier"
    GRANULARITY = "granularity"
    RELATION = "relation"


ON_A_PHRASE = (Setting.RULE, Setting.ALLOW)


class Amendment(Record):
    """A change to one setting, which only an admin can accept."""

    setting: Setting
    name: str = ""
    """The source or the relation type."""
    before: Value = False
    after: Value = True
    """For a phrase or a block, whether it is there."""
    evidence: tuple[str, ...] = ()
    """The latest of the messages, proposals or commits that show people's decisions."""
    rehearsal: str = ""
    """What it would have changed when it was proposed."""
    affected: tuple[str, ...] = ()
    """The latest of the messages that the rehearsal treated otherwise."""
    diff: tuple[str, ...] = ()
    """Lines of TOML that start with `-` or `+`. A reader who may not see held text gets no phrase."""

    def reversed(self) -> Self:
        return self.model_copy(update={"before": self.after, "after": self.before})

    def pattern(self, phrase: str | None) -> str:
        """It matches these words and nothing else, whatever signs are in them."""
        literal = " ".join(map(re2.escape, (phrase := phrase or "").split()))
        if self.setting == Setting.ALLOW:  # within a sentence, its first words could be the end of an order
            return rf"(^|[.!?]\s+){literal}"
        # RE2 knows only the edges of ASCII words.
        first, last = (r"\b" * (each.isascii() and each.isalnum()) for each in (phrase[:1], phrase[-1:]))
        return first + literal + last

    def value_in(self, policy: Policy, phrase: str | None) -> Value | None:
        """None for a block, which the ledger keeps beside the policy."""
        match self.setting:
            case Setting.RULE:
                return any(each.pattern == self.pattern(phrase) for each in policy.screening.rules.values())
            case Setting.ALLOW:
                return self.pattern(phrase) in policy.screening.allow
            case Setting.TIER:
                return policy.source(self.name).tier
            case Setting.GRANULARITY:
                return policy.concepts.granularity
            case Setting.RELATION:
                bases: tuple[str, ...] = getattr(policy.relations, self._key[-1])
                return bases
        return None

    def made_in(self, policy: Policy, phrase: str | None) -> Policy:
        """Only its own setting changes, and only if that is as it was before."""
        if self.value_in(policy, phrase) != self.before:
            return policy
        edit: Any = self.after
        pattern, screening = self.pattern(phrase), policy.screening
        if self.setting == Setting.ALLOW:
            edit = [each for each in screening.allow if each != pattern] + [pattern] * bool(self.after)
        elif self.setting == Setting.RULE:
            same = (name for name, rule in screening.rules.items() if rule.pattern == pattern)
            edit = {_rule_name(pattern): {"pattern": pattern}} if self.after else dict.fromkeys(same)
        for key in reversed(self._key):
            edit = {key: edit}
        return policy.edited(edit)

    def with_diff(self, phrase: str | None, in_its_place: str) -> Self:
        pattern = _toml(self.pattern(phrase)) if phrase else in_its_place
        key = ".".join(each if each.isascii() and each.isidentifier() else _toml(each) for each in self._key)
        diff = {
            Setting.RULE: (f"+ {key}.{_rule_name(self.pattern(phrase)) if phrase else '…'}.pattern = {pattern}",),
            Setting.ALLOW: (f"+ {key} = […, {pattern}]",),
            Setting.BLOCK: (f"+ {_toml(self.name)} is among the blocked sources",),
        }.get(self.setting, (f"- {key} = {_toml(self.before)}", f"+ {key} = {_toml(self.after)}"))
        return self.model_copy(update={"diff": diff})

    @property
    def _key(self) -> tuple[str, ...]:
        return {
            Setting.RULE: ("screening", "rules"),
            Setting.ALLOW: ("screening", "allow"),
            Setting.TIER: ("sources", self.name, "tier"),
            Setting.GRANULARITY: ("concepts", "granularity"),
            Setting.RELATION: ("relations", self.name.replace("-", "_")),
        }.get(self.setting, ())


def _rule_name(pattern: str) -> str:
    """Findings show it to every reader, so it has none of the words."""
    return f"phrase-{hashlib.sha256(pattern.encode()).hexdigest()[:6]}"


def _toml(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False)
