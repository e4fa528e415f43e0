"""From waiting events to concepts. `matching` and `naming` decide and are pure; the rest read and write for them."""
