"""Who sent a message or asked for an action, and how far they are trusted."""
