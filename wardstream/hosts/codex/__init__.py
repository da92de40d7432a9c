"""Codex: `host` is its side of the hook, `installer` installs that, and `trust` tells whether Codex will run it."""
