"""The manual's examples work, its links lead somewhere, and it explains the words that no reference lists."""

import re
import shlex
import subprocess

import pytest

from docs import generate
from rifflebox import Rifflebox
from rifflebox.schemas import Policy, Reason, Rule
from rifflebox.schemas.oidc import OidcSettings
from rifflebox.schemas.topics import Topic
from rifflebox.streams.formats.names import SEGMENTS
from rifflebox.streams.worker.security import UNDERSTOOD
from tests.support import ROOT, copy_of

PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for pattern in ("README.md", "CHANGELOG.md", "docs/**/*.md", "deploy/*.md", "examples/*.md", "training/*.md")
    for path in sorted(ROOT.glob(pattern))
}
SIGN_IN = "docs/platform/sign-in.md"
MANUAL = {name: text for name, text in PAGES.items() if not name.startswith("docs/reference/")}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The model's arithmetic depends on the processor, so these may be numbered otherwise than on the page.
MADE_ID = re.compile(r"\b([cikp]\d+)\b")


def blocks(language, *names):
    found = [body for name in names for kind, body in FENCED.findall(PAGES[name]) if kind == language]
    assert found
    return found


def anchors(text):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def follow(name, cli):
    """Run a page's `console` blocks. "…" stands for any text, and an id for the one first seen in its place."""
    ids = {}
    for step in "".join(blocks("console", name)).split("$ rifflebox ")[1:]:
        command, _, told = step.partition("\n")
        done = cli(*shlex.split(MADE_ID.sub(lambda shown: ids.get(shown[0], shown[0]), command)))
        pattern = ""
        for n, part in enumerate(MADE_ID.split(" ".join((told or "…").split()))):
            if n % 2 == 0:
                pattern += ".*?".join(map(re.escape, re.split(r" ?… ?", part)))
            elif f"<{part}>" in pattern:
                pattern += f"(?P={part})"
            else:
                pattern += ids.get(part, rf"(?P<{part}>\b{part[0]}\d+\b)")
        found = re.fullmatch(pattern, " ".join(done.out.split()))
        assert done.code == 0 and found, (command, done)
        ids.update(found.groupdict())


def test_the_tutorial_goes_as_it_is_told(cli, monkeypatch):
    monkeypatch.setenv("RIFFLEBOX_STORE", ".rifflebox-demo")
    subprocess.run(["sh", "-e", "-c", blocks("sh", "docs/tutorial.md")[-1]], check=True)
    follow("docs/tutorial.md", cli)


def test_a_finding_is_followed_to_its_fix_as_it_is_told(demo_store, store, cli):
    copy_of(demo_store, store)
    follow("docs/product/fixes.md", cli)


def test_the_refund_example_goes_as_it_is_told(any_store, cli, monkeypatch):
    monkeypatch.setenv("RIFFLEBOX_STORE", any_store)
    (files,) = [block for block in blocks("sh", "docs/product/beliefs.md") if block.startswith("cat >")]
    subprocess.run(["sh", "-e", "-c", files], check=True)
    follow("docs/product/beliefs.md", cli)


def test_a_change_to_the_policy_is_proposed_as_it_is_told(any_store, cli, monkeypatch):
    monkeypatch.setenv("RIFFLEBOX_STORE", any_store)
    subprocess.run(["sh", "-e", "-c", *blocks("sh", page := "docs/security/policy-proposals.md")], check=True)
    follow(page, cli)


def test_workarounds_and_the_playbook_go_as_they_are_told(cli):
    subprocess.run(["sh", "-e", "-c", *blocks("sh", page := "docs/product/know-how.md")], check=True)
    follow(page, cli)


def test_the_python_examples_run(capsys):
    names = {}
    for example in blocks("python", *MANUAL):
        exec(example, names)
    assert "Login fails" in capsys.readouterr().out


def test_the_example_policies_are_valid():
    for example in blocks("toml", *MANUAL.keys() - {SIGN_IN}):
        assert Policy.from_toml(example) != Policy()


def test_the_example_settings_for_signing_in_are_valid():
    for example in blocks("toml", SIGN_IN):
        assert OidcSettings.from_toml(example, SIGN_IN).access_of(["product"]) == ("curator", ["default"])


def test_every_command_and_option_that_is_shown_exists():
    known = generate.all_commands()
    shown = re.findall(r"(?:^|`|\$ |\| |\$\()rifflebox ([a-z][^`#\n]*)", "\n".join(MANUAL.values()), re.MULTILINE)
    assert shown
    for line in shown:
        words = line.split()
        command = known.get(" ".join(words[:2])) or known[words[0]]
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", line)) <= flags | {"--help"}, line


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("product/concepts", Reason),
        ("product/input", SEGMENTS),
        ("security/threats", Rule),
        ("platform/kafka", Topic),
        ("platform/kafka", UNDERSTOOD),
    ],
    ids=["reasons", "segments", "rules", "topics", "Kafka settings"],
)
def test_a_page_names_every_word_of_its_set(name, words):
    assert [word for word in words if not re.search(rf"[`\n]{re.escape(word)}[`=]", PAGES[f"docs/{name}.md"])] == []


def test_every_link_leads_to_its_page_and_heading():
    broken = []
    for name, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", text)):
            target = (ROOT / name).parent / path if path else ROOT / name
            if not target.exists() or (anchor and anchor not in anchors(target.read_text(encoding="utf-8"))):
                broken.append((name, path, anchor))
    assert broken == []


def test_the_reference_is_what_the_code_generates():
    kept = {name.removeprefix("docs/reference/"): text for name, text in PAGES.items() if name not in MANUAL}
    made = generate.pages()
    assert [name for name in kept | made if kept.get(name) != made.get(name)] == [], "Run `make reference`."


def test_every_policy_key_and_python_method_is_explained():
    assert [key for key, _, meaning in generate.policy_keys() if not meaning] == []
    assert [name for name, it in generate.methods(Rifflebox) if not it.__doc__] == []


def test_the_readme_links_to_every_page():
    assert [name for name in PAGES if name.startswith(("docs/", "deploy/")) and name not in PAGES["README.md"]] == []
