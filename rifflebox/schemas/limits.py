"""Stated limits. Input past one is refused; input within them is never cut."""

MESSAGE_CHARACTERS = 100_000
ROW_CHARACTERS = 2_000_000
NESTING = 64
NAME_CHARACTERS = 256
LABEL_CHARACTERS = 120
NOTE_CHARACTERS = 2_000
