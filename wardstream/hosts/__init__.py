"""Where agents run, a folder each, with `hook` and `osv` to share. They reach the service as any client does."""
