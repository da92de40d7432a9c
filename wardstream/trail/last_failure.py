"""What the last verification to finish found wrong. It is kept in the home, since the trail itself is in doubt."""

import logging
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.topics.encoding import Json, parse_object, to_json

logger = logging.getLogger(__name__)

_UNREADABLE = {"message": "a verification has failed, and the note of why cannot be read; verify again"}


class LastFailure:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._unsaved: Json | None = None

    def read(self) -> Json | None:
        if self._unsaved or self._path is None:
            return self._unsaved
        try:
            failure = parse_object(self._path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError, WardstreamError):
            return _UNREADABLE
        return failure if isinstance(failure.get("message"), str) else _UNREADABLE

    def note(self, failure: Json | None) -> None:
        """None is a pass. A home that cannot be written must not keep the result from whoever asked."""
        self._unsaved = failure
        if self._path is None:
            return
        try:
            if failure is None:
                self._path.unlink(missing_ok=True)
            else:
                write_private(self._path, to_json(failure).decode())
            self._unsaved = None
        except (OSError, WardstreamError) as error:
            logger.error("the verification's result will not outlast this process: %s", error)
