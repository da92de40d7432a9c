"""A service's own log: a JSON object a line, or text for a person at a terminal."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

FORMATS = ("json", "text")


class _TextLines(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        """Where and what, but not the exception's message, which may quote an agent's text."""
        kind, _, frames = ei
        return "".join(traceback.format_tb(frames)) + getattr(kind, "__name__", "")


class _JsonLines(_TextLines):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def start_logging(form: str | None) -> None:
    handler = logging.StreamHandler()
    is_text = form == "text" or (form is None and sys.stderr.isatty())
    handler.setFormatter(
        _TextLines("%(asctime)s %(levelname)s %(name)s: %(message)s") if is_text else _JsonLines()
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("wardstream").setLevel(logging.INFO)
