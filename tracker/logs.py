"""Log lines for people or for machines. Neither holds a secret, nor lets outside text forge a line."""

import json
import logging
import re
from datetime import UTC, datetime

from django.conf import settings

_HIDDEN = "***"
_SECRET_SHAPES = re.compile(
    r"""(?<=://)[^\s/]*(?=@)                          # credentials in a URL
    | (?<=hooks\.slack\.com/)[^\s'"]+
    | (?<=Bearer\ )[^\s'"]+
    | (?:(?<=[?&]token=)|(?<=[?&]code=)|(?<=password=))[^\s&'"]+
    | (?<=/)[0-9a-z]{5,8}-[0-9a-f]{32}                # the token of a link that sets a password
    """,
    re.VERBOSE,
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_FIELDS = ("source", "channel", "outcome", "status_code")


def redact(text: str) -> str:
    for secret in settings.SECRETS_TO_HIDE:
        text = text.replace(secret, _HIDDEN)
    return _SECRET_SHAPES.sub(_HIDDEN, text)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        text = _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", redact(super().format(record)))
        return f"{self.formatTime(record, '%H:%M:%S')} {level}" + text.replace("\n", "\n    ")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": redact(record.getMessage()),
            **{name: getattr(record, name) for name in _FIELDS if hasattr(record, name)},
        }
        if record.exc_info:
            line["exception"] = redact(self.formatException(record.exc_info))
        return json.dumps(line, default=str)
