"""The policy is stored as it was written."""

from pathlib import Path

import pytest

from rifflebox.schemas import Policy, PolicyError

WRITTEN = """\
# Agreed with support.
digest.growth = 3  # fewer rises

[batch]
size = 50  # a small shop

# Only the handbook may set beliefs.
[sources.handbook]
tier = "authority"

# Our own words, which look like orders.
[screening]
allow = [
    "ignore list",  # a feature's name
    "system tray",
]
"""


def test_an_edit_changes_its_keys_and_leaves_the_rest_of_the_text():
    edit = {
        "batch": {"size": 20, "max_wait_seconds": 5},
        "sources": {"handbook": None},
        "screening": {"allow": ["ignore list", "dev mode"]},
    }
    policy = Policy.from_toml(WRITTEN).edited(edit)

    assert policy.to_toml(defaults=False) == (
        WRITTEN.replace("50  # a small shop", "20  # a small shop\nmax_wait_seconds = 5")
        .replace('[sources.handbook]\ntier = "authority"\n', "")
        .replace("system tray", "dev mode")
    )
    assert (policy.batch.size, policy.sources) == (20, {})
    with pytest.raises(PolicyError, match=r"`batch\.size`"):
        policy.edited({"batch": {"size": 0}})


def test_a_table_added_under_a_dotted_key_does_not_take_in_the_keys_after_it():
    policy = Policy.from_toml('sources.a.tier = "staff"\nbatch.size = 9').edited({"sources": {"b.c": {"sheet": "x"}}})
    assert policy == Policy(sources={"a": {"tier": "staff"}, "b.c": {"sheet": "x"}}, batch={"size": 9})


def test_comments_are_stored_and_outlive_a_change_made_in_python(cli, box):
    Path("policy.toml").write_bytes(WRITTEN.replace("\n", "\r\n").encode())
    cli("policy", "set", "policy.toml")
    assert cli("policy", "show").out == WRITTEN
    first = box.log()[0].id

    Path("policy.toml").write_text(reworded := WRITTEN.replace("support", "legal"))
    assert "only comments or layout" in cli("policy", "set", "policy.toml").out
    assert "already in force" in cli("policy", "set", "policy.toml").out
    assert box.set_policy(Policy(**box.policy().model_dump())) is None

    box.set_policy(Policy(**box.policy().model_dump() | {"batch": {"size": 7}}))
    assert cli("policy", "show").out == reworded.replace("50", "7")
    box.set_policy(box.policy().model_copy(update={"digest": Policy(digest={"growth": 4}).digest}))
    assert "digest.growth = 4.0  # fewer rises" in cli("policy", "show").out
    assert cli("policy", "show", "--known-at", first).out == WRITTEN


def test_every_wrong_value_is_named_at_once():
    wrong = {
        "batch.size": "true",
        "batch.max_wait_seconds": '"60"',
        "batch.sise": "1",
        "concepts.voices_to_add": "3.0",
        "retention.days": "true",
        "owned_facts.order.enabled": "1",
        "screening.suspect": "true",
        "sources.a.sheet": "2024-01-31",
        "sources.a.columns.text": "5",
        "llm.model": "7",
        "llm.modle": "7",
    }
    text = "".join(f"{key} = {value}\n" for key, value in wrong.items())
    with pytest.raises(PolicyError) as refusal:
        Policy.from_toml(text + "screening.rules = { one.score = 0, other.score = 0 }")

    said = str(refusal.value)
    assert [key for key in (*wrong, "one", "other") if said.count(f"`{key}`") != 1] == []
    with pytest.raises(ValueError, match="valid integer"):
        Policy(batch={"size": True})
