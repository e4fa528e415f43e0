"""Themes: sorting concepts into them, their titles, and what people decide."""
