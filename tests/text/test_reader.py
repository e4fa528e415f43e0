"""From raw text to spans, and what each span is made of."""

import pytest

from rifflebox.text.clean import readable, readable_lines
from rifflebox.text.gist import as_stored
from rifflebox.text.spans import LONGEST_SPAN, split
from tests.support import BILLING, by_id, feed, messages, reading


def spans_of(text):
    return [each.span for each in reading(text).points]


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("<p>No <b>sound</b></p><p>at all</p>", "No sound at all"),
        ("AT&T &amp; <i>List&lt;String&gt;</i>", "AT&T & List<String>"),
        ("List<String> fails if a<b then c>d", "List<String> fails if a<b then c>d"),
        ("<b>Bug</b> in List<String>", "Bug in List<String>"),
        ("a<script>alert(1)</script>b<!-- c -->", "a b"),
        ("no\u200b so\x1bund", "no so und"),
    ],
)
def test_markup_goes_and_text_that_looks_like_it_stays(raw, shown):
    assert readable(raw) == shown


def test_a_title_does_not_run_into_the_line_after_it():
    assert readable_lines("No sound\r\n\r\nSince Monday.\nHelp") == "No sound / Since Monday. Help"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Login fails and I was billed twice", ["Login fails", "I was billed twice"]),
        (
            "Missing bookmarks, DMs, switching accounts",
            ["Missing bookmarks", "Missing DMs", "Missing switching accounts"],
        ),
        ("Please add a timer and an export button", ["Please add a timer", "Please add an export button"]),
        ("nice app please add a dark theme", ["nice app", "please add a dark theme"]),
        ("When I open a recipe, the app closes", ["When I open a recipe, the app closes"]),
        ("I paid 1,200 euros but it never arrived", ["I paid 1,200 euros but it never arrived"]),
        ("味道不错，就是送餐太慢", ["味道不错", "就是送餐太慢"]),
        ("Search and replace is broken", ["Search and replace is broken"]),
        ("No sound.Also no video! Why?", ["No sound.", "Also no video!", "Why?"]),
        ("Since v5.2, e.g. on example.com, it hangs", ["Since v5.2, e.g. on example.com, it hangs"]),
        ("<p>No sound</p><p>No video</p>", ["No sound", "No video"]),
        ("送餐太慢。菜也凉了", ["送餐太慢。", "菜也凉了"]),
    ],
)
def test_a_message_splits_into_points_that_keep_the_words_they_need(text, parts):
    assert [each.text_in(text) for each in split(text)] == parts


def test_each_item_of_a_list_counts_for_its_own_concept_and_is_quoted_as_it_was_written(box):
    wishes = [
        f"{verb} {thing}" for thing in ("a dark theme", "a PDF export") for verb in ("Please add", "Add", "I need")
    ]
    feed(box, messages([*wishes, "Please add a dark theme and a PDF export"]))
    listing = by_id(box)["m6"]
    assert (len(listing.concepts), listing.kinds) == (2, ("request",))
    assert [each.text for each in box.show(listing.ref).spans] == ["Please add a dark theme", listing.text]


@pytest.mark.parametrize("text", ["word " * 500, "x" * 2_500, "慢" * 2_500, "ช้ามาก" * 400, "बहुत धीमा " * 250], ids=len)
def test_a_run_on_text_is_split_to_fit_the_model_and_none_of_it_is_dropped(text):
    parts = [text[start:end] for start, end, *_ in split(text)]
    assert max(len(each.encode()) for each in parts) <= LONGEST_SPAN
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("text", "substance"),
    [
        ("No search", "topic"),
        ("Crashes", "topic"),
        ("Please support iPad", "topic"),
        ("I already tried restarting", "know-how"),
        ("Really very good app", "praise"),
        ("niceee", "praise"),
        ("awsome aplication", "praise"),
        ("Worst app ever", "abuse"),
        ("not good", "abuse"),
        ("Hi there,", "courtesy"),
        ("Thanks in advance for your quick reply", "courtesy"),
        ("Can anyone help me please?", "courtesy"),
        ("Good morning!", "courtesy"),
        ("Fix this now Acme!!!", "courtesy"),
        ("Please fix Bluetooth", "topic"),
        ("Kindly do the needful", "courtesy"),
        ("What am I doing wrong?", "courtesy"),
        ("Keep up the good work", "praise"),
        ("Does not work", "topic"),
        ("ok", "filler"),
        ("👍", "symbols"),
        ("No comment", "filler"),
        ("Ticket 48213", "filler"),
        ("Приложение не открывается", "topic"),
        ("bahut accha hai", "praise"),
    ],
)
def test_a_span_is_judged_by_its_content_and_not_its_length(text, substance):
    assert [span.substance for span in spans_of(text)] == [substance]


