"""The other paths that Gemini CLI may take a path for. It mends what a model gets wrong, after the hook has run."""
# ruff: noqa: PTH110, PTH111, PTH117, PTH118

import os

FOLDERS_SEARCHED = 200  # Gemini CLI gives up after 50.


def readings_of(path: str, project: str, *, is_searched_for: bool = False) -> list[str]:
    clean = path.replace("\0", "")
    found = [clean, clean[1:].lstrip("/\\")] if clean.startswith("@") else [clean]
    if "%" in clean or clean.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        found += [unquote(unquote(urlsplit(one).path) if one.startswith("file://") else one) for one in found]
    if is_searched_for and not os.path.isabs(clean):
        missing = [one for one in found if not os.path.exists(os.path.join(project, one))]
        found += _ending_in(tuple(one.replace("\\", "/") for one in missing), project) if missing else []
    return [one for one in dict.fromkeys(found) if one != path]


def skill_file(name: str, project: str) -> str:
    """So that its text is judged as instructions are. Its bare name stands for one that is anywhere else."""
    roots = (project, os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"))
    files = (
        os.path.join(root, own, "skills", name, "SKILL.md")
        for root in roots
        for own in (".agents", ".gemini")
    )
    return next(filter(os.path.isfile, files), name)


def _ending_in(endings: tuple[str, ...], project: str) -> list[str]:
    names, folders, found = {one.rpartition("/")[2] for one in endings}, [project], []
    for count, folder in enumerate(folders):
        if count == FOLDERS_SEARCHED:
            break
        _, inner, files = next(os.walk(folder), ("", [], []))
        folders += [os.path.join(folder, name) for name in inner if name not in (".git", "node_modules")]
        found += [os.path.join(folder, name) for name in files if name in names]
    return [one for one in found if one.endswith(endings)]
