"""The decide stage: the one writer of a chain."""
