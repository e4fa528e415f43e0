"""The policy: every judgement that a team may want to change."""

import hashlib
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypedDict, get_args

from pydantic import Field, PrivateAttr, ValidationError, field_validator, model_validator

from rifflebox.schemas.errors import PolicyError
from rifflebox.schemas.limits import TRACKER_CHARACTERS
from rifflebox.schemas.policy_faults import explained
from rifflebox.schemas.policy_values import (
    Days,
    Encoding,
    Fraction,
    Host,
    MailAddress,
    Name,
    Pattern,
    Seconds,
    Section,
    TimeOfDay,
    Timezone,
    TopicName,
    Variable,
    WebAddress,
    refuse,
)
from rifflebox.schemas.vocabulary import HOLDS, Basis, Kind, RelationType, Rule, Tier

FieldName = Literal["id", "time", "author", "text", "rating", "subject"]
DateOrder = Literal["day-first", "month-first", "year-first"]
InputFormat = Literal["csv", "json", "jsonl", "lines", "paragraphs", "document"]
Proposed = Literal["merge", "split", "promote", "move", "dissolve", "boilerplate", "topical", "supersede", "archive"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
OWNED_BY_DEFAULT = ("order", "balance", "plan")


class BatchPolicy(Section):
    size: int = Field(default=200, ge=1, le=5_000)
    """A batch is consolidated when this many messages wait."""
    max_wait_seconds: Seconds = 10
    """A smaller batch is consolidated when its oldest message has waited this long."""


class ConceptPolicy(Section):
    granularity: float = Field(default=1, ge=0.1, le=10)
    """From 0.1, for a few broad concepts, to 10, for many fine ones."""
    voices_to_add: int = Field(default=3, ge=2)
    """How many independent voices must agree to start a concept."""
    voices_to_confirm: int = Field(default=5, ge=2)
    """How many independent voices confirm a concept."""
    pool_size: int = Field(default=20_000, ge=1, le=200_000)
    """How many of the latest unmatched spans each batch looks at again. Older ones stay in the ledger."""


class MaintenancePolicy(Section):
    every_messages: int = Field(default=10_000, ge=1)
    """Maintenance runs after this many messages, and sooner in a young scope."""
    every_seconds: Seconds = 600
    """It also runs this long after its last run, if something has arrived and the scope is now quiet."""
    apply: tuple[Proposed, ...] = tuple(each for each in get_args(Proposed) if each != "archive")
    """The proposals that are applied without a person."""
    most_moves: int = Field(default=50_000, ge=1)
    """A proposal that would move more spans than this waits for a person."""


class BeliefPolicy(Section):
    promoters: dict[Name, Literal["staff", "authority"]] = Field(default={"operator": "staff"})
    """Who may change beliefs, and with which authority."""


class RelationPolicy(Section):
    contradicts: tuple[Basis, ...] = (Basis.DIRECT,)
    """The bases that a `contradicts` relation may rest on."""
    refines: tuple[Basis, ...] = (Basis.DIRECT, Basis.STRUCTURAL)
    """The bases that a `refines` relation may rest on."""
    causes: tuple[Basis, ...] = (Basis.CAUSAL, Basis.TEMPORAL, Basis.FUNCTIONAL)
    """The bases that a `causes` relation may rest on."""
    part_of: tuple[Basis, ...] = (Basis.DIRECT, Basis.STRUCTURAL, Basis.FUNCTIONAL)
    """The bases that a `part-of` relation may rest on."""

    def bases(self, type: RelationType) -> tuple[Basis, ...]:
        found: tuple[Basis, ...] = getattr(self, type.replace("-", "_"), (Basis.DIRECT, Basis.TEMPORAL))
        return found


class HalfLifePolicy(Section):
    problem: Days = 60
    """In how many days a voice's support for a problem halves."""
    request: Days = 180
    """In how many days a voice's support for a request halves."""
    praise: Days = 90
    """In how many days a voice's support for praise halves."""
    question: Days = 60
    """In how many days a voice's support for a question halves."""

    def of(self, kind: Kind) -> float:
        return float(getattr(self, kind, self.problem))


class RetentionPolicy(Section):
    days: Days | None = None
    """How long after it was received a message is erased. By default there is no limit."""
    history_days: Days | None = None
    """For how long the scope can be read as it stood. Older history is compacted. By default there is no limit."""


class OwnedFactPolicy(Section):
    pattern: Pattern | None = None
    """An RE2 pattern for a fact that another system owns. `order`, `balance` and `plan` are built in."""
    system: Name | None = None
    """Where to look the fact up."""
    enabled: bool = True
    """Whether to recognise it."""


class RulePolicy(Section):
    pattern: Pattern | None = None
    """An RE2 pattern, for a rule of your own."""
    score: float = Field(default=0.9, ge=0, le=1)
    """The rule's score, or a built-in rule's. 0 turns it off."""


class ScreeningPolicy(Section):
    suspect: Fraction = 0.4
    """The risk from which a message is suspect."""
    quarantine: Fraction = 0.8
    """The risk from which a message is quarantined."""
    rules: dict[Name, RulePolicy] = Field(default_factory=dict)
    allow: tuple[Pattern, ...] = ()
    """RE2 patterns for words that screening passes over."""
    allowed_hosts: tuple[Host, ...] = ()
    """Hosts whose links and images are no finding."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.suspect > self.quarantine:
            raise ValueError("suspect must not be above quarantine")
        return self

    @field_validator("rules")
    @classmethod
    def _each_can_work(cls, rules: dict[str, RulePolicy]) -> dict[str, RulePolicy]:
        faults = []
        for name, rule in rules.items():
            if name in (*HOLDS, Rule.REVIEWER) or (rule.pattern and name in tuple(Rule)):
                faults.append(f"`{name}` is the name of a built-in rule, so give yours another")
            elif not rule.pattern and name not in tuple(Rule):
                faults.append(f"the rule `{name}` needs a `pattern`, since no built-in rule has that name")
        refuse(faults)
        return rules


class CampaignPolicy(Section):
    flood_messages: int = Field(default=25, ge=3)
    """This many messages from one voice within the window are held as a flood."""
    copies: int = Field(default=5, ge=3)
    """This many new authors with nearly the same long text within the window are held as a campaign."""
    window_hours: float = Field(default=24, gt=0, le=8_760)
    """The length of that window."""


class RedactionPolicy(Section):
    keep_handles: tuple[Name, ...] = ()
    """Handles that are not redacted, such as `["@larder"]`."""
    keep_names: tuple[Name, ...] = ()
    """Names and addresses that are not redacted, such as your founder's or your shop's. A part of one is kept too."""

    @property
    def kept(self) -> tuple[str, ...]:
        return self.keep_handles + self.keep_names


class DigestPolicy(Section):
    growth: float = Field(default=2, gt=1)
    """The factor by which a share must change to be shown as rising or fading."""
    alert_growth: float = Field(default=3, gt=1)
    """The factor by which a problem must rise to be an alert."""
    significance: Fraction = 0.01
    """The p-value that a change must beat, before it is divided by the number of things tested."""
    baseline_days: float = Field(default=56, gt=0, le=3_650)
    """The baseline reaches at least this far before the range, unless 50,000 messages came in less time."""
    outliers: int = Field(default=20, ge=0, le=1_000)
    """How many single messages a digest holds."""


class SourcePolicy(Section):
    tier: Tier = Tier.ANONYMOUS
    """An authority's messages are beliefs, and the others' are evidence. A message keeps its tier once admitted."""
    columns: dict[FieldName, str | tuple[str, ...]] = Field(default_factory=dict)
    """Maps `text`, `subject`, `id`, `author`, `time` or `rating` to a column. `text` also takes a list."""
    segments: tuple[str, ...] = ()
    """More columns to keep as segments."""
    dates: DateOrder | None = None
    """The order of day, month and year, if no date shows it."""
    timezone: Timezone | None = None
    """The zone of times that name none. By default it is UTC."""
    encoding: Encoding | None = None
    """Such as `windows-1250`, if it is not recognised."""
    format: InputFormat | None = None
    """As `--input-format`. By default it is recognised."""
    sheet: Name | None = None
    """Read only this sheet of a workbook."""
    signature_key_env: Variable | None = None
    """The environment variable with the key that its Kafka records must be signed with."""
    signature_header: Name = "rifflebox-signature"
    """The Kafka header that holds the signature."""
    retention_days: Days | None = None
    """Its own retention limit, in place of `retention.days`."""

    def named(self, field: FieldName) -> tuple[str, ...]:
        given = self.columns.get(field, ())
        return (given,) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_column_each(self) -> Self:
        faults = []
        for field in self.columns:
            if field == "text" and not (self.named(field) and all(map(str.strip, self.named(field)))):
                faults.append("text needs one, as in --column text=NAME")
            if field != "text" and len(self.named(field)) != 1:
                faults.append(f"{field} takes one column; only text takes several")
        refuse(faults)
        return self


class ReadOptions(TypedDict, total=False):
    """How to read a file, where what is recognised will not do. Each overrides the source's setting."""

    columns: Mapping[str, str | Sequence[str]] | None
    segments: Sequence[str]
    dates: str | None
    timezone: str | None
    encoding: str | None
    format: str | None
    sheet: str | None


class TopicPolicy(Section):
    source: Name | None = None
    """The source of its messages. By default it is the topic's name."""
    scope: Name | None = None
    """The scope of its messages. By default it is the worker's `--scope`."""
    format: Literal["auto", "json", "text"] = "auto"
    """With `auto`, a record is read as JSON if it starts like JSON."""


class WebhookPolicy(Section):
    url: WebAddress | None = None
    """Where alerts are posted."""
    url_env: Variable | None = None
    """In place of `url`, the environment variable with a URL that is itself a secret, as Slack's is."""
    format: Literal["json", "slack", "teams", "email"] = "json"
    """`slack` and `teams` post plain text in those services' formats. With `email`, the URL is a mail server's."""
    to: tuple[MailAddress, ...] = Field(default=(), max_length=50)
    """With `email`, the addresses to write to."""
    signature_key_env: Variable | None = None
    """The environment variable with the base64 key to sign with."""
    scopes: tuple[Name, ...] = ()
    """The scopes whose alerts it gets. By default it gets all."""
    themes: tuple[Name, ...] = ()
    """It gets only what is about these themes, given by id or name, or belongs to its `owners`."""
    owners: tuple[Name, ...] = ()
    """It gets only what belongs to these owners, or is about its `themes`. It is told what is assigned to them."""
    alerts: bool = True
    """Whether it gets alerts."""
    digest_at: TimeOfDay | None = None
    """The time of day, such as `"09:00"`, at which it gets a digest of what was said since its last."""
    digest_days: tuple[Weekday, ...] = ()
    """The days on which it gets that digest, such as `["monday"]`. By default it is every day."""
    timezone: Timezone = "UTC"
    """The zone of `digest_at`."""
    digests: bool = False
    """Whether it gets the running digest of the whole scope, every `worker.digest_every_seconds`."""

    def covers(self, scope: str) -> bool:
        return not self.scopes or scope in self.scopes

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.url) == bool(self.url_env):
            raise ValueError("give either `url` or `url_env`")
        if (self.format == "email") != bool(self.to):
            raise ValueError('`format = "email"` and `to` go together')
        if self.to and (self.url or self.signature_key_env):
            raise ValueError("mail takes its server from `url_env`, and is not signed")
        if self.digest_days and not self.digest_at:
            raise ValueError('`digest_days` needs a time, such as digest_at = "09:00"')
        if self.digests and (self.themes or self.owners):
            raise ValueError("`digests` covers the whole scope; for a digest of `themes` or `owners`, set `digest_at`")
        return self


