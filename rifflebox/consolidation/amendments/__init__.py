"""Changes to the policy itself: proposed from people's decisions, and accepted only by an admin."""
