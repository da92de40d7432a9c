"""A module for each kind of record that the rules decide, named as in `topics/kinds.py`. Each has its `RULES`."""