class WorkerPolicy(Section):
    max_pending: int = Field(default=10_000, ge=1)
    """While this many messages wait in a scope, its topics are not read and `POST /events` answers 429."""
    digest_every_seconds: Seconds = 3_600
    """The time between running digests, which go to the `insights` topic."""
    alerts_every_seconds: Seconds = 2
    """The least time between two looks for alerts."""
    history: int = Field(default=50_000, ge=100)
    """How many of a scope's latest messages a running digest covers, and an LLM ranks the one-offs of."""


class LlmPolicy(Section):
    model: Name
    """The model's name at its provider."""
    base_url: WebAddress | None = None
    """An OpenAI-compatible endpoint, which is sent redacted messages. With none, requests go only to batch files."""
    key_env: Variable | None = None
    """The environment variable with the endpoint's key, if it needs one."""
    budget: int = Field(default=5_000, ge=0)
    """How many messages it reads in 24 hours. The local reader learns from those for the rest."""
    messages_per_request: int = Field(default=20, ge=1, le=50)
    """With 1, no message is read beside another, at many times the cost."""
    concurrency: int = Field(default=4, ge=1, le=64)
    """How many requests are sent at once."""
    timeout_seconds: float = Field(default=180, gt=0, le=3_600)
    """How long a request may take, with its retries."""
    max_wait_seconds: Seconds = 1_800
    """A run starts no request once it has been reading, or writing titles, for this long. The next run goes on."""


