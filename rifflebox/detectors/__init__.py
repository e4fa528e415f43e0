"""Who a message came from, and whether it is aimed at a machine."""
