"""The policy: every judgement that a team may want to change."""

import hashlib
import tomllib
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rifflebox.schemas.base import Record
from rifflebox.schemas.errors import PolicyError
from rifflebox.schemas.vocabulary import Tier

FieldName = Literal["id", "time", "author", "text", "rating", "subject"]
Fraction = Annotated[float, Field(gt=0, le=1)]


class _Section(Record):
    model_config = ConfigDict(allow_inf_nan=False)


class BatchPolicy(_Section):
    size: int = Field(default=200, ge=1, le=5_000)
    max_wait_seconds: float = Field(default=60, ge=0, le=31_536_000)


class ConceptPolicy(_Section):
    attach: Fraction = 0.52
    agree: Fraction = 0.66
    voices_to_add: int = Field(default=3, ge=2)
    voices_to_confirm: int = Field(default=5, ge=2)
    pool_size: int = Field(default=20_000, ge=1, le=200_000)


class ScreeningPolicy(_Section):
    suspect: Fraction = 0.4
    quarantine: Fraction = 0.8

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.suspect > self.quarantine:
            raise ValueError("suspect must not be above quarantine")
        return self


class DigestPolicy(_Section):
    theme_similarity: Fraction = 0.6
    growth: float = Field(default=2, gt=1)
    alert_growth: float = Field(default=3, gt=1)
    significance: Fraction = 0.01
    outliers: int = Field(default=20, ge=0, le=1_000)


class SourcePolicy(_Section):
    tier: Tier = Tier.ANONYMOUS
    columns: dict[FieldName, str] = Field(default_factory=dict)
    segments: tuple[str, ...] = ()


class Policy(_Section):
    """The keys are described in docs/policy.md."""

    model: str | None = Field(default=None, min_length=1, max_length=250)
    batch: BatchPolicy = BatchPolicy()
    concepts: ConceptPolicy = ConceptPolicy()
    screening: ScreeningPolicy = ScreeningPolicy()
    digest: DigestPolicy = DigestPolicy()
    sources: dict[str, SourcePolicy] = Field(default_factory=dict)

    @classmethod
    def from_toml(cls, text: str, name: str = "the policy") -> Self:
        try:
            return cls.model_validate(tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise PolicyError(f"Mend {name}: it is not valid TOML ({error}).") from error
        except ValidationError as error:
            problem = error.errors()[0]
            raise PolicyError(f"Mend {name}: {_explain(problem['type'], problem['loc'], problem['msg'])}") from error

    @property
    def version(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    def source(self, name: str) -> SourcePolicy:
        return self.sources.get(name, SourcePolicy())


def _explain(kind: str, location: tuple[int | str, ...], message: str) -> str:
    path = ".".join(str(part) for part in location if part != "[key]")
    if kind != "extra_forbidden":
        return f"`{path}`: {message.removeprefix('Value error, ')}."
    section: Any = Policy
    for part in location[:-1]:
        is_model = isinstance(section, type) and issubclass(section, BaseModel)
        section = section.model_fields[part].annotation if is_model else get_args(section)[1]
    keys = list(section.model_fields)
    close = get_close_matches(str(location[-1]), keys, n=1)
    return f"unknown key `{path}`. " + (f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(keys)}.")
