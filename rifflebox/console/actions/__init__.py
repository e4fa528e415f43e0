"""All that a caller can decide. Each has a route in the API and a form on a page, with the same checks."""

from rifflebox.console.actions import administering, believing, curating, following, guarding

ACTIONS = [action for module in (following, curating, believing, guarding, administering) for action in module.actions]
