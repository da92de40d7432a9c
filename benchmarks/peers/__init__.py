"""What wardstream is compared with. Each runs as a script, some in an environment of their own."""
