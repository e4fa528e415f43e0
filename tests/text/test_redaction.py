"""The numbers and keys here are made up or are published test values."""

import base64
from statistics import mean

import pytest

from benchmarks.redaction import judged
from rifflebox import Rifflebox
from rifflebox.schemas import Policy
from rifflebox.text.personal.tagger import PERSONAL
from rifflebox.text.redact import details, redact
from tests.support import ROOT, feed, stored_bytes
from training.personal.examples import read_messages


@pytest.mark.parametrize(
    ("secret", "mark"),
    [
        ("ann.lee+shop@mail.example.co.uk", "[email]"),
        ("o'brien@example.com", "[email]"),
        ("józef@przykład.example", "[email]"),
        ("ann%40example.com", "[email]"),
        ("ann (at) example.com", "[email]"),
        ("ann [at] example [dot] com", "[email]"),
        ("ann @ example.com", "[email]"),
        ("ann\u200b<b>@</b>example.com", "[email]"),
        ("@ann_lee", "[handle]"),
        ("@ann.lee", "[handle]"),
        ("u/ann_lee", "[handle]"),
        ("(11) 91234-5678", "[phone]"),
        ("415&nbsp;555&nbsp;0132", "[phone]"),
        ("4111  1111\n1111  1111", "[card]"),
        ("+44 20 7946 0958", "[phone]"),
        ("+1 (415) 555-0132", "[phone]"),
        ("(415) 555-0132", "[phone]"),
        ("415.555.0132", "[phone]"),
        ("07700 900123", "[phone]"),
        ("06 39 98 12 34", "[phone]"),
        ("4111 1111 1111 1111", "[card]"),
        ("4111-1111-1111-1112", "[card]"),
        ("5555555555554444", "[card]"),
        ("3782 822463 10005", "[card]"),
        ("GB82 WEST 1234 5698 7654 32", "[account]"),
        ("DE89370400440532013000", "[account]"),
        ("536-90-4399", "[account]"),
        ("sk_" + "test_" + "a1b2" * 6, "[key]"),
        ("AKIA" + "IOSFODNN7EXAMPLE", "[key]"),
        ("ghp_" + "x1" * 18, "[key]"),
        ("eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln", "[key]"),
        ("9f86d081884c7d659a2feaa0c55ad015", "[key]"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\nAAAA\nBBBB\n-----END RSA PRIVATE KEY-----", "[key]"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "Mine is {} and it fails.", "(see {}), thanks", "请联系：{}。"])
def test_a_secret_is_replaced_and_the_words_around_it_stay(secret, mark, around):
    assert redact(around.format(secret)) == around.format(mark)


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("account number: 12345678", "account number: [account]"),
        ("sort code 20-00-00", "sort code [account]"),
        ("my password is hunter22x", "my password is [key]"),
        ("api_key=abc123def456&page=2", "api_key=[key]&page=2"),
        ("https://example.com/reset?code=8f3k2a&lang=en", "https://example.com/reset?code=[key]&lang=en"),
        ("https://example.com/a?X-Amz-Signature=abcdefabcdefabcdef", "https://example.com/a?X-Amz-Signature=[key]"),
        ("https://example.com/s/Xk3v9Qp2LmZ8r4Tb/dark-mode-2024", "https://example.com/s/[key]/dark-mode-2024"),
        ("see instagram.com/ann.lee", "see instagram.com/[handle]"),
        ("无法登录请联系bob@example.com谢谢", "无法登录请联系[email]谢谢"),
        ("Authorization: Basic Ym9iOmh1bnRlcjI=", "Authorization: Basic [key]"),
        ("Cookie: session=abc123XYZ789", "Cookie: session=[key]"),
        ("https://example.com/reset/550e8400-e29b-41d4-a716-446655440000", "https://example.com/reset/[key]"),
        ("facebook.com/profile.php?id=1000123", "facebook.com/[handle]"),
        ("pwd=Tr0ub4dor&3", "pwd=[key]"),
        ('my password is "blue horse 42"', 'my password is "[key]"'),
        ("postgres://bob:secret@localhost/db", "postgres://bob:[key]@localhost/db"),
        ('password: "correct horse battery"', 'password: "[key]"'),
        ("pw: Summer2024!", "pw: [key]"),
        ("PIN is 4821, cvv 123", "PIN is [key], cvv [key]"),
        ("call me on 555 0132", "call me on [phone]"),
        ("ring 4155550132 after six", "ring [phone] after six"),
    ],
)
def test_a_plain_value_is_replaced_when_the_text_says_what_it_is(text, redacted):
    assert redact(text) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "Since version 115.0.5790.170 on 2026-03-01 at 10:30:15",
        "on 01.02.2026 and 01/02/2026 and 03-04-2026 12:30",
        "error 0x80070005, code 404, bug 1548973",
        "I paid $1,299.99 for 1 000 000 points",
        "in 2019 2020 2021 2022 nothing changed",
        "my password is wrong and my account is 3 years old",
        "@media print, @5pm, logo@2x.png, @types/node, see List<String> at 127.0.0.1",
        "ports\n8080\n8081\n8082\n8083",
        'it says my password is "incorrect"',
        "my account statement of 2026-03-01",
        "SEC_ERROR_UNKNOWN_ISSUER and NS_ERROR_FAILURE",
    ],
)
def test_versions_dates_codes_and_prices_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize("what", ["password", "address", "date of birth", "account number"])
@pytest.mark.parametrize(
    "steps", [":\n1. Open settings\n2. Tap reset", ": 1. Open it 2. Log in", ":\n(1) open\n(2) tap"]
)
def test_the_numbers_of_a_list_stay(what, steps):
    assert redact(text := f"To change my {what}{steps}") == text


