"""The local transport: a home's service if one runs, and otherwise the same answers from this process."""
