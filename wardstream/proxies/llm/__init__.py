"""The proxy between an agent and its model's provider.

`server` takes a request, and one of `apis` reads it as a turn. `sessions` finds the turn's session, and
`screening` cuts what is blocked out of it. The same API then finds the calls in the reply, for `judging`.
"""
