"""Looking after a scope's themes."""

from typing import Annotated

from rifflebox.api.actions import By, Note, Param, action
from rifflebox.api.arguments import PERSON, checked_label, checked_ref, is_ref
from rifflebox.api.concepts import ConceptId
from rifflebox.api.teaching import Teaching
from rifflebox.consolidation.themes.curator import ThemeCurator
from rifflebox.schemas.access import Right
from rifflebox.schemas.limits import LABEL_CHARACTERS
from rifflebox.schemas.records import Proposal

ThemeId = Annotated[str, Param("A theme, such as t3.")]


class Theming(Teaching):
    @action("themes rename", "themes/rename", Right.CURATE, "theme", proposable=True)
    def rename_theme(
        self,
        theme: ThemeId,
        label: Annotated[str, Param(f"Up to {LABEL_CHARACTERS} characters.")],
        *,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Give a theme a title, which it then keeps."""
        return self._acting(ThemeCurator, by, note).rename(checked_ref("t", theme), checked_label(label or "") or "")

    @action("themes merge", "themes/merge", Right.CURATE, "theme", "into", proposable=True)
    def merge_themes(
        self,
        theme: ThemeId,
        into: Annotated[str, Param("The one that survives.")],
        *,
        label: Annotated[str | None, Param("A title for the theme that results.", "TEXT")] = None,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Merge one theme into another. Its id then forwards there."""
        curator = self._acting(ThemeCurator, by, note)
        return curator.merge_themes(checked_ref("t", theme), checked_ref("t", into), checked_label(label))

    @action("themes move", "themes/move", Right.CURATE, "concept", "to", proposable=True)
    def move_to_theme(
        self,
        concept: ConceptId,
        to: Annotated[str, Param("A theme's id or title. A new title makes a new theme.")],
        *,
        by: By = PERSON,
        note: Note = None,
    ) -> Proposal:
        """Move a concept to another theme, where it then stays."""
        target = checked_ref("t", to) if is_ref(to) else checked_label(to or "") or ""
        return self._acting(ThemeCurator, by, note).file(checked_ref("c", concept), target)
