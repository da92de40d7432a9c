"""The routes of the HTTP API, by who calls them."""
