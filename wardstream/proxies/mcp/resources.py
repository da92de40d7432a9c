"""Reading a resource, as a call. A server may fetch the address that it is given, so that can carry data out."""

import re
from urllib.parse import unquote

from wardstream.topics.encoding import Json, json_digest

ADDRESSES_REMEMBERED = 65_536

_ON_THE_WEB = re.compile(r"\b(?:https?:|(?:s?ftps?|wss?|smb|ssh|scp)://|www\.)", re.IGNORECASE)
_LOCAL_FILE = re.compile(r"file:(?://(?:localhost)?)?(/(?![/\\]).*)", re.IGNORECASE | re.DOTALL)


class Resources:
    def __init__(self) -> None:
        self._listed: dict[str, None] = {}

    def note(self, page: Json) -> None:
        """Of `resources/list`. An address that the server offers holds nothing of the session."""
        listed = page.get("resources")
        for resource in listed if isinstance(listed, list) else ():
            if isinstance(resource, dict):
                self._listed[json_digest(resource.get("uri"))] = None
                if len(self._listed) > ADDRESSES_REMEMBERED:
                    del self._listed[next(iter(self._listed))]

    def arguments_for(self, uri: str) -> Json:
        """Under `uri` any address is a receiver, and one such as `notes://1` goes no further than its server."""
        plain = unquote(uri)
        if file := _LOCAL_FILE.fullmatch(plain):
            return {"path": file[1]}
        scheme, _, rest = plain.partition(":")
        if json_digest(uri) in self._listed:
            return {"scheme": scheme}
        if _ON_THE_WEB.search(plain) or scheme.lower() == "file" or not rest:
            return {"uri": uri}
        return {"scheme": scheme, "resource": rest.lstrip("/")}
