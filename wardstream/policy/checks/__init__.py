"""The checks that add findings to a call. Each can only make the answer stricter."""
