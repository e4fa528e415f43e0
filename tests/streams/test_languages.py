"""Messages in other languages. The examples are model-written."""

import pytest

from rifflebox.text import embed, models
from tests.support import INJECTION, LOGIN, by_id, concept_about, feed, messages, reading

LOGIN_ABROAD = {
    "es": "No puedo iniciar sesión, el inicio de sesión falla siempre",
    "de": "Die Anmeldung schlägt jedes Mal mit einem Fehler fehl",
    "fr": "La connexion à mon compte échoue à chaque fois",
    "ru": "Не могу войти в аккаунт, вход выдаёт ошибку",
    "zh": "登录一直失败",
}
COLD_FOOD = ["饭菜送到的时候都凉了", "送来的饭菜已经凉了", "饭菜都凉了", "收到的饭菜是凉的", "饭菜凉了"]


@pytest.fixture
def without_the_model(monkeypatch):
    """Call it to give the model back."""
    monkeypatch.setenv("RIFFLEBOX_MULTILINGUAL_MODEL", "./missing")
    return lambda: monkeypatch.delenv("RIFFLEBOX_MULTILINGUAL_MODEL")


@pytest.mark.parametrize(
    ("text", "code"),
    [*((text, code) for code, text in LOGIN_ABROAD.items()), ("Good app", "en"), ("bakwas hai", "hi"), ("👍", None)],
)
def test_a_message_is_tagged_with_its_language(text, code):
    assert reading(text).language == code


def test_other_languages_join_the_english_concept_and_are_quoted_as_they_were_written(box):
    feed(box, messages(LOGIN, count=10))
    feed(box, messages(list(LOGIN_ABROAD.values()) * 3, "abroad"))
    concept = concept_about(box, "login")
    assert concept.messages == 25 and concept.label.isascii() and not box.digest().unread
    assert [each.text for each in box.show(by_id(box)["abroad4"].ref).spans] == [LOGIN_ABROAD["zh"]]


def test_a_chinese_concept_is_titled_and_keyed_with_whole_words(box):
    feed(box, messages(COLD_FOOD))
    (concept,) = box.concepts()
    assert "饭菜" in concept.label and "凉" in concept.label and concept.kind == "problem"
    assert not {"饭", "菜", "了", "的"} & set(concept.key_phrases)


def test_an_english_stream_never_asks_for_the_second_model(box, monkeypatch):
    monkeypatch.setattr(embed, "load_multilingual", pytest.fail)
    feed(box, messages([*LOGIN, "awsome aplication", "Rahul", "asdfgh", "ok", "Error 0x80070005 in libssl", "👍"]))
    assert box.digest().messages == 11


def test_messages_wait_for_the_model_and_are_read_once_it_can_be_had(any_box, without_the_model):
    mixed = f"{LOGIN[0]}. {COLD_FOOD[0]}"
    feed(any_box, messages([*LOGIN, *LOGIN_ABROAD.values(), mixed]))
    digest = any_box.digest()
    assert digest.unread == dict.fromkeys(LOGIN_ABROAD, 1) and "Not read yet: 5 messages" in digest.notes[-1]
    assert concept_about(any_box, "login").messages == 6

    without_the_model()
    feed(any_box, messages(COLD_FOOD[1:], "later"))
    assert any_box.digest().unread == {} and concept_about(any_box, "login").messages >= 9
    events = by_id(any_box)
    assert (events["m5"].kinds, events["m5"].stance, len(events["m10"].concepts)) == (("problem",), "against", 2)
    assert any_box.verify().ok


def test_run_says_why_messages_wait_and_still_prints_the_digest(cli, csv_file, without_the_model):
    outcome = cli("run", csv_file(messages([*LOGIN, LOGIN_ABROAD["de"]])))
    assert outcome.code == 0 and "ogin" in outcome.out
    assert "./missing does not exist" in " ".join(outcome.err.split())


def test_a_held_message_stays_held_when_it_is_read(box, without_the_model):
    feed(box, messages([*LOGIN, f"{LOGIN_ABROAD['de']}. {INJECTION}"]))
    without_the_model()
    feed(box, messages(LOGIN[:1], "later"))
    assert by_id(box)["m5"].status == "quarantined" and concept_about(box, "login").messages == 6


def test_another_model_is_not_taken_for_the_multilingual_one(box, monkeypatch):
    monkeypatch.setenv("RIFFLEBOX_MULTILINGUAL_MODEL", models.DEFAULT_MODEL)
    feed(box, messages([LOGIN_ABROAD["de"]]))
    assert box.digest().unread == {"de": 1}


def test_a_few_messages_that_agree_across_languages_make_a_concept(box):
    crashes = ["The app crashes when I open it", "App keeps crashing on startup", "Die App stürzt beim Start ab"]
    feed(box, messages([*crashes, COLD_FOOD[0]]))
    assert [bool(each.concepts) for each in box.events()] == [True, True, True, False]
