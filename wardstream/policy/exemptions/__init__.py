"""Ways out of a false alarm: the policy's exemptions, and the leniency for a project's instruction files."""
