"""The stated limits. Sizes are in bytes of UTF-8; lengths are in characters."""

MIB = 1 << 20

TEXT_SIZE = MIB
ARGUMENTS_SIZE = MIB
ARGUMENTS_DEPTH = 64
DESCRIPTION_SIZE = 64 << 10
POLICY_SIZE = MIB
ID_LENGTH = 512
PATH_LENGTH = 4096
AFTER_COUNT = 128
SNIPPET_LENGTH = 4096
PROOFS_A_REQUEST = 10_000
SESSIONS_AN_ERASURE = 10_000

# JSON escapes make one byte six at worst, so a request within the limits above fits.
EVENT_SIZE = 8 * MIB
# A value takes two bytes at least, so arguments within their limit fit.
EVENT_VALUES = 550_000
SIGN_IN_SIZE = 8 << 10

HEAD_SIZE = 64 << 10
HEADER_COUNT = 128
PIPELINED_REQUESTS = 32
CONNECTIONS = 4096
MONITOR_CONNECTIONS = 64

STALL_SECONDS = 20
SLOWEST_BYTES_A_SECOND = 8 << 10
IDLE_SECONDS = 30
STREAM_STALL_SECONDS = 900

PAGE_ROWS = 1000
PAGE_APPROVALS = 100
MOST_PAGE_ROWS = 10_000
PAGE_SIZE = 4 * MIB

REPLAY_SECONDS = 3600
REPLAY_EVENTS = 100_000

WAITING_REQUESTS = 1024
WAITING_SIZE = 64 * MIB

LONGEST_WAIT_SECONDS = 60
SCAN_SECONDS_A_MIB = 240


def scan_allowance(text: str) -> float:
    """The seconds that a caller waits for this text's scan, on top of its usual patience."""
    return SCAN_SECONDS_A_MIB * len(text) / MIB


RECEIVERS_AN_ANSWER = 32
RECEIVERS_AN_AGENT = 10_000
OFFERS_KEPT = 1024
OFFER_SECONDS = 24 * 3600
