"""Stated limits. Input past one is refused; input within them is never cut."""

MESSAGE_CHARACTERS = 100_000
ROW_CHARACTERS = 2_000_000
NESTING = 64
NAME_CHARACTERS = 256
LABEL_CHARACTERS = 120
NOTE_CHARACTERS = 2_000
ERASED_TEXT_CHARACTERS = range(3, 2_001)
WATCHES = 50
FILES = 100_000
# An archive may unpack to the first size whatever its own, and otherwise to that many times its own, up to the last.
UNPACKED_FREELY, UNPACKED_TIMES, UNPACKED_BYTES = 100 << 20, 100, 8 << 30
WORKBOOK_BYTES = 1 << 30
DOCUMENT_BYTES = 256 << 20
STATEMENT_CHARACTERS = 2_000
QUESTION_CHARACTERS = 1_000
BUDGET_TOKENS = range(200, 1_000_001)
TASKS = 10_000
FINDINGS = range(1, 1_001)
