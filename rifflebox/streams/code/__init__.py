"""Reading a git checkout into symbols and edges. None of its code is run."""