class TrackerPolicy(Section):
    kind: Literal["github", "jira", "linear"]
    """Which issue tracker the team uses."""
    url: WebAddress = Field(max_length=TRACKER_CHARACTERS)
    """The address of its form for a new issue, with any parameters of your own. The title and text are added."""


class Policy(Section):
    """Every setting of a scope. All keys are optional, and an unknown key is an error."""

    model: str | None = Field(default=None, min_length=1, max_length=250)
    """The embedding model: its name in fastembed or on the hub, or a folder. By default it is the store's."""
    batch: BatchPolicy = Field(default_factory=BatchPolicy)
    concepts: ConceptPolicy = Field(default_factory=ConceptPolicy)
    maintenance: MaintenancePolicy = Field(default_factory=MaintenancePolicy)
    beliefs: BeliefPolicy = Field(default_factory=BeliefPolicy)
    relations: RelationPolicy = Field(default_factory=RelationPolicy)
    half_life_days: HalfLifePolicy = Field(default_factory=HalfLifePolicy)
    retention: RetentionPolicy = Field(default_factory=RetentionPolicy)
    owned_facts: dict[Name, OwnedFactPolicy] = Field(default_factory=dict)
    screening: ScreeningPolicy = Field(default_factory=ScreeningPolicy)
    campaigns: CampaignPolicy = Field(default_factory=CampaignPolicy)
    redaction: RedactionPolicy = Field(default_factory=RedactionPolicy)
    digest: DigestPolicy = Field(default_factory=DigestPolicy)
    worker: WorkerPolicy = Field(default_factory=WorkerPolicy)
    llm: LlmPolicy | None = None
    tracker: TrackerPolicy | None = None
    sources: dict[str, SourcePolicy] = Field(default_factory=dict)
    topics: dict[TopicName, TopicPolicy] = Field(default_factory=dict)
    webhooks: dict[Name, WebhookPolicy] = Field(default_factory=dict)

    _text: str = PrivateAttr("")

    def __eq__(self, other: object) -> bool:
        """By its settings, however they were written."""
        return isinstance(other, Policy) and vars(self) == vars(other)

    @field_validator("owned_facts")
    @classmethod
    def _each_has_a_pattern(cls, facts: dict[str, OwnedFactPolicy]) -> dict[str, OwnedFactPolicy]:
        bare = [name for name, fact in facts.items() if not fact.pattern and name not in OWNED_BY_DEFAULT]
        refuse([f"`{name}` needs a `pattern`; only {', '.join(OWNED_BY_DEFAULT)} are built in" for name in bare])
        return facts

    def to_toml(self, *, defaults: bool = True) -> str:
        """Write it as TOML. Without `defaults`, it is the text that it was read from, with its comments, or else
        only the keys that differ from them."""
        from rifflebox.schemas.toml_edits import edit_between, with_edit

        if defaults:
            return with_edit("", self.model_dump(mode="json"))
        # It may be a copy with other values than its text's.
        old, new = (each.model_dump(mode="json") for each in (self.from_toml(self._text), self))
        edit = edit_between(old, new, self.model_dump(mode="json", exclude_defaults=True))
        return _tidy(with_edit(self._text, edit)) if edit else self._text

    def edited(self, edit: Mapping[str, Any]) -> Self:
        """A copy with some keys changed and its comments kept, as in `edited({"batch": {"size": 50}})`.

        None removes a key or a table, and a list replaces a list. A wrong value raises a `PolicyError`.
        """
        from rifflebox.schemas.toml_edits import with_edit

        return self.from_toml(with_edit(self.to_toml(defaults=False), edit))

    @classmethod
    def from_toml(cls, text: str, name: str = "the policy") -> Self:
        """Read a policy. A `PolicyError` says what to mend, and calls the text `name`."""
        try:
            policy = cls.model_validate(tomllib.loads(text.encode().decode()))
        except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
            raise PolicyError(f"Mend {name}: it is not valid TOML ({error}).") from error
        except ValidationError as error:
            raise PolicyError(f"Mend {name}: {explained(cls, error)}") from error
        policy._text = _tidy(text)
        return policy

    @property
    def version(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    def source(self, name: str) -> SourcePolicy:
        return self.sources.get(name, SourcePolicy())

    def webhooks_in(self, scope: str) -> dict[str, WebhookPolicy]:
        return {name: each for name, each in self.webhooks.items() if each.covers(scope)}


def _tidy(text: str) -> str:
    """A browser sends line ends as CRLF, and drops a first empty line."""
    return text.strip() and text.replace("\r\n", "\n").strip() + "\n"
