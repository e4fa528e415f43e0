"""What the organisation accepts: made, ordered, withheld and contradicted, inside the commit that causes it."""
