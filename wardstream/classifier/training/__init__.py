"""Training of the built-in model. It needs the `train` extra, and nothing at run time imports it."""
