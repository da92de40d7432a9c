"""Where a call's destinations and targets came from."""
