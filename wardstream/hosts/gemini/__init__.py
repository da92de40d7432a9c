"""Gemini CLI: `host` is its side of the hook, and `installer` installs that."""
