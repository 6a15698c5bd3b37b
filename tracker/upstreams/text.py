"""Bytes from outside become text that is safe to store, whichever editor saved them."""

import codecs
import re

_MARKS = (
    # The UTF-32 little-endian mark begins with the UTF-16 one, so it is tried first.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def unicode_encoding(content: bytes) -> str:
    """The encoding that a byte-order mark or the rhythm of zero bytes proves, or an empty string."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:2000]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 40:
        return "utf-16-le" if odd > even else "utf-16-be"
    return ""


def decode(content: bytes) -> str:
    """Never fails: a stray byte in an upstream's file must not cost the rest of it."""
    if encoding := unicode_encoding(content):
        return content.decode(encoding, errors="replace")
    text = content.decode("utf-8", errors="replace")
    damaged = text.count("\ufffd")
    beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    return content.decode("cp1252", errors="replace") if damaged > beyond_ascii / 2 else text


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and nothing can encode half a surrogate pair."""
    return _UNSTORABLE.sub("\ufffd", text)


def without_colours(text: str) -> str:
    """Output that is copied or piped from a terminal keeps its colour codes."""
    return _COLOUR.sub("", text)


def unix_lines(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
