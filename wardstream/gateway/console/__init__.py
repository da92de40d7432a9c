"""The console: static pages over the HTTP API, and the sign-ins that stand in for a token."""
