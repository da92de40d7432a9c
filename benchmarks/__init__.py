"""Measurements. They are not part of the package."""
