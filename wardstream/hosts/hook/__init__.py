"""What any host's hook needs. A host fills in `host.Host` and `host.Event`, and `process` does the rest.

`process` starts for every tool call, so it, the modules it imports and a host's own use only the lightest of the
standard library: no pathlib, typing, dataclasses, http.client or SDK. `light` stands in for json and socket, and `re`
is imported only where it is needed.
"""
