"""What all records share."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # A command uses few of the records, so each one's validator is built when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)


class Generated(Record):
    """For records that are made at run time. They have no source, and pydantic takes long to find that out."""

    model_config = ConfigDict(use_attribute_docstrings=False)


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
