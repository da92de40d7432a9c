"""What a session has learned, for the rules to read: facts from its results, and its earlier calls.

All of it is bounded, and can be erased. What is lost is noted, so that a rule which needs it fails and so matches.
"""
