"""Cuts Markdown, reST and plain text into headings, list items and paragraphs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

_RULE = re.compile(r"([-=~^+*#\"'_!])\1{2,}")
_MARKDOWN_HEADING = re.compile(r" {0,3}(#{1,6}) +(\S.*)")
_BOLD_LINE = re.compile(r"(?:\*\*|__)([^*_]{1,80})(?:\*\*|__):?")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,2}[.)]) +(?=\S)")
# Expat right-aligns the numbers in a margin, and has no bullet.
_NUMBERS_IN_MARGIN = re.compile(r"#\d+(?: #\d+){0,20}(?: ?\.\.\.?$|  +\S|$)")
_PLAIN_RELEASE = re.compile(
    r"(?:(?:release|version|changes (?:in|with|for)(?: \w+)?) v?|v)?\d+\.\d[\w.-]*"
    r"(?::?$| +[-(\d]| +\w{3,9},? +\w+,? +\w+,?(?: \w{4})?$)"
    r"|(?:\w+ ){1,3}v?\d+\.\d.{0,40}\b(?:released|release date)\b",
    re.IGNORECASE,
)
_LONGEST_HEADING = 200
# Text indented further stands beside an empty margin, where each line that is not indented again is a change.
_DEEPEST_PROSE = 12
LABEL = "label"
"""The style of a heading that only a colon or bold type marks."""


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["heading", "item", "paragraph"]
    text: str
    style: str = ""
    """How a heading is marked; headings marked alike are siblings."""


def unwrap(lines: Iterable[str]) -> str:
    """Joins wrapped lines, and keeps one blank line between paragraphs."""
    paragraphs = re.split(r"\n{2,}", "\n".join(line.strip() for line in lines).strip())
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def outline(text: str) -> Iterator[Block]:
    lines = [line.replace("\xa0", " ").expandtabs().rstrip() for line in _without_comments(text).split("\n")]
    position = 0
    while position < len(lines):
        line = lines[position]
        if not line or _RULE.fullmatch(line.strip()):
            position += 1
        elif heading := _heading(lines, position):
            yield heading
            position += 1
        else:
            block, position = (_item if _starts_item(line) else _paragraph)(lines, position)
            yield block


def _without_comments(text: str) -> str:
    """Drops HTML comments that begin a line; one inside a sentence is what the note is about."""
    first, *rest = ("\n" + text).split("\n<!--")
    return first + "".join("\n" + (part.partition("-->")[2] if "-->" in part else part) for part in rest)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _starts_item(line: str) -> bool:
    return bool(_BULLET.match(line.lstrip()) or _NUMBERS_IN_MARGIN.match(line.lstrip()))


def _heading(lines: list[str], position: int) -> Block | None:
    line = lines[position]
    title = line.strip()
    if len(line) > _LONGEST_HEADING or _starts_item(line):
        return None
    if match := _MARKDOWN_HEADING.fullmatch(line):
        return Block("heading", match[2].rstrip("# "), match[1])
    below = lines[position + 1] if position + 1 < len(lines) else ""
    if _RULE.fullmatch(below) and (not _indent(line) or lines[position - 1] == below):
        return Block("heading", title, below[0] * 7)
    if _PLAIN_RELEASE.match(line):
        return Block("heading", title, "plain")
    if match := _BOLD_LINE.fullmatch(line):
        return Block("heading", match[1].rstrip(":"), LABEL)
    if title.endswith(":") and not title.endswith("::") and not lines[position - 1].strip("=-"):
        return Block("heading", title[:-1], LABEL) if len(title) <= 90 else None
    if title.endswith(":") and _PLAIN_RELEASE.match(lines[position - 1][:_LONGEST_HEADING]):
        return Block("heading", title[:-1], LABEL)
    return None


def _item(lines: list[str], start: int) -> tuple[Block, int]:
    first = lines[start].lstrip()
    if not (bullet := _BULLET.match(first)):
        return _item_with_margin(lines, start)
    end = start + 1
    while end < len(lines) and _continues_item(lines, end, _indent(lines[start])):
        end += 1
    return Block("item", unwrap([first[bullet.end() :], *lines[start + 1 : end]])), end


def _continues_item(lines: list[str], position: int, depth: int) -> bool:
    line = lines[position]
    if not line or _indent(line) > depth + 1:
        return True
    if _starts_item(line) or _RULE.fullmatch(line.strip()) or _heading(lines, position):
        return False
    return bool(lines[position - 1]) or _indent(line) > depth


def _item_with_margin(lines: list[str], start: int) -> tuple[Block, int]:
    end = start
    while end + 1 < len(lines) and not lines[end].strip(" #.0123456789") and lines[end + 1]:
        end += 1
    # Wrapped lines are indented past the text's first letter; one level with it begins the next change.
    text_column = len(lines[end]) - len(re.sub(r"^(?: *#\d+)* *", "", lines[end]))
    end += 1
    while end < len(lines) and _indent(lines[end]) > text_column:
        end += 1
    return Block("item", unwrap(lines[start:end])), end


def _paragraph(lines: list[str], start: int) -> tuple[Block, int]:
    end = start + 1
    if lines[start].lstrip().startswith("```"):
        while end < len(lines) and not lines[end].lstrip().startswith("```"):
            end += 1
        if end < len(lines):
            return Block("paragraph", unwrap(lines[start : end + 1])), end + 1
        end = start + 1
    while end < len(lines) and (line := lines[end]):
        if _starts_item(line) or _RULE.fullmatch(line.strip()) or _heading(lines, end):
            break
        if _indent(lines[start]) > _DEEPEST_PROSE and _indent(line) <= _indent(lines[start]):
            break
        end += 1
    return Block("paragraph", unwrap(lines[start:end])), end
