"""What the explorer shows of a selection. The database counts, and no message is loaded."""
