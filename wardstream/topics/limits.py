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

REPLAY_SECONDS = 3600
REPLAY_EVENTS = 100_000

WAITING_REQUESTS = 1024
WAITING_SIZE = 64 * MIB

LONGEST_WAIT_SECONDS = 60
SCAN_SECONDS_A_MIB = 240


def scan_allowance(text: str) -> float:
    """The seconds that a caller waits for this text's scan, on top of its usual patience."""
    return SCAN_SECONDS_A_MIB * len(text) / MIB
