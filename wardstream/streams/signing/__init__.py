"""Signing checkpoints."""
