"""Asking an LLM: its tasks, the client, and batch files."""
