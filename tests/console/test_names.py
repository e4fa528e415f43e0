import pytest

from rifflebox.api.arguments import checked_label, checked_name
from rifflebox.schemas.errors import InputError
from tests.console.browsing import submit

JOINED = [
    "Family 👨\u200d👩\u200d👧",
    "❤\ufe0f\u200d🔥 fans",
    "👩🏽\u200d💻",
    "🙂\u200d↔\ufe0f \U0001fa77",
    "نمی\u200cشود",
    "क्\u200dष",
    "അവന്\u200d",
]
HIDDEN = ["ad\u200dmin", "josé\u200d", "👩\u200d", "\u200d👩", "👩\u200d\u200d💻", "a\u200bb", "a\u202eb", "\u2066a"]


@pytest.mark.parametrize("check", [checked_label, lambda name: checked_name("person", name)])
def test_a_name_may_have_joiners_that_join_and_no_other_hidden_character(check):
    assert list(map(check, JOINED)) == JOINED
    for name in (*HIDDEN, "👩\U000e0041", "a\x00"):
        with pytest.raises(InputError):
            check(name)


def test_a_joined_name_is_shown_as_it_was_typed(site):
    name = " ".join(JOINED)
    admin = site.person("admin", name=name)
    assert submit(admin, "/concepts/c1", "Save the name", label=name).findtext(".//h1/bdi") == name
    assert submit(admin, "/themes/t1", "Save the title", label=name).findtext(".//h1/bdi") == name
    assert name in admin.get("/tokens").text
