"""The HTTP API and the pages that `rifflebox serve` runs."""
