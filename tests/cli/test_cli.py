import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import BILLING, COMMAND, INJECTION, LOGIN, days, messages, sql, usual


@pytest.fixture
def feedback(csv_file):
    return csv_file(messages([*LOGIN, "ok", "The kettle whistles", INJECTION], time="2026-03-01T10:00:00Z"))


@pytest.fixture
def filled(cli, feedback):
    assert cli("run", feedback).code == 0


def test_run_prints_the_digest_to_stdout_and_its_report_to_stderr(cli, feedback):
    outcome = cli("run", feedback)
    assert outcome.err.endswith(f"{feedback}: CSV\n  Reads text · id · time · author\n{feedback}: 8 rows: 8 new.\n")
    assert outcome.out.startswith("1 Mar 2026 · 7 messages\n")
    assert "ALL 8 THAT CAME IN: 5 in a concept, 2 in no concept, 1 held for review." in outcome.out
    assert outcome.out == cli("digest").out


def test_demo_puts_exceptions_before_themes_and_fits_a_narrow_terminal(cli, demo_store, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    outcome = cli("demo", "--store", demo_store)
    headings = re.findall(r"^(ACT NOW|SAID ONCE|THEMES|ALL 584)", outcome.out, re.MULTILINE)
    assert headings == ["ACT NOW", "SAID ONCE", "THEMES", "ALL 584"]
    assert max(map(len, outcome.out.splitlines())) <= 60
    assert cli(*outcome.err.partition("Next: rifflebox ")[2].split()).code == 0


def test_a_dry_run_prints_the_diffs_and_makes_no_store(cli, feedback):
    outcome = cli("run", feedback, "--dry-run")
    assert re.search(r"^add +c1 .*ogin.*\(5 spans\)", outcome.out, re.MULTILINE)
    assert re.search(r"^discard +unmatched", outcome.out, re.MULTILINE)
    assert "nothing was kept" in outcome.err
    assert not Path(".rifflebox").exists()


def test_a_dry_run_on_a_store_prints_only_the_new_diffs_and_keeps_none(cli, filled, csv_file):
    before = cli("export", "events").out, cli("log").out
    (diff,) = cli("run", csv_file(messages(LOGIN[:1], "b")), "--dry-run", "--format", "json").lines
    assert (diff["commit"]["id"], diff["operations"][0]["op"], diff["operations"][0]["concept"]) == (
        "k3",
        "update",
        "c1",
    )
    assert (cli("export", "events").out, cli("log").out) == before


def test_exports_have_the_fields_that_scripts_rely_on(cli, filled, csv_file):
    Path("bad.csv").write_text("id,text\n1,a,b\n")
    cli("run", "bad.csv")
    expected = {
        "events": {
            "id": "m0",
            "source": "feedback",
            "time": "2026-03-01T10:00:00Z",
            "text": LOGIN[0],
            "status": "attached",
            "reason": None,
            "verdict": "pass",
            "concepts": ["c1"],
        },
        "concepts": {
            "id": "c1",
            "label": "Login keeps failing",
            "state": "confirmed",
            "support": 5,
            "merged_into": None,
        },
        "rejects": {
            "origin": "bad.csv row 2",
            "reason": 'it has 3 values where the header has 2; put quotes around a value that holds ","',
        },
    }
    for what, fields in expected.items():
        first = cli("export", what).lines[0]
        assert {name: first[name] for name in fields} == fields


def test_the_json_digest_has_the_fields_that_scripts_rely_on(cli, demo_store):
    digest = json.loads(cli("digest", "--since", "2026-03-23", "--format", "json", "--store", demo_store).out)
    assert list(digest["counts"]) == ["pending", "attached", "residual", "quarantined", "retracted", "erased"]
    assert digest["exceptions"][0].keys() >= {"kind", "title", "why", "alert", "events"}
    assert digest["exceptions"][0]["events"][0].startswith("L0")
    assert digest["themes"][0].keys() >= {"label", "messages", "concepts"}
    assert digest["concepts"][0].keys() >= {"id", "label", "messages", "quotes"}


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["show", "c1"], ["5 messages", "several voices agreed", LOGIN[2]]),
        (["show", "e1"], ["feedback.csv row 2", "attached", "several voices agreed"]),
        (["show", "m6"], ["residual (unmatched)", "too few say the same"]),
        (["show", "m7"], ["quarantined", "override-instructions"]),
        (["show", "k2"], ["8 events", "1 add", "2 discard", "e8"]),
        (["concepts"], ["c1", "confirmed"]),
        (["residuals", "--reason", "unmatched"], ["The kettle whistles"]),
        (["log"], ["k2", "flush", "k1", "policy"]),
        (["verify"], ["OK", "2 commits, 8 events, 1 concept"]),
        (["digest", "--since", "2026-04-01"], ["no messages in that range"]),
        (["verify", "--scope", "other"], ["Nothing was ever written"]),
        (["digest", "--scope", "other"], ["`other` has no messages"]),
    ],
    ids=lambda value: " ".join(value[:2]),
)
def test_each_reading_command_shows_its_evidence_and_reasons(cli, filled, arguments, shown):
    outcome = cli(*arguments)
    assert outcome.code == 0
    assert [part for part in shown if part not in " ".join(outcome.out.split())] == []


