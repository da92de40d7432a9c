"""Putting the proxy in front of the servers in a host's configuration, and taking it away again."""
