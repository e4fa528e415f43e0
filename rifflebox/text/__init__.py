"""Redact, clean, split into spans and embed. Nothing here knows about stores."""
