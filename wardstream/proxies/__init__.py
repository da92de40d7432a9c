"""Proxies that sit in an agent's path, so that verdicts bind with no change to its code. Each has a folder."""
