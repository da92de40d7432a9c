"""A module for each kind of record that changes a whole chain, named as in `topics/kinds.py`. Each has its `RULES`."""
