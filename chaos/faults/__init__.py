"""Each fault returns its evidence of having struck, and raises `NeverHappened` if it has none."""
