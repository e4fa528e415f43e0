"""Concepts that people define, and what their corrections teach."""
