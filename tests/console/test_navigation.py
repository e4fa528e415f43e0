from types import SimpleNamespace

from rifflebox.console.pages.navigation import SECTIONS, sections_for
from rifflebox.schemas.access import Role
from tests.console.test_access import CONSOLE


def test_each_role_is_offered_its_own_sections_and_just_the_pages_that_it_may_open():
    offered = {}
    for role in (Role.READER, Role.CURATOR, Role.SECURITY, Role.ADMIN):
        sections = sections_for(SimpleNamespace(may=lambda right, role=role: role in right.value))
        offered[role] = [each.name for each in sections]
        allowed = {tab.path for each in SECTIONS for tab in each.tabs if role in CONSOLE["GET", tab.path]}
        assert {tab.path for each in sections for tab in each.tabs} == allowed
    assert offered == {
        "reader": ["Findings", "More"],
        "curator": ["Findings", "Curate", "More"],
        "security": ["Findings", "Security", "More"],
        "admin": ["Findings", "Curate", "Security", "Admin"],
    }
