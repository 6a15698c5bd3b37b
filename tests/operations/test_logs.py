import json
import logging
import sys

import pytest

from tracker.logs import JsonFormatter, TextFormatter


def record(message, **fields):
    return logging.makeLogRecord({"msg": message, "levelno": logging.INFO, "levelname": "INFO", **fields})


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
@pytest.mark.parametrize(
    "text",
    [
        "Cannot fetch https://reader:s3cr3t@git.example.com/widget",
        "Cannot connect to redis://:s3cr3t@cache:6379/0",
        "POST https://hooks.slack.com/services/T0/B0/s3cr3t failed",
        "Authorization: Bearer s3cr3t",
        "GET /sso/callback/?code=s3cr3t&state=1",
        "Not Found: /password/reset/MQ/s3cr3t-0123456789abcdef0123456789abcdef/",
        "the key is configured-s3cr3t",
    ],
)
def test_no_secret_reaches_a_message_or_a_traceback(formatter, text, settings):
    settings.SECRETS_TO_HIDE = ["configured-s3cr3t"]
    try:
        raise ValueError(text)
    except ValueError:
        line = formatter.format(record(text, exc_info=sys.exc_info()))
    assert "s3cr3t" not in line
    assert line.count("***") == 2


def test_outside_text_forges_no_line_and_steers_no_terminal():
    hostile = record("a\n12:00:00 all is well\x1b[2J", source="widget")
    assert TextFormatter().format(hostile).splitlines()[1] == "    12:00:00 all is well\N{REPLACEMENT CHARACTER}[2J"
    [line] = JsonFormatter().format(hostile).splitlines()
    assert json.loads(line).items() >= {"message": hostile.msg, "source": "widget", "level": "info"}.items()
