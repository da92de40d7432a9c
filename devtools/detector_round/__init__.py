"""One more round of training for the built-in detector, in a fraction of the time that `detector train` takes."""
