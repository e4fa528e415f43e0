"""Defining and auditing concepts, and looking after themes, in a terminal."""

import re
import shlex

import pytest

from tests.support import BILLING, LOGIN, concept_about, feed, messages


@pytest.fixture
def login(box):
    feed(box, messages(LOGIN + BILLING))
    return concept_about(box, "login").id


def suggested(printed, command):
    return shlex.split(re.search(f"rifflebox ({command} .*)", printed)[1])


def test_define_prints_one_object_with_its_id(cli, box, login):
    (made,) = cli("concepts", "define", "Billed twice", "--example", BILLING[0], "--format", "json").lines
    assert box.show(made["id"]).concept.label == "Billed twice"


def test_define_shows_its_matches_and_commands_that_work(cli, csv_file):
    where = ["--store", "my store", "--scope", "shop"]
    cli("run", csv_file(messages(LOGIN + BILLING)), *where)
    printed = cli("concepts", "define", "Double billing", "--example", BILLING[0], *where).out
    assert re.match(r"c\d+  Double billing: 5 messages", printed)
    assert re.search(f"^e6 +yes +{BILLING[0]}", printed, re.MULTILINE)
    marks = iter(["e6", "e7"])
    taught = cli(*(next(marks) if it == "EVENT" else it for it in suggested(printed, "concepts teach"))).out
    assert "1 right and 1 wrong" in taught and "Double billing: 5 messages" not in taught
    assert "undone: teach c" in cli(*suggested(taught, "undo")).out


def test_an_audit_lists_what_is_unanswered_and_estimates_from_the_rest(cli, login):
    assert "5 messages counted. None has been judged yet" in cli("concepts", "audit", login).out
    printed = cli("concepts", "audit", login, "--right", "e1", "--wrong", "e2").out
    assert set(re.findall(r"^(e\d+) +yes", printed, re.MULTILINE)) == {"e3", "e4", "e5"}
    assert "From the 2 judged, the share that belongs here is about 50% (between" in " ".join(printed.split())


def test_on_a_terminal_an_audit_asks_and_keeps_the_answers_given_before_ctrl_c(cli, box, login, monkeypatch):
    typed = ["y", "perhaps", "No", "s", "yes"]

    def answer(_):
        if not typed:
            raise KeyboardInterrupt
        return typed.pop(0)

    monkeypatch.setattr("builtins.input", answer)
    for stream in ("sys.stdin", "sys.stdout"):
        monkeypatch.setattr(f"{stream}.isatty", lambda: True)
    printed = cli("concepts", "audit", login).out
    assert [each.answer for each in box.audit(login).cases[:5]] == [True, False, None, True, None]
    assert "about 67%" in " ".join(printed.split())


def test_a_theme_is_named_wherever_its_concepts_and_messages_are_shown(cli, box, login):
    assert "“Signing in”" in cli("themes", "move", login, "Signing in").out
    theme = box.show(login).concept.theme
    assert f"rename {theme} from “Signing in” to “Access”" in cli("themes", "rename", theme, "Access").out
    for command in (["themes"], ["show", theme]):
        listed = rf"^{theme}  Access \(5 messages, 1 concept\)\n  {login} +5 messages  problem"
        assert re.search(listed, cli(*command).out, re.MULTILINE)
    for ref in (login, "e1"):
        assert re.search(f"^theme +{theme} Access", cli("show", ref).out, re.MULTILINE)


def test_a_merged_theme_forwards_to_its_survivor(cli, box, login):
    billing = concept_about(box, "billed").id
    for concept, title in ((login, "Access"), (billing, "Money")):
        box.move_to_theme(concept, title)
    gone, kept = (box.show(each).concept.theme for each in (login, billing))
    assert f"into {kept} “Money”" in cli("themes", "merge", gone, kept).out
    shown = cli("show", gone)
    assert shown.err == f"{gone} was merged into {kept}.\n"
    assert shown.out.startswith(f"{kept}  Money (10 messages, 2 concepts)")
