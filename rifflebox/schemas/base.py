"""What all records share."""

from typing import Any

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler

from rifflebox.schemas.field_docs import field_docs


class Record(BaseModel):
    # A command uses few of the records, so each one's validator is built when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler, /) -> dict[str, Any]:
        schema, docs = handler(core), field_docs(cls)
        for name, field in handler.resolve_ref_schema(schema).get("properties", {}).items():
            if name in docs:
                field.setdefault("description", docs[name])
        return schema


# Numbers count up within a scope; the letter says what they number.
def event_ref(number: int) -> str:
    return f"e{number}"


def concept_ref(number: int) -> str:
    return f"c{number}"


def theme_ref(number: int) -> str:
    return f"t{number}"


def commit_ref(number: int) -> str:
    return f"k{number}"


def proposal_ref(number: int) -> str:
    return f"p{number}"


def belief_ref(number: int) -> str:
    return f"b{number}"


def relation_ref(number: int) -> str:
    return f"r{number}"


def incident_ref(number: int) -> str:
    return f"i{number}"


def campaign_ref(number: int) -> str:
    return f"g{number}"


def ref_number(ref: str) -> int:
    return int(ref[1:])
