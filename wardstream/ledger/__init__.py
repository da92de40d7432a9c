"""Records and the rules that chain them. Nothing here stores anything."""
