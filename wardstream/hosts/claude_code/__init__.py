"""Claude Code: `host` is its side of the hook, `settings` installs that, and `inventory` lists its components."""
