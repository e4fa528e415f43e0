"""The store of record, on SQLite or PostgreSQL. The only package that speaks SQL."""
