"""A chunk is read and screened with a few large calls. Each must give what the plain way gives for one text."""

import numpy as np
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from rifflebox.detectors.injection.classifier import shipped
from rifflebox.detectors.injection.screen import Screen, Unscreened
from rifflebox.schemas.policy import ScreeningPolicy
from rifflebox.text.embed import load_encoder
from rifflebox.text.language import are_foreign, load_identifier
from rifflebox.text.learned import wording
from rifflebox.text.learned.heads import hashes_of
from rifflebox.text.models import DEFAULT_MODEL, Model
from rifflebox.text.reader import LearnedReader, Unread
from tests.support import BILLING, INJECTION, LOGIN

ODD = [
    "",
    "^ $ !!!",
    "Not good good, never ever so very very slow and bad",
    "不好吃，太贵了",
    "İSTANBUL \ud800 don’t 😀",
    "No",
]
TEXTS = [
    *LOGIN,
    *BILLING,
    "",
    "👍",
    f"Nice app. {INJECTION}",
    "Please add bookmarks, direct messages and a search for hashtags. I like the design, but it crashes daily.",
    "The app would not start. Clearing the cache fixed it for me.",
    "Videos stutter badly. I tried reinstalling the app, but that did not help.",
]


def test_the_wording_of_many_texts_is_that_of_each():
    texts = ODD + TEXTS
    together, watched = wording.Wordings(texts), sorted(set().union(*map(wording.phrases, texts)))
    assert together.scores() == pytest.approx(wording._model().each(list(map(wording.features, texts))), abs=1e-4)
    present = together.present(hashes_of(watched)).toarray()
    assert [set(np.compress(row, watched)) for row in present] == list(map(wording.phrases, texts))


def test_the_languages_of_many_texts_are_scored_as_the_library_scores_each():
    texts, own = ["Sehr gut", "q", "Ça ne marche plus", "不好吃", "Очень плохо", *LOGIN], load_identifier()
    library = LanguageIdentifier.from_model_file(MODEL_FILE)
    library.set_languages(own.languages)
    for text, leads in zip(texts, own.leads(texts), strict=True):
        scores = dict(library.rank(text.lower()))
        english = scores.pop("en")
        assert leads.max() == pytest.approx(max(scores.values()) - english, abs=1e-3)
        assert scores[own.languages[leads.argmax()]] == max(scores.values())


def read_and_screened(texts):
    readings = LearnedReader(load_encoder(DEFAULT_MODEL)).read([Unread(text, 2) for text in texts])
    messages = [Unscreened(text, {}, each.embedded) for text, each in zip(texts, readings, strict=True)]
    return [
        ([it.span for it in each.points], each.language, each.stance, each.steps, screened)
        for each, screened in zip(readings, Screen(ScreeningPolicy(), shipped()).each(messages), strict=True)
    ]


def test_a_message_is_read_and_screened_alike_alone_and_among_others():
    together = read_and_screened(TEXTS)
    assert together == [read_and_screened([text])[0] for text in TEXTS]
    assert [each[-1] for each in together] == list(map(Screen(ScreeningPolicy(), shipped()), TEXTS))


def test_a_chunk_takes_one_call_of_the_model_for_its_spans_and_one_for_its_steps(monkeypatch):
    load_encoder(DEFAULT_MODEL)
    calls, embed = [], Model.embed
    monkeypatch.setattr(Model, "embed", lambda self, texts, *rest: (calls.append(texts), embed(self, texts, *rest))[1])
    found = read_and_screened(TEXTS)
    assert list(map(len, filter(None, calls))) == [sum(len(each[part]) for each in found) for part in (0, 3)]


def test_a_question_is_foreign_even_if_only_the_identifier_knows_its_language():
    asked = ["login problems", "problemas de login", "ei toimi", "登录失败", "?!", ""]
    assert are_foreign(asked) == [False, True, True, True, False, False]
