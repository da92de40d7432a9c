"""The trail as files: signed bundles, and formats for analysis."""
