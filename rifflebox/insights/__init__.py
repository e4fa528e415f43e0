"""The digest, search and other ways to read a scope. Read-only."""
