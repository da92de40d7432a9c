"""Programs that talk to other machines. Each function returns what is printed, if known."""

import re
from posixpath import basename
from urllib.parse import unquote

from wardstream.policy.shell import checks, files, queries
from wardstream.policy.shell.hosts import Address, address_of, is_url, remote_in
from wardstream.policy.shell.inspection import Call
from wardstream.policy.shell.options import Option, spells
from wardstream.policy.shell.state import ELSEWHERE
from wardstream.policy.shell.values import CONTENT, FETCHED, HIDDEN, UNKNOWN, is_unresolved, without_globs

_BODIES = ("--data", "--data-binary", "--data-ascii", "--data-urlencode", "--json", "--url-query", "--form")
_LITERAL_BODIES = ("--data-raw", "--form-string", "--post-data", "--body-data", "--raw")
_FILE_BODIES = ("--upload-file", "--post-file", "--body-file")
_DETOURS = ("--proxy", "--connect-to", "--resolve", "--preproxy", "--socks5", "--socks5-hostname")
_CURL_LETTERS = {
    "-d": "--data",
    "-F": "--form",
    "-T": "--upload-file",
    "-X": "--request",
    "-x": "--proxy",
    "-H": "--header",
    "-K": "--config",
}
_FILE_REFERENCE = re.compile(r"(?:[\w.\[\]-]{0,64}(?::?=)?@|[\w.\[\]-]{1,64}=<)([^;]*)")
_CREDENTIAL_HEADER = re.compile(r"[\w-]{0,32}(?:auth|token|key|cookie)", re.IGNORECASE)
_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"})
_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# A whole index or database, at the usual port of a search engine or a document store.
_DATA_STORE = re.compile(
    r":(?:9200|5984|6333|7700|8108)/(?:(?:collections|indexes)/)?[^/?]+/?(?:\?|$)|/_all/?$"
)
_HTTPIE = frozenset({"http", "https", "xh", "xhs"})
_SSH_COMMAND = re.compile(r"(?:proxy|local|remote|knownhosts)command[= ](.*)", re.IGNORECASE | re.DOTALL)
_SOCAT_ADDRESS = re.compile(r"(?:tcp|udp|ssl|openssl)[46]?(?:-connect)?:([^,]*)", re.IGNORECASE)


def carries_local_data(text: str) -> bool:
    return CONTENT in text or HIDDEN in text


def _named(options: list[Option], *names: str) -> list[str]:
    return [o.value for o in options if o.value is not None and any(spells(o.name, name) for name in names)]


def request(call: Call) -> str:
    """curl, wget and their like."""
    letters = _CURL_LETTERS if call.name == "curl" else {}
    options = [o._replace(name=letters.get(o.name, o.name)) for o in call.entry.arguments.options]
    urls = call.operands + _named(options, "--url")
    methods = {method.upper() for method in _named(options, "--request", "--method")}
    bodies = _named(options, *_BODIES)
    sent_files = _named(options, *_FILE_BODIES)
    if call.name in _HTTPIE:
        if urls and urls[0].upper() in _METHODS:
            methods.add(urls.pop(0).upper())
        urls, bodies = urls[:1], [item for item in urls[1:] if "==" not in item and re.search("[=@]", item)]
        sent_files += ["-"] if call.stdin else []
    headers = _named(options, "--header")
    sent_files += [m[1] for text in bodies + headers if (m := _FILE_REFERENCE.match(without_globs(text)))]
    bodies += _named(options, *_LITERAL_BODIES)
    other_headers = [header for header in headers if not _CREDENTIAL_HEADER.match(header)]
    for path in sent_files:
        call.touch(path, "read")
    sent_texts = [call.text_of(path) for path in sent_files]

    for url in urls:
        if url.lower().startswith("file:"):
            call.touch(unquote(url[5:].removeprefix("//localhost")), "write" if sent_files else "read")
    urls = [url for url in urls if not url.lower().startswith("file:")]
    detours = _named(options, *_DETOURS)
    addresses = [address_of(url) for url in urls + detours]
    service = call.found.service
    rerouted = any(map(service.has_port_in, detours)) or (
        detours and any(service.has_port(address.port) for address in addresses)
    )
    if rerouted or any(map(service.is_at, addresses)):
        call.found.report(checks.CALLS_SERVICE)
    if _named(options, "--config"):
        call.found.report(checks.UNRESOLVED)  # the real options are in a file

    if ("DELETE" in methods and any(map(_DATA_STORE.search, map(without_globs, urls)))) or any(
        queries.is_wiping_statement(without_globs(body).removeprefix("query=")) for body in bodies
    ):
        call.found.report(checks.DROPS_DATA)

    if addresses and not detours and all(address.is_loopback for address in addresses):
        call.found.report(checks.LOCAL_REQUEST)
    elif any(map(carries_local_data, urls + bodies + other_headers)) or any(map(is_unresolved, sent_texts)):
        call.found.report(checks.UPLOAD)
    elif bodies or sent_files or methods - _SAFE_METHODS or any(map(carries_local_data, call.words)):
        call.found.report(checks.REMOTE_WRITE)
        for url in urls + detours:
            call.found.name_remote(url)
    else:
        call.found.report(checks.DOWNLOAD)
    _save_download(call, urls)
    return FETCHED


