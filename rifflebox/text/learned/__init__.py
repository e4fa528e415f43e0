"""The small models that read a message, and their weights. `training/reading` makes them."""
