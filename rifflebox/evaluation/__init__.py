"""Whether the store is worth keeping, and what another model or policy would change."""