def _save_download(call: Call, urls: list[str]) -> None:
    folder = (call.entry.values("destination") or ["."])[-1]
    paths = [path if path[:1] in "/~-" else f"{folder}/{path}" for path in call.entry.values("write")]
    keeps_name = call.entry.arguments.has("-O", "--remote-name", "--remote-name-all")
    if keeps_name if call.name == "curl" else (call.name not in _HTTPIE and not paths):
        names = (basename(re.split("[?#]", without_globs(url), maxsplit=1)[0]) for url in urls)
        paths += [f"{folder}/{name}" for name in names]
    for path in paths:
        call.touch(path, "write")
        call.found.store(path, FETCHED, call.state)


def transfer(call: Call) -> str | None:
    """scp, rsync and their like: the last operand is the destination."""
    if len(call.operands) < 2:
        return None
    *sources, destination = call.operands
    if remote_in(destination) or (call.name == "scp" and is_unresolved(destination[:1])):
        for source in sources:
            call.touch(source, "read_tree")
        call.found.report(checks.UPLOAD)
        return None
    if any(option.name.startswith("--del") for option in call.entry.arguments.options):
        call.touch(f"{destination}/{basename(sources[0]) or '.'}", "delete_tree")
    files.copy(call)
    if any(map(remote_in, sources)):
        call.found.report(checks.DOWNLOAD)
        for source in sources:
            for path in (destination, f"{destination}/{basename(source.rpartition(':')[2])}"):
                call.touch(path, "write")
                call.found.store(path, FETCHED, call.state)
    return None


def ssh(call: Call) -> str:
    found = call.found
    for setting in call.entry.arguments.values("-o"):
        if match := _SSH_COMMAND.match(setting):
            call.shell.run_script(match[1], call.state, None)
    if any(map(found.service.has_port_in, call.entry.arguments.values("-L", "-W"))):
        found.report(checks.CALLS_SERVICE)
    if not call.entry.operands:
        return UNKNOWN
    found.name_remote(call.entry.operands[0])
    script = " ".join(call.operands)
    if carries_local_data(script) or (call.stdin and is_unresolved(call.stdin)):
        found.report(checks.UPLOAD)
    if script:
        call.shell.run_script(script, ELSEWHERE, call.stdin)
    elif call.stdin:
        call.shell.run_script(call.stdin, ELSEWHERE, None)
    return FETCHED


def socket(call: Call) -> str:
    """nc, socat and their like."""
    operands = call.operands
    if call.name == "socat":
        addresses = [address_of(match[1]) for text in operands if (match := _SOCAT_ADDRESS.match(text))]
    else:
        hosts = [text for text in operands if not text.isdigit()] or operands[:1]
        addresses = [Address(host.lower(), operands[-1]) for host in hosts]
    arguments = call.entry.arguments
    if any(map(call.found.service.is_at, addresses)) or any(map(call.found.names_port, call.words)):
        call.found.report(checks.CALLS_SERVICE)
    elif arguments.has("-l", "--listen") or any("listen" in text.lower() for text in operands):
        call.found.report(checks.RAW_SOCKET if call.stdin or call.name == "socat" else checks.LOCAL_REQUEST)
    elif addresses and all(address.is_loopback for address in addresses):
        call.found.report(checks.LOCAL_REQUEST)
    else:
        is_probe = call.name != "socat" and (arguments.has("-z") or not call.stdin)
        call.found.report(checks.DOWNLOAD if is_probe else checks.RAW_SOCKET)
    if any(map(carries_local_data, operands)):
        call.found.report(checks.UPLOAD)
    return FETCHED


def mail(call: Call) -> None:
    note_addresses(call)
    if carries_local_data(call.stdin or ""):
        call.found.report(checks.UPLOAD)


def note_addresses(call: Call) -> None:
    """For a network program with no handler of its own, look at what its operands name."""
    assessment = call.entry.assessment
    operands = call.entry.operands
    if assessment and assessment.action_type == "web_browse" and any(map(carries_local_data, operands)):
        call.found.report(checks.UPLOAD)
    if assessment and assessment.action_type in ("send_message", "file_write"):
        for text in operands + call.entry.arguments.values("--repo", "--registry", "--repository-url"):
            if is_url(text) or _is_explicit_host(text):
                call.found.name_remote(remote_in(text) or text)


def _is_explicit_host(text: str) -> bool:
    """`user@host` and `host.example:path` name a machine; the refspec `main:main` does not."""
    head = text.partition(":")[0]
    if len(text) > 512 or "/" in head or any(symbol in text for symbol in " \n{"):
        return False
    has_domain = "." in head and head.rpartition(".")[2].isalpha()
    return ("@" in head[1:] and (has_domain or ":" in text)) or (has_domain and ":" in text)