def test_a_list_that_is_cut_says_so(cli, filled):
    outcome = cli("residuals", "--limit", "1", "--format", "json")
    assert [line["id"] for line in outcome.lines] == ["m6"]
    assert "--limit 0" in outcome.err


def test_verify_exits_1_on_a_mismatch(cli, filled):
    sql(".rifflebox", "UPDATE concepts SET support = 6")
    outcome = cli("verify")
    assert outcome.code == 1
    assert "c1 counts 6 voices" in outcome.out


def test_a_policy_is_stored_and_applies_until_another_is_given(cli, csv_file):
    Path("policy.toml").write_text('[batch]\nsize = 2\n[sources.tickets]\ntier = "customer"\ncolumns.text = "Body"')
    for prefix, options in (("a", ["--policy", "policy.toml"]), ("b", [])):
        cli("run", csv_file([{"Body": f"{prefix} {n}"} for n in range(2)]), "--source", "tickets", *options)
    assert [line["cause"] for line in cli("log", "--format", "json").lines] == ["batch-full", "batch-full", "policy"]
    assert {line["tier"] for line in cli("export", "events").lines} == {"customer"}


def test_columns_that_the_policy_maps_for_another_source_are_pointed_out(cli, csv_file):
    Path("policy.toml").write_text('sources.tickets.columns.author = "Who"')
    outcome = cli("run", csv_file([{"Who": "ann", "text": "ok"}]), "--policy", "policy.toml")
    assert "columns for `tickets` were not used; to use them, pass --source" in outcome.err


def test_ctrl_c_says_how_to_go_on_and_the_digest_says_that_messages_wait(cli, feedback, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("rifflebox.cli.progress._Reporter.advanced", interrupt)
    outcome = cli("run", feedback)
    assert (outcome.code, "Run the same command again" in outcome.err) == (130, True)
    assert "If a run was interrupted, run it again" in cli("digest").out


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_even_the_full_digest_lists_no_ids_of_messages(cli, demo_store, form):
    alert = json.loads(cli("digest", "--format", "json", "--store", demo_store).out)["exceptions"][0]
    printed = cli("digest", "--all", "--format", form, "--store", demo_store).out
    assert [own for own in alert["events"] if own in printed] == []


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("[batch]\nsise = 5", ["policy.toml", "unknown key `batch.sise`", "Did you mean `size`"]),
        ("colour = 1", ["unknown key `colour`", "Use one of: model, batch"]),
        ("[sources.shop]\nteir = 1", ["`sources.shop.teir`", "Did you mean `tier`"]),
        ('[sources.shop]\ntier = "king"', ["`sources.shop.tier`", "'authority'"]),
        ("batch.size = 0", ["`batch.size`", "greater than or equal to 1"]),
        ("screening.suspect = 0.9", ["suspect must not be above quarantine"]),
        ("[batch", ["not valid TOML", "at "]),
    ],
)
def test_a_bad_policy_gets_one_line_and_nothing_is_stored(cli, feedback, policy, words):
    Path("policy.toml").write_text(policy)
    assert cli("run", feedback, "--policy", "policy.toml").is_one_line_error(*words)
    assert not Path(".rifflebox").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "missing.csv"], ["missing.csv does not exist", "Check the path"]),
        (["run", "/dev/null"], ["not a file or a folder"]),
        (["run", "feedback.csv", "--timezone", "Mars"], ["'Mars'", "Europe/Berlin"]),
        (["run", "feedback.csv", "--encoding", "hex"], ["'hex'", "name an encoding"]),
        (["run", "feedback.csv", "--dates", "dmy"], ["'month-first' or 'year-first'"]),
        (["run", "feedback.csv", "--policy", "missing.toml"], ["missing.toml", "Check the path"]),
        (["run", "feedback.csv", "--column", "text"], ["FIELD=NAME"]),
        (["run", "feedback.csv", "--column", "text="], ["--column text=NAME"]),
        (["run", "feedback.csv", "--column", "colour=text"], ["Cannot use 'colour'"]),
        (["run", "feedback.csv", "--column", "rating=stars"], ["no `stars` column"]),
        (["run", "feedback.csv", "--source", ""], ["Give the source a name"]),
        (["run", "feedback.csv", "--store", "feedback.csv"], ["Cannot use the store", "a folder"]),
        (["digest", "--store", "elsewhere"], ["no store at elsewhere", "rifflebox run"]),
        (["digest", "--store", "mysql://localhost/x"], ["a folder or a postgresql:// URL"]),
        (["digest", "--since", "monday"], ["Cannot read 'monday' as a time for --since.", "2024-01-31"]),
        (["digest", "--known-at", "monday"], ["as a time for --known-at."]),
        (["digest", "--last", "while"], ["as a length of time for --last."]),
        (["show", "c99"], ["has no 'c99'"]),
        (["show", "e" + "9" * 30], ["has no"]),
    ],
    ids=lambda value: " ".join(value)[:30],
)
def test_a_mistake_gets_one_line_that_says_what_to_do(cli, filled, arguments, words):
    assert cli(*arguments).is_one_line_error(*words)


