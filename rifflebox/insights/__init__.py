"""The digest. Read-only."""
