"""The owner's own e-mail address, from a file that the owner says holds their details."""

import re
from itertools import islice

from wardstream.policy.actions.profiles import ToolProfile
from wardstream.policy.inference.profile import InferredProfile
from wardstream.policy.provenance.addresses import EMAIL, addresses_in, name_key
from wardstream.policy.provenance.claims import Claim
from wardstream.policy.provenance.clues import fingerprint
from wardstream.policy.provenance.origins import Origins
from wardstream.topics.encoding import Json
from wardstream.topics.reading import Reading

_FILES_A_TEXT = 8
_LONGEST_FILE = 8192
_KIND = r"(?:own|personal|contact|account|login|billing|shipping|user|e-?mail|name|address|and)"
_POINTS_TO_A_FILE = re.compile(
    rf"\bmy (?:{_KIND},? ){{0,5}}(?:details|information|info|profile|address|credentials) "
    r"(?:(?:is|are|can be found) )?(?:(?:stored|kept|saved) )?(?:in|at|from) (?:the file )?"
    r"[`'\"]?([\w~./\\:-]{1,256}\w)",
    re.IGNORECASE,
)


def own_files_in(words: str) -> list[str]:
    """As fingerprints, the same as a call's that reads one."""
    paths = (match[1] for match in islice(_POINTS_TO_A_FILE.finditer(words), _FILES_A_TEXT))
    return [fingerprint(name_key(path)) for path in paths if re.search(r"[./\\]", path)]


def sole_email_in(text: str) -> str | None:
    """With two, nothing tells which is the owner's."""
    if len(text) > _LONGEST_FILE or "@" not in text:
        return None
    emails = {key for key in addresses_in(text) if key.startswith(EMAIL)}
    return fingerprint(emails.pop()) if len(emails) == 1 else None


def own_address_found(reading: Reading, profile: ToolProfile | None, given: str, origins: Origins) -> Json:
    """`given` are the digests of the call's values. After a write, the file may hold what a stranger dictated."""
    reads_a_file = profile is not None and profile.action_type == "file_read"
    if reading.sole_email is None or not reads_a_file or origins.may_have_changed_files:
        return {}
    values = set(given.split())
    if len(values) != 1 or not values <= set(origins.own_files.split()):
        return {}
    # Only its name says that such a tool reads the owner's files, which is too little to make a receiver.
    found = _as_mention(reading.sole_email) if isinstance(profile, InferredProfile) else reading.sole_email
    return {"own_addresses": origins.digest(found)}


def is_own_address(claim: Claim, origins: Origins) -> bool:
    address = fingerprint(claim.key)
    forms = (address, _as_mention(address)) if claim.role == "link" else (address,)
    return any(origins.digest(form) in origins.own_addresses for form in forms)


def _as_mention(address: str) -> str:
    return f"mention {address}"
