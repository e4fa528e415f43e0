"""The facade that the command line and Python users share."""
