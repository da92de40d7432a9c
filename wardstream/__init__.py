"""An audit and policy pipeline for AI agents."""
