"""Upstream's words, made easier to read."""

import re

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

_LEADING = re.compile(r"^(?:\[[^\]]{1,30}\][\s:]*|(?:closes )?(?:gh|bpo)-\d+[\s,:-]*)+", re.IGNORECASE)
_TRAILING = re.compile(r"(?: ?\((?:#|gh-)\d+\)){1,4}\.?$", re.IGNORECASE)
_CODE = re.compile(r"(?::[a-z:]{1,20}:)?``?[~!]?([^`]{1,200})``?")
_LONGEST = 1000


def headline(title: str) -> str:
    """A subject without its issue numbers and tags."""
    title = title[:_LONGEST]
    return _TRAILING.sub("", _LEADING.sub("", title)).strip() or title


def with_code(text: str) -> SafeString:
    """Sets reStructuredText's and Markdown's literals as code. All else stays text."""
    parts = _CODE.split(text)
    return mark_safe(
        "".join(f"<code>{escape(part)}</code>" if index % 2 else escape(part) for index, part in enumerate(parts))
    )
