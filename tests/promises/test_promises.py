"""A program or a store that worked with a released version works with this one."""

import json
import zipfile
from contextlib import closing

import pytest

from rifflebox import Rifflebox, __version__
from rifflebox.api.tokens import Tokens
from rifflebox.ledger import published
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas.messages import CARRIED
from rifflebox.schemas.topics import Topic
from rifflebox.schemas.vocabulary import ENDED
from rifflebox.text.embed import load_encoder
from rifflebox.text.models import DEFAULT_MODEL
from rifflebox.text.vectors import is_same_model
from tests.promises import stores
from tests.promises.interfaces import INTERFACES, missing, promised
from tests.support import by_id, feed, messages


@pytest.mark.parametrize("name", INTERFACES)
def test_what_the_released_docs_show_is_still_there(name):
    assert missing(promised(name), INTERFACES[name]()) == []


def test_only_a_removal_breaks_a_promise():
    before = {"f": {"a", "b"}, "g": set()}
    assert missing(before, {"f": {"a", "b", "c"}, "g": {"a"}, "h": set()}) == []
    assert missing(before, {"f": {"a"}}) == ["g", "f: b"]


def test_a_store_of_this_version_is_kept():
    assert (stores.FOLDER / f"store-{__version__}.zip").exists(), "Run `python -m tests.promises.stores`."


def as_recorded(found, recorded):
    """Without the fields that have been added since."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {name: as_recorded(value, recorded[name]) for name, value in found.items() if name in recorded}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(as_recorded, found, recorded))
    return found


@pytest.mark.parametrize("archive", sorted(stores.FOLDER.glob("store-*.zip")), ids=lambda path: path.stem)
def test_a_store_of_an_earlier_version_opens_whole(archive):
    with zipfile.ZipFile(archive) as file:
        file.extractall()
        expected = json.loads(file.read("expected.json"))

    for scope, recorded in expected["scopes"].items():
        with Rifflebox("store", scope=scope, clock=lambda: stores.LATER) as box:
            checked = box.verify()
            assert checked.problems == () and checked.index_checked
            assert as_recorded(stores.contents(box), recorded) == recorded
            assert sum(box.digest().counts.values()) == len(recorded["events"])

    with closing(Ledger("store", create=False)) as ledger:
        tokens, secrets = Tokens(ledger, "http://localhost"), expected["secrets"]
        assert tokens.of_secret(secrets["live"]).scopes == ("other",) and not tokens.of_secret(secrets["revoked"])
        with ledger.read("other") as tx:
            (unsent,) = published.bodies(tx, 0, 1)
        assert CARRIED[Topic.INSIGHTS].validate_json(unsent).digest.concepts

    with Rifflebox("store", clock=lambda: stores.LATER) as box:
        # What it has seen is still known, even if it was since edited, rolled back or erased.
        assert [source for source, rows in expected["sent"].items() if box.admit(rows, source=source).admitted] == []
        feed(box, messages(["The login fails for me too"], "new"), "reviews")
        box.undo_rollback(next(each.id for each in box.log() if each.cause == "rollback"))
        events = by_id(box)
        assert events["new0"].concepts == events["login1"].concepts != ()
        assert events["waiting0"].status == events["crash0"].status == "attached"
        assert box.verify().problems == ()

        concepts = {each.id: each for each in box.concepts()}
        for was in (each for each in expected["scopes"]["default"]["concepts"] if each["state"] not in ENDED):
            now = concepts[was["id"]]
            assert now.state not in ENDED and (now.pinned, now.seeded) == (was["pinned"], was["seeded"])
            assert now.label == was["label"] or not (now.pinned or now.seeded)
            assert now.theme
        assert events["odd2"].language == "de" and events["odd2"].reason != "other-language"

    with closing(Ledger("store", create=False)) as ledger:
        assert ledger.model().name == DEFAULT_MODEL
        assert is_same_model(ledger.model().probe, load_encoder(DEFAULT_MODEL).probe)
