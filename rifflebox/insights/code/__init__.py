"""What is read from the map of the code. Nothing here needs the `code` extra."""
