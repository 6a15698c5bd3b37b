"""Path patterns, as profiles write them."""

import re
from functools import cache

_TOKENS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}
_TOKEN = re.compile(r"\*\*/|\*\*|.", re.DOTALL)


@cache
def compile_globs(globs: tuple[str, ...]) -> re.Pattern[str]:
    """`*` stays within a folder, `**` crosses folders, and `{a,b}` is either. Use the result's `fullmatch`."""
    return re.compile("|".join(f"(?:{_translate(glob)})" for glob in globs) or "(?!)", re.DOTALL)


def _translate(glob: str) -> str:
    depth, parts = 0, []
    for token in _TOKEN.findall(glob):
        depth += (token == "{") - (token == "}")
        parts.append("|" if token == "," and depth else _TOKENS.get(token) or re.escape(token))
    return "".join(parts)


def matches(path: str, globs: tuple[str, ...]) -> bool:
    return compile_globs(globs).fullmatch(path) is not None
