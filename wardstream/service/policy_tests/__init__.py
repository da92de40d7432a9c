"""`policy test`: example sessions, decided in memory."""
