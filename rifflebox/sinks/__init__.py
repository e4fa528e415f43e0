"""Records on their way out: as JSON, or to a terminal. Users' text stays text in both."""
