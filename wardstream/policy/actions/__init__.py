"""Actions: what a call is, the answer to it, and what its record keeps."""