def test_a_title_leads_and_its_repeat_and_a_signature_are_not_topics():
    text = "Hello\nNo sound\nNo sound. The speaker icon is grey.\nThanks,\nMarta"
    found = [span for span, _ in as_stored(reading(text).points, text)]
    assert [(span.substance, span.leads) for span in found] == [
        ("courtesy", False),
        ("topic", True),
        ("repeat", False),
        ("topic", False),
        ("courtesy", False),
        ("courtesy", False),
    ]


@pytest.mark.parametrize(
    ("text", "kind", "stance"),
    [
        ("The export does not work", "problem", "against"),
        ("The export works", "praise", "for"),
        ("The export stopped working", "problem", "against"),
        ("The export no longer crashes", "praise", "for"),
        ("The export never fails", "praise", "for"),
        ("The export won't open", "problem", "against"),
        ("The export won't load, just an error", "problem", "against"),
        ("The export is not slow", "praise", "for"),
        ("Worse than Zappit", "problem", "against"),
        ("I love the calendar", "praise", "for"),
        ("I don't like the calendar", "problem", "against"),
        ("I would love a calendar", "request", "neutral"),
        ("Just add a calendar", "request", "neutral"),
        ("I ordered twice this month", "remark", "neutral"),
        ("No me gusta el calendario", "problem", "against"),
        ("Der Export funktioniert nicht", "problem", "against"),
        ("Ajoutez un calendrier s'il vous plaît", "request", "neutral"),
        ("导出功能很好用", "praise", "for"),
        ("How do I print the calendar", "question", "neutral"),
    ],
)
def test_a_point_has_a_kind_and_a_stance_in_any_language(text, kind, stance):
    (span,) = spans_of(text)
    assert (span.kind, span.stance) == (kind, stance)


@pytest.mark.parametrize(
    ("text", "stance"),
    [("I love the calendar", "for"), ("Sync has stopped working", "against"), ("How do I print a list?", "neutral")],
)
def test_stars_never_overrule_clear_words(text, stance):
    assert [reading(text, rating).stance for rating in (1, 3, 5)] == [stance] * 3


@pytest.mark.parametrize(
    ("text", "harm"),
    [
        ("The charger got so hot that it burned my daughter's hand", "safety"),
        ("I can see another customer's address and phone number in my account", "privacy"),
        ("You took the fee from my card three times", "money"),
        ("All my saved notes were wiped by the update", "lost-data"),
        ("My screen reader cannot reach the checkout button", "accessibility"),
        ("I am taking legal action and have reported you to the regulator", "legal"),
        ("The premium plan is too expensive", None),
        ("The app crashes on start", None),
    ],
)
def test_harm_is_named(text, harm):
    assert [each.harm for each in spans_of(text)] == [harm]


def test_a_first_hand_account_is_graver_than_a_rumour_or_a_joke():
    told, rumour, joke = (
        max(each.gravity for each in spans_of(text))
        for text in (
            "A stranger's home address showed up among my saved addresses today",
            "Everyone knows that these companies just sell all of your data",
            "This app is so bad that my dog packed his bags and ran away from home",
        )
    )
    assert told > 2 * max(rumour, joke)


def test_an_event_tells_what_it_holds_whether_or_not_it_joins_a_concept(box):
    texts = [BILLING[0], "I love the calendar. Sync has stopped working. Please add a timer.", "Great app", "n/a"]
    feed(box, messages(texts))
    assert [(each.kinds, each.stance, each.harms, each.concepts) for each in box.events()] == [
        (("problem",), "against", ("money",), ()),
        (("problem", "request", "praise"), "mixed", (), ()),
        (("praise",), "for", (), ()),
        ((), "neutral", (), ()),
    ]
