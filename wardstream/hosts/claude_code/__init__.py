"""Claude Code's hooks.

`main` starts for every tool call, so it and the modules it imports use only the lightest of the standard
library: no pathlib, typing, dataclasses, http.client or SDK.
"""
