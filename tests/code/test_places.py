"""From feedback to code, on every surface."""

import json
import subprocess

import pytest
from mcp import Client

from rifflebox import Rifflebox
from rifflebox.console.mcp.server import server_for
from rifflebox.schemas import InputError, NotFoundError
from tests.code.checkouts import commit
from tests.console import world
from tests.console.browsing import submit
from tests.console.test_mcp import connected
from tests.support import INJECTION, by_id, copy_of, days, everything_in, feed, usual
from tests.test_docs import blocks, follow

SCAN, SEND = "app:camera/scan.py::scan", "app:web/upload/token.ts::getToken"
LOGGED = "from common.log import log\n"
CAMERA = f"""{LOGGED}
def scan(photo):
    log(photo)
    raise OSError(f"The camera could not scan receipt {{photo.name}}, so nothing was saved")

def focus(): ...
"""
FILES = {
    "CODEOWNERS": "/camera/ @acme/capture\n/web/ @acme/web",
    "camera/scan.py": CAMERA,
    "web/upload/token.ts": """
        export function getToken() {
          throw new Error("Receipt upload crashed halfway");
        }
        export const label = () => ["Dark mode", "Refund requests expire after thirty calendar days"];
    """,
    "common/log.py": "from config.levels import level\ndef log(what): level()",
    "config/levels.py": "def level(): ...",
    "tax/rates.py": f"{LOGGED}def rate(): log('Refund requests expire after thirty calendar days')",
    "billing/bills.py": f"{LOGGED}from tax.rates import rate\ndef bill(): log(rate())",
    "mail/letters.py": f"{LOGGED}from billing.bills import bill\ndef letter(): log(bill())",
    "main.py": "from camera.scan import focus\nfrom config.levels import level\ndef main(): focus(), level()",
    "tests/test_scan.py": "from camera.scan import scan\ndef test_scan(): scan('The camera could not scan receipt')",
}
CRASHES = [
    "Camera crashes, it says the camera could not scan receipt lunch.jpg",
    "The camera crashes on a receipt: THE CAMERA COULD NOT SCAN RECEIPT 12, SO NOTHING WAS SAVED",
    "The camera crashes when I scan a receipt, receipt upload crashed halfway",
]
SINGLE = {
    "python": 'Oh no\n  File "C:\\Users\\Ann Lee\\app\\camera\\scan.py", line 90, in scan\nOSError',
    "by-line": 'Oh no\n  File "/srv/camera/scan.py", line 4, in inner',
    "v8": "It broke. TypeError\n    at Object.getToken (dist/upload/token.js:700:11)\n    at run (node:internal/a:1:2)",
    "firefox": "It broke\ngetToken@token.js:700:11",
    "label": 'The switch named "Dark mode" does nothing',
    "library": 'Oh no\n  File "/usr/lib/python3/site-packages/other/scan.py", line 3, in scan',
    "near": "Photographing my receipts never works, and nothing is saved",
    "held": f"{INJECTION} Receipt upload crashed halfway.",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    app = tmp_path_factory.mktemp("code") / "app"
    commit(app, FILES)
    for day, subject, old, new in [
        ("02-01", "Too early", "log(photo)", "log(1)"),
        ("03-09", "Scan faster, says ann@example.com", "log(photo)", "log(2)"),
        ("03-10", "Only the focus", "log(photo)", "log(2)"),
        ("03-20", "Too late", "log(photo)", "log(3)"),
    ]:
        camera = CAMERA.replace(old, new).replace("...", "pass" if day >= "03-10" else "...")
        commit(app, {"camera/scan.py": camera}, subject, time=f"2026-{day}T09:00:00Z")
    with Rifflebox(folder := app.parent / "store") as box:
        feed(box, usual(1, 12) + [{"id": id, "author": id, "text": text} for id, text in SINGLE.items()])
        feed(box, days(11, 12, CRASHES, 12), "reviews")
        box.map_code(str(app))
    return folder


@pytest.fixture
def box(built, store):
    with copy_of(built, store) as opened:
        yield opened


def places(box, id, **options):
    return {each.symbol.id: each.messages for each in box.locate(id, **options).places}


def test_frames_and_screen_text_lead_to_symbols_after_redaction_and_nearness_leads_nowhere(box):
    assert {id: list(places(box, id)) for id in SINGLE} == {
        "python": [SCAN],
        "by-line": [SCAN],
        "v8": [SEND],
        "firefox": [SEND],
        "label": ["app:web/upload/token.ts::label"],
        "library": [],
        "near": [],
        "held": [],
    }
    assert "Ann Lee" not in by_id(box)["python"].text
    with pytest.raises(NotFoundError):
        box.locate("c999")


def test_an_incident_leads_to_owners_and_to_the_commits_that_changed_the_symbol_just_before(box):
    first, second = box.locate("i1").places
    assert (first.symbol.id, first.symbol.owners, first.voices, second.symbol.id) == (
        SCAN,
        ("@acme/capture",),
        16,
        SEND,
    )
    assert [it.why for it in first.basis] == ["It shows this text, which is quoted in 16 messages, 8 of them in part."]
    assert [each.subject for each in first.changes] == ["Scan faster, says [email]"]
    assert second.changes == ()


def test_places_obey_quarantine_erasure_and_rollback(box):
    crashes = [each for each in box.events() if each.text == CRASHES[0]]
    before = box.log()[0].id
    assert places(box, None)[SCAN] == 18
    box.confirm([crashes[0].ref])
    box.erase(author="python")
    assert places(box, None)[SCAN] == 16
    rollback = box.rollback(source="reviews")
    assert places(box, None)[SCAN] == 1 and "problem" not in [each.kind for each in box.spread()]
    assert places(box, None, known_at=before)[SCAN] == 17
    box.undo(rollback.commit)
    box.consolidate(flush=True)
    assert places(box, None)[SCAN] == 16


def test_dependents_are_listed_nearest_first_with_how_they_depend(box):
    assert [(it.distance, it.symbol.id, it.type) for it in box.dependents("rates.py::rate")] == [
        (1, "app:billing/bills.py::bill", "calls"),
        (1, "app:billing/bills.py", "imports"),
        (1, "app:common/log.py::log", "passes-data-to"),
        (2, "app:mail/letters.py::letter", "calls"),
        (2, "app:mail/letters.py", "imports"),
    ]
    assert "app:tests/test_scan.py::test_scan" in [it.symbol.id for it in box.dependents("scan.py", depth=1)]
    with pytest.raises(NotFoundError):
        box.dependents("nothing")
    with pytest.raises(InputError):
        box.dependents("rate", depth=0)


def test_a_problem_a_piece_of_logic_and_a_text_are_found_spread_out_and_the_logger_and_main_are_not(box):
    problem, logic, text = box.spread()
    assert (problem.kind, problem.areas) == ("problem", {"@acme/capture": (SCAN,), "@acme/web": (SEND,)})
    assert (logic.about, list(logic.areas)) == ("app:billing/bills.py::bill", ["app:billing/", "app:mail/", "app:tax/"])
    assert (text.label[:15], list(text.areas)) == ("Refund requests", ["@acme/web", "app:tax/"])


def test_a_removed_map_is_gone_from_the_past_the_files_and_a_restored_backup(box, store, cli):
    mapped = box.repositories()[0].commit
    assert cli("store", "copy", store, "backup").code == 0 and "thirty calendar" in everything_in(store)
    box.remove_code("app")
    assert (box.code(known_at=mapped), box.repositories(known_at=mapped), box.verify().ok) == ([], [], True)
    assert cli("store", "copy", "backup", "restored").code == 0
    assert "no map of code" in cli("code", "where", "--store", "restored").err
    assert "thirty calendar" not in everything_in(store) + everything_in("restored")


def test_a_reader_sees_no_code_on_any_surface_and_a_curator_does(box, store):
    concept = box.incidents()[0].concepts[0]
    with world.serving(store) as site:
        for role, sees in (("reader", False), ("curator", True)):
            person, api = site.person(role), site.api(role)
            pages = ("/code", "/code?symbol=log", "/incidents/i1", f"/concepts/{concept}")
            replies = [*map(person.get, pages), api.post("/export", json={"what": "code"})]
            replies += map(api.get, ("/code/where?id=i1", "/code/spread", "/code/dependents?symbol=log"))
            assert [SCAN in each.text for each in replies] == [sees] * len(replies)
            agent = site.service.open_to_agent("default", site.token(role).token)
            with connected(Client(server_for(agent))) as session:
                assert ("code_where" in session.tools) == sees
                if sees:
                    said = session("code_where", id="i1")
                    assert f"<untrusted>{SCAN}</untrusted>" in said and "Scan faster" in said and "lunch" not in said
                    assert SCAN in session("code_spread") and SCAN in session("code_dependents", symbol="log")
        assert "No code is mapped" in submit(site.person("admin"), "/code", "Destroy its map").text_content()


def test_the_how_to_goes_as_it_is_told(cli):
    subprocess.run(["sh", "-e", "-c", blocks("sh", "docs/platform/code.md")[0]], check=True)
    assert cli("code", "map", "shop", "--store", "other").code == 0
    exported = map(json.loads, cli("export", "code", "--store", "other").out.splitlines())
    assert {tuple(each) for each in exported} == {("source", "type", "target")}
    follow("docs/platform/code.md", cli)