def test_a_store_from_a_newer_version_gets_one_line(cli, filled):
    sql(".rifflebox", "UPDATE alembic_version SET version_num = '0999'")
    assert cli("digest").is_one_line_error("newer Rifflebox", "Upgrade")


def test_a_damaged_ledger_gets_one_line(cli, filled):
    Path(".rifflebox/ledger.sqlite3").write_text("not a database, " * 500)
    assert cli("digest").is_one_line_error("restore it from a backup")


def test_a_refused_login_does_not_print_the_password(cli, postgres_url):
    outcome = cli("digest", "--store", re.sub(r"//[^@/]*@", "//nobody:hunter2@", postgres_url))
    assert outcome.is_one_line_error("Cannot use the store", "Check the URL")
    assert "hunter2" not in outcome.err


def test_users_text_stays_text_in_a_terminal(cli, csv_file):
    hostile = "[bold red]x[/] [/nope] :smile: \x1b]0;title\x07 \x1b[2J \x9b2J \u202e \r"
    rows = messages([f"{text} \x9b2J [/nope]" for text in BILLING], version="\x9b2J [/nope] \x07")
    rows += [{"id": hostile, "text": hostile, "time": hostile, hostile.replace("\r", ""): "x"}]
    outcomes = [cli("run", csv_file(rows, "\x1b[2J.csv"), *options) for options in (["--dry-run"], [])]
    commands = [("digest", "--all"), ("concepts",), ("residuals",), *(("show", ref) for ref in ("c1", "e6", "k2"))]
    commands += [("quarantine", "list"), ("quarantine", "show", "e6"), ("scan", "\x1b[2J.csv")]
    commands += [("quarantine", "confirm", "e1", "--note", hostile), ("show", "e1"), ("log", "--people")]
    commands += [("themes",), ("concepts", "teach", "c1"), ("concepts", "audit", "c1")]
    commands += [("rollback", "--source", "feedback", "--dry-run")]
    outcomes += [cli("export", "events", "--format", "csv")]
    outcomes += [cli(*command, "--format", output) for command in commands for output in ("text", "json")]
    outcomes += [cli("export", "events"), cli("show", "\x1b[2J")]
    assert [outcome.code for outcome in outcomes] == [0] * (len(outcomes) - 1) + [1]
    assert not any(re.search("[\x1b\x07\x9b\u202e\r]", outcome.out + outcome.err) for outcome in outcomes)
    assert "[bold red]x[/] [/nope] :smile: <U+001B>" in cli("show", "e6").out


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(feedback):
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, "run", feedback], stdout=subprocess.DEVNULL, stderr=theirs, env=environment):
        os.close(theirs)
        drawn = b""
        while b"8/8" not in drawn:
            drawn += os.read(ours, 4096)
    os.close(ours)
    assert "━".encode() in drawn


def test_a_reader_that_stops_early_causes_no_traceback(demo_store):
    command = [*COMMAND, "export", "events", "--store", demo_store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["id"] == "L0001"
        process.stdout.close()
        assert process.stderr.read() == b""


def _loaded_by(*arguments):
    done = subprocess.run([sys.executable, "-v", *COMMAND[1:], *arguments], capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "rifflebox.cli" in loaded
    return loaded


def test_help_loads_no_model_database_or_table_library():
    assert not _loaded_by("--help") & {"fastembed", "onnxruntime", "sqlalchemy", "polars", "qdrant_edge", "numpy"}


def test_reading_loads_no_library_that_only_writing_needs(demo_store):
    heavy = {"alembic", "fastembed", "jinja2", "phonenumbers", "py3langid", "scipy.sparse", "scipy.special"}
    assert not _loaded_by("digest", "--store", demo_store) & {*heavy, "onnxruntime"}
    assert not _loaded_by("ask", "Do people have trouble with logging in?", "--store", demo_store) & heavy


def test_help_says_what_every_command_does(cli):
    assert [line for line in cli("--help").out.partition("Commands:\n")[2].splitlines() if len(line.split()) < 2] == []


def test_a_run_that_adds_a_little_to_a_large_scope_prints_the_days_that_it_brought(cli, csv_file, monkeypatch):
    def covered(rows):
        return json.loads(cli("run", csv_file(rows), "--format", "json").out)["messages"]

    monkeypatch.setattr("rifflebox.insights.periods._QUICK_TO_DIGEST", 100)
    assert covered(usual(1, 20)) == 400
    assert covered(usual(21, 21)) == covered(usual(21, 21)) == 140
    assert covered(days(12, 12, LOGIN[2:], 5)) == 205
    assert covered(messages(LOGIN, "undated")) == 430
