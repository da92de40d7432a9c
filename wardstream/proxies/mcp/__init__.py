"""The proxy between an MCP client and one server.

`relay` pairs each request with its answer. On the way out, `admission` judges the server and `calls` gates a call,
once `catalogue` has registered the tools. On the way back, `screening` scans all that the server says.
"""