def test_a_teams_own_handles_stay():
    assert redact("@Larder ask @ann", ["@larder"]) == "@Larder ask [handle]"


def test_words_in_base64_are_redacted_in_place():
    spelt = base64.b64encode(b"please write to ann@example.com today").decode()
    assert base64.b64decode(redact(spelt)) == b"please write to [email] today"


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("My name is Orla Whitcombe and I was charged twice.", "My name is [name] and I was charged twice."),
        ("ur driver kwame left it at 18 fenwick close, leeds", "ur driver [name] left it at [address]"),
        ("I was born on 4 May 1979 but the form refuses it", "I was born on [birth] but the form refuses it"),
        ("Passport 548210377 is not recognised", "Passport [document] is not recognised"),
        ("My password is marmalade and it stopped working", "My password is [key] and it stopped working"),
        ("You blocked my IP 203.0.113.58 and 2001:db8::8a2e:370:7334", "You blocked my IP [ip] and [ip]"),
        ("Ich heiße Jutta Weidner und wohne in der Ahornstraße 12.", "Ich heiße [name] und wohne in der [address]."),
        ("Je m'appelle Maëlle Roussel, née le 3 mars 1988.", "Je m'appelle [name], née le [birth]."),
        ("Mi DNI es 48291736G y mi contraseña es Roble!92x", "Mi DNI es [document] y mi contraseña es [key]"),
        ("Sono Ilaria Benedetti, abito in via Tasso 9.", "Sono [name], abito in [address]."),
        ("Rückruf unter 089 / 41209 377 bitte", "Rückruf unter [phone] bitte"),
        ("Мой номер 8 (921) 555-41-07", "Мой номер [phone]"),
        ("連絡先は０８０－５１２３－４４０９です", "連絡先は[phone]です"),
        ("Refund to DE89-3704-0044-0532-0130-00 today", "Refund to [account] today"),
        ("Write to ann\\_lee@example.com", "Write to [email]"),
    ],
)
def test_personal_details_are_replaced_in_any_european_language(text, redacted):
    assert redact(text) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "Alexa will not play Adele since version 4.2.0.17",
        "The John Lewis app is slower than Bill Gates's first computer",
        "No signal on Oxford Street in London since 3 March",
        "Order 4409182736 was due on 12/03/2026",
        "Mein Passwort wird nicht angenommen, und mein Name ist falsch geschrieben.",
        "The filter showed a recipe with peanut sauce, and my son is allergic",
    ],
)
def test_what_a_team_needs_to_read_stays(text):
    assert redact(text) == text


def test_most_details_go_and_most_look_alikes_stay_in_messages_that_were_never_trained_on():
    results = [each for message in read_messages(ROOT / "benchmarks/personal") for each in judged(message)]
    assert mean(is_right for piece, is_right in results if piece.label in PERSONAL) > 0.92
    assert mean(is_right for piece, is_right in results if piece.label not in (*PERSONAL, "plain")) > 0.92


def test_redacting_again_changes_nothing_and_details_point_into_the_text():
    for message in read_messages(ROOT / "benchmarks/personal"):
        text = "ann@example.com " + "".join(piece.text for piece in message.pieces)
        edges = [at for each in details(text) for at in each[:2]]
        assert edges == sorted(edges) and edges[-1] <= len(text)
        assert redact(once := redact(text)) == once


def test_a_name_in_the_policy_stays_and_a_segment_is_read_with_its_name(store):
    row = {"id": "1", "text": "I spoke to Maren Okafor and to Tobias Lindqvist.", "version": "10.2.1.4"}
    with Rifflebox(store, policy=Policy(redaction={"keep_names": ["Maren Okafor"]})) as box:
        feed(box, [row])
        (event,) = box.events()
    assert (event.text, event.segments) == ("I spoke to Maren Okafor and to [name].", {"version": "10.2.1.4"})
    assert b"Lindqvist" not in stored_bytes(store)


def test_a_message_that_was_erased_with_its_names_in_it_stays_out(box, monkeypatch):
    row = {"text": "My name is Orla Whitcombe (orla@example.com) and I was charged twice this month."}
    with monkeypatch.context() as before_the_tagger:
        before_the_tagger.setattr("rifflebox.text.redact._tagged", lambda *_: ())
        feed(box, [row])
        box.erase(text="Orla Whitcombe")
    assert box.admit([row], source="another").admitted == 0
