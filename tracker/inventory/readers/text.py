"""Bytes to text, and text to clean values."""

import re
import unicodedata

from charset_normalizer import from_bytes

from tracker.inventory.readers.records import InventoryError, Problem
from tracker.upstreams.text import unicode_encoding, unix_lines, without_colours

_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_FENCE = re.compile(r"\s*+```[\w-]*\n")
_BINARY = re.compile(b"[\0-\x08\x0e-\x19]")


def decode(content: bytes, warnings: list[Problem]) -> str:
    """Unlike an upstream's notes, an inventory names things, so a damaged character is never passed over."""
    if encoding := unicode_encoding(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            if encoding != "utf-8-sig":
                name = encoding.upper()[:6]
                raise InventoryError(f"The file is damaged {name} text, at byte {error.start:,}.") from None
            text = _decode_legacy(content[3:], warnings)
    elif len(_BINARY.findall(content[:4096])) > 3:
        raise InventoryError("The file is binary, and not an xlsx workbook.")
    else:
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text = _decode_legacy(content, warnings)
    # Joined files have a byte-order mark midway, and DOS tools end theirs with Ctrl-Z.
    return _without_paste_marks(unix_lines(text).replace("\ufeff", "").rstrip("\x1a\0"))


def _without_paste_marks(text: str) -> str:
    """Drops a terminal's colours, and the fence around text copied from a chat or ticket."""
    text = without_colours(text)
    if (fence := _FENCE.match(text)) and text.rstrip().endswith("\n```"):
        return "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    return text


def _decode_legacy(content: bytes, warnings: list[Problem]) -> str:
    try:
        text, encoding = "".join(map(_decode_line, content.splitlines(keepends=True))), "Windows-1252"
    except UnicodeDecodeError:
        guess = from_bytes(content[: content.rfind(b"\n", 0, 2**20) + 1 or 2**20]).best()
        if guess is None:
            raise InventoryError("The file's encoding is unknown. Save it as UTF-8.") from None
        text, encoding = content.decode(guess.encoding, errors="replace"), guess.encoding
    warnings.append(Problem(f"The file is not UTF-8, and was read as {encoding}. Check any accented names."))
    return text


def _decode_line(line: bytes) -> str:
    """Rows that one program added to another's file keep their own encoding."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252")


def tidy(text: str) -> str:
    """One line, with none of the invisible differences that would make one name into two."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _CONTROL.sub(" ", _INVISIBLE.sub("", text)))
    return " ".join(text.split())


def quoted(text: str) -> str:
    shown = tidy(text[:80])
    return f'"{shown}..."' if len(text) > 80 else f'"{shown}"'
