"""opencode: `plugin.ts` runs inside it, and `installer` puts it there."""
