"""An agent's answer: the URLs that showing it would load or offer, and whether one could carry data out."""
