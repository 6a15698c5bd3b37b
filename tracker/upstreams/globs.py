"""Path patterns, as profiles write them."""

import re
from functools import cache

_TOKENS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|"}
_TOKEN = re.compile(r"\*\*/|\*\*|.", re.DOTALL)


@cache
def compile_globs(globs: tuple[str, ...]) -> re.Pattern[str]:
    """`*` stays within a folder, `**` crosses folders, and `{a,b}` is either. Use the result's `fullmatch`."""
    patterns = ("".join(_TOKENS.get(token) or re.escape(token) for token in _TOKEN.findall(glob)) for glob in globs)
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns) or "(?!)", re.DOTALL)


def matches(path: str, globs: tuple[str, ...]) -> bool:
    return compile_globs(globs).fullmatch(path) is not None
