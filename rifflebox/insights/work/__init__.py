"""Following a concept or an incident from its finding to its fix."""
