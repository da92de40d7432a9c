import sys

from wardstream.streams.pool.child import serve

serve(*map(int, sys.argv[1:]))
