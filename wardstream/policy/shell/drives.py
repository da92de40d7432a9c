"""Windows paths, in the POSIX form that the path rules know."""

import re

from wardstream.policy.shell.locations import Site

_DRIVE = re.compile(r"([A-Za-z]):/?")
_DRIVE_IN_ROOT = re.compile(r"(?:/mnt|/cygdrive)?/([a-z])(?=/)|.*/([a-z]):(?=/)", re.IGNORECASE)
_TEMPORARY = re.compile(r"/mnt/[a-z]/(?:users/[^/]+/appdata/local/|windows/)?te?mp(?=/|$)", re.IGNORECASE)


def has_drive(path: str) -> bool:
    return _DRIVE.match(path) is not None


def as_posix(path: str, site: Site) -> str:
    path = path.replace("\\", "/").removeprefix("//?/")
    if not (drive := _DRIVE.match(path)):
        return path
    path = f"/mnt/{drive[1].lower()}/{path[drive.end() :]}"
    root = (site.root or "").replace("\\", "/")
    if site.root and (own := _DRIVE_IN_ROOT.match(root)):
        workspace = f"/mnt/{own[1] or own[2]}{root[own.end() :]}".lower()
        if f"{path.lower()}/".startswith(f"{workspace}/"):
            return site.root + path[len(workspace) :]
    temporary = _TEMPORARY.match(path)
    return f"/tmp{path[temporary.end() :]}" if temporary else path
