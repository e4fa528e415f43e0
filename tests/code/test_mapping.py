"""What is read from a checkout, and what is not."""

import json
import sys
from pathlib import Path

import pytest

from rifflebox.schemas import InputError
from rifflebox.streams.code.wording import wording
from tests.code.checkouts import commit, edges, git, read

PYTHON = {
    "src/shop/__init__.py": "from .cards import Card",
    "src/shop/cards.py": '''
        """A docstring is shown to nobody."""
        LIMIT = "You can keep at most %d cards."

        class Payable:
            def total(self): ...

        class Card(Payable):
            def charge(self, amount):
                self.total()
                raise ValueError(f"The card ending in {self.digits} " "was declined.")

        def price(order): ...
        def save(card): ...
    ''',
    "src/shop/json.py": "def dumps(value): ...",
    "src/shop/orders.py": """
        import json
        import shop.cards
        from shop import Card
        from . import cards as wallet
        from .cards import LIMIT, save

        def pay(card: Card, order):
            amount = wallet.price(order)
            card.charge(amount)
            json.dumps(order)

        def add():
            shop.cards.save(Card())
            print(LIMIT % 3)

        def unknown(card, save):
            card.charge(1)
            save(card)
    """,
}
SCRIPTS = {
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./web/*"],}}} // as tsc writes it',
    "kit/package.json": '{"name": "@acme/kit"}',
    "kit/src/index.ts": 'export * from "./money"; export { default as Button } from "./Button";',
    "kit/src/money.ts": "export const round = (n: number) => n; export class Base { sum() {} }",
    "kit/src/Button.jsx": """
        export default function Button() { return <a className="very wide">Pay {n} now &amp; save</a> }
    """,
    "web/cart.ts": """
        import { Base, round as near } from "@acme/kit";
        export const ERRORS = { empty: "Your cart is empty.", full: "Your cart is full." };
        export class Cart extends Base {
          total = () => near(this.sum());
        }
    """,
    "web/Page.tsx": """
        import * as kit from "@acme/kit";
        import { Cart, ERRORS } from "@/cart.js";
        export function Page({ near }: Props) {
          const cart = new Cart();
          near(cart.total());
          alert(ERRORS.empty);
          alert(`Only ${left} left in ` + place + " today");
          return <kit.Button title={t("cart.gone")} />;
        }
    """,
    "web/locales/en.json": json.dumps({"cart": {"gone_other": "{{count}} items are gone", "unused": "Never shown"}}),
    "web/locales/de.json": json.dumps({"cart": {"gone": "Artikel nicht mehr da"}}),
    "old/log.js": "function write() {}\nexports.flush = function () {};\nmodule.exports.log = write;",
    "old/send.js": "module.exports = function send() {};",
    "old/main.js": """
        const { flush, log: say } = require("./log");
        const send = require("./send");
        function main() { flush(); say(); send(); }
    """,
}


def test_python_calls_are_resolved_through_imports_types_and_bases_or_left_out():
    commit("r", PYTHON)
    found, cards, orders = read("r"), "src/shop/cards.py::", "src/shop/orders.py::"
    assert edges(found, "calls") == {
        (f"{cards}Card.charge", f"{cards}Payable.total"),
        (f"{orders}pay", f"{cards}price"),
        (f"{orders}pay", f"{cards}Card.charge"),
        (f"{orders}add", f"{cards}save"),
        (f"{orders}add", f"{cards}Card"),
    }
    assert edges(found, "extends") == {(f"{cards}Card", f"{cards}Payable")}
    assert edges(found, "passes-data-to") == {
        (f"{cards}price", f"{cards}Card.charge"),
        (f"{cards}Card", f"{cards}save"),
    }
    assert edges(found, "shows") == {
        (f"{cards}Card.charge", "The card ending in {} was declined."),
        (f"{cards}LIMIT", "You can keep at most {} cards."),
        (f"{orders}add", "You can keep at most {} cards."),
    }
    assert (f"{cards}Card", f"{cards}Card.charge") in edges(found, "defines")
    assert ("src/shop/orders.py", f"{cards}Card") in edges(found, "imports")


def test_scripts_are_resolved_through_aliases_workspaces_and_requires_with_their_screen_text():
    commit("r", SCRIPTS)
    found, page, total = read("r"), "web/Page.tsx::Page", "web/cart.ts::Cart.total"
    assert edges(found, "calls") == {
        (total, "kit/src/money.ts::round"),
        (total, "kit/src/money.ts::Base.sum"),
        (page, "web/cart.ts::Cart"),
        (page, total),
        (page, "kit/src/Button.jsx::Button"),
        ("old/main.js::main", "old/log.js::flush"),
        ("old/main.js::main", "old/log.js::write"),
        ("old/main.js::main", "old/send.js::send"),
    }
    assert {text for source, text in edges(found, "shows") if source != "web/cart.ts::ERRORS"} == {
        "Pay {} now & save",
        "Your cart is empty.",
        "Only {} left in {} today",
        "{} items are gone",
        "Artikel nicht mehr da",
    }


@pytest.mark.parametrize(
    ("literal", "name", "kept"),
    [
        ("sk_live_4eC39HqLyjWDarjt", "", None),
        ("postgres://app:hunter2@db/shop", "", None),
        ("Bearer xKqPzRvTmNbWcYdL", "", None),
        ("correct horse battery staple", "WALLET_PASSPHRASE", None),
        ("Wrong password, try again.", "wrongPassword", "Wrong password, try again."),
        ("Sign in with password=hunter or the PIN 4821 instead", "", "Sign in with {} or the PIN {} instead"),
        ("Ask ops@example.com about error 404", "", "Ask {} about error 404"),
        ("{n, plural, one {# file} other {# files}} could not be saved", "", "{} could not be saved"),
        ("Half an \ud83d emoji", "", "Half an emoji"),
        ("无法保存文件", "", "无法保存文件"),
    ],
)
def test_only_the_plain_words_of_prose_are_kept_of_a_string(literal, name, kept):
    assert wording(literal, name) == kept


def test_files_that_are_not_the_products_own_or_cannot_be_read_neither_stop_it_nor_flood_it():
    code = 'def run():\n    print("Shown to a person")\n'
    files = {
        "app.py": code,
        "broken.py": f"{code}def oops(:\n".encode() + b"\xff\xfe",
        "loop_a.py": "from loop_b import *\nclass A(B):\n    def f(self): self.g()",
        "loop_b.py": "from loop_a import *\nclass B(A): pass",
        "tests/test_app.py": code,
        "dist/mine.py": "",
        ".gitattributes": "schema/** linguist-generated\ndist/mine.py -linguist-generated\n[ linguist-vendored",
        ".github/CODEOWNERS": "* @acme/all\n[broken @x\n/app.py @acme/app dev@example.com # not @this\n",
        "package.json": "[",
        "locales/en.json": "{",
        "node_modules/left/index.js": "function left() {}",
        "schema/types.py": code,
        "api.py": f"# Code generated by a tool. DO NOT EDIT.\n{code}",
        "bundle.js": "function a(){};" * 1_000,
        "huge.py": "#\n" * 600_000,
        "table.py": "".join(f"a{n}=1\n" for n in range(5_001)),
        "movie.ts": b"G\0\0",
        "deep.js": "[\n" * 2_000 + "]\n" * 2_000,
    }
    commit("r", files)
    found = read("r")
    assert found.skipped == {"binary": 1, "generated": 3, "too large": 2, "unreadable": 2, "vendored": 1}
    assert {source for source, _ in edges(found, "shows")} == {"app.py::run", "broken.py::run"}
    owners = {each.path: each.owners for each in found.symbols}
    assert (owners["app.py"], owners["dist/mine.py"]) == ("@acme/app dev@example.com", "@acme/all")


def test_nothing_in_a_checkout_makes_git_run_a_program_or_read_another_file(tmp_path, monkeypatch):
    (outside := tmp_path / "outside.py").write_text("def outside(): ...")
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    commit("r", {"app.py": "def first(): ...", ".gitattributes": "* filter=own diff=own"})
    Path("r/link.py").symlink_to(outside)
    commit("r", {"app.py": f"open('{tmp_path}/ran', 'w')\ndef second(): ..."})
    git("r", "replace", "HEAD", "HEAD^")
    for setting in ("core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "filter.own.smudge"):
        git("r", "config", setting, str(program))
    git("r", "config", "include.path", str(outside))  # git stops if it reads this, which is no configuration
    Path("r/app.py").write_text("def uncommitted(): ...")
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    assert {each.id for each in read("r").symbols} == {"r:app.py", "r:app.py::second"}
    assert not (tmp_path / "ran").exists()


def test_worktrees_and_shallow_clones_are_read_and_borrowed_or_missing_objects_are_not(tmp_path):
    git(".", "init", "--quiet", "--object-format=sha256", "long")
    assert commit("long", {"app.py": ""}) == read("long").revision
    first, second = (commit("r", {"app.py": f"def {name}(): ..."}) for name in ("first", "second"))
    git("r", "gc", "--quiet")
    git("r", "worktree", "add", "--quiet", "../tree", first)
    git("r", "config", "uploadpack.allowFilter", "true")
    git(".", "clone", "--quiet", "--depth=1", f"file://{tmp_path}/r", "shallow")
    git(".", "clone", "--quiet", "--no-checkout", "--filter=blob:none", f"file://{tmp_path}/r", "partial")
    git(".", "clone", "--quiet", "--shared", "r", "borrowing")
    assert (read("tree").revision, read("shallow").revision, read("shallow").changes) == (first, second, set())
    git(".", "clone", "--quiet", "--filter=blob:none", f"file://{tmp_path}/r", "checked-out")
    assert [[each.symbols for each in read(it).changes] for it in ("r", "checked-out")] == [["r:app.py::second"], [""]]
    for folder in ("partial", "borrowing"):
        with pytest.raises(InputError, match="use a plain or a shallow clone"):
            read(folder)


def test_a_new_commit_stores_only_its_difference_and_earlier_states_can_be_asked_for(any_box):
    first = commit("shop", PYTHON)
    before, edges_before = any_box.map_code("shop"), any_box.code()
    commit("web", SCRIPTS)
    any_box.map_code("web")
    commit("shop", {"src/shop/json.py": "def loads(text): ..."})
    after = any_box.map_code("shop")
    assert (after.opened, after.closed) == (2, 2)
    assert any_box.map_code("shop") == after.model_copy(update={"opened": 0, "closed": 0})
    assert any_box.code(known_at=before.repository.commit) == edges_before
    assert [each.name for each in any_box.repositories()] == ["shop", "web"]
    assert any_box.map_code("shop", commit=first).repository.revision == first
    any_box.remove_code("web")
    assert any_box.code() == edges_before and any_box.verify().ok


def test_a_folder_that_cannot_be_mapped_is_refused_with_what_to_do(cli, monkeypatch):
    commit("one/app", {"app.py": ""})
    commit("two/app", {"other.py": ""})
    commit("prose", {"README.md": "Hello"})
    assert cli("code", "map", "one/app").code == 0
    for arguments, advice in [
        (["one"], "Give the folder that holds `.git`"),
        (["one/app", "--commit", "--all"], "has no commit '--all'"),
        (["one/app", "--name", "a:b"], "no colon"),
        (["two/app"], "Pass a new --name"),
        (["prose"], "no Python, JavaScript or TypeScript"),
    ]:
        assert advice in cli("code", "map", *arguments).err
    for name in [name for name in sys.modules if name.startswith("rifflebox.streams.code")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    assert 'pip install "codeowners>=' in cli("code", "map", "one/app").err
    assert "one" not in (listed := cli("code", "list").out) and "app" in listed
