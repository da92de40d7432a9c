"""A made-up host that shares no word with Claude Code, and cannot ask its user."""
