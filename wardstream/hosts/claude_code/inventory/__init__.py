"""The evidence for admission: what a Claude Code installation holds, and what is known against it."""
