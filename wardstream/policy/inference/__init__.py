"""A tool's profile, worked out from its definition.

A name says what a tool does, and its arguments' names say what they hold. Everything else is a stranger's word, and
can only add to that: a higher risk, or more arguments to check.
"""
