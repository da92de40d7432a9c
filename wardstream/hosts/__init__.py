"""Where agents run: Claude Code, MCP and frameworks. They reach the service as any client does."""
