"""A source file with comments and layout taken out, so that reformatting hides neither a fault nor its fix."""

import re
from bisect import bisect_right
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from tracker.upstreams.repository import Repository

LARGEST = 3_000_000
REMEMBERED_BYTES = 32_000_000

_LAYOUT = b" \t\r\f{},\\"
_QUOTES = bytes.maketrans(b"'", b'"')
# Each pattern starts with a literal and looks behind afterwards, which is several times faster.
_SLASH_COMMENT = re.compile(rb"""/(?<![\w"'*./:\\`]/)(?:\*[^*]*+(?:\*++[^*/][^*]*+)*+(?:\*++/|\**\Z)|/[^\n]*)""")
_HASH_COMMENT = re.compile(rb"#(?<!\S#)[^\n]*")
_DOCSTRING = re.compile(rb''':[ \t\r]*+\n\s*+r?"""[^"]*+(?:"(?!"")[^"]*+)*+"""''')
_HASH_COMMENTED = (".py", ".pyx", ".rb", ".sh", ".pl", ".pm", ".tcl", ".toml", ".yml", ".yaml", ".txt", ".cfg")
_C_ENDINGS = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".cuh", ".m", ".inc")
# Each matches where a function starts, with its name, or where the one before has ended.
_C_OUTLINE = re.compile(
    rb"\n(?=[A-Za-z_}])(?:\}|(?:[\w*&:<>,]++[ \t]++){0,9}[*&]*+(?:\w++::)*+(\w++) ?\((?!.*;\s*?\n))"
)
_KEYWORD = rb"[ \t]*+(?:(?:async|pub|pub\(\w+\)|export|local|unsafe) )*+(?:def|fn|func|function) (?:\([^)\n]*\) )?(\w+)"
_INDENTED_OUTLINE = re.compile(rb"\n(?:%s|[A-Za-z])" % _KEYWORD)
_BRACED_OUTLINE = re.compile(rb"\n(?:%s|\})" % _KEYWORD)
_WORD = re.compile(rb"[A-Za-z][a-z]+|[A-Z]+(?![a-z])|[a-z]|\d+|[<>=!]=|[-+*/%<>!&|\[]")


@dataclass
class _Outline:
    first_lines: list[int] = field(default_factory=list)
    names: list[bytes] = field(default_factory=list)
    spans: dict[bytes, list[tuple[int, int]]] = field(default_factory=dict)
    """Where each function lies in the file's content. What lies outside any function has the empty name."""


class Source:
    def __init__(self, content: bytes, ending: str, exact: bool = False) -> None:
        """`exact` keeps comments and layout, for a fix that changes nothing else."""
        if not exact and ending in _HASH_COMMENTED:
            content = _DOCSTRING.sub(b":", _HASH_COMMENT.sub(b"", content))
        elif not exact:
            content = _SLASH_COMMENT.sub(b"", content)
        self.content, self._ending = b"\n" + content, ending
        self._layout = b"\r" if exact else _LAYOUT
        self.text = self.squash(content)
        """The whole file on one line, so that a statement is found however it is wrapped."""
        self._bodies: dict[bytes, bytes] = {}

    def squash(self, written: bytes) -> bytes:
        return written.translate(_QUOTES, self._layout + b"\n")

    def written_lines(self) -> list[bytes]:
        return self.content.split(b"\n")

    def squashed_lines(self) -> list[bytes]:
        """In step with `written_lines`; many are empty."""
        return self.content.translate(_QUOTES, self._layout).split(b"\n")

    def share_of(self, marks: tuple[bytes, ...]) -> float:
        return sum(mark in self.text for mark in marks) / (len(marks) or 1)

    def has_function(self, name: bytes) -> bool:
        return name in self._outline.spans

    def count_in(self, function: bytes, text: bytes) -> int:
        # Most misses are settled without outlining the file.
        return self.body(function).count(text) if function in self._bodies or text in self.text else 0

    def body(self, function: bytes) -> bytes:
        """Squashed like `text`. Functions of one name are taken together."""
        if function not in self._bodies:
            spans = self._outline.spans.get(function, ())
            self._bodies[function] = b"\n".join(self.squash(self.content[start:end]) for start, end in spans)
        return self._bodies[function]

    def functions_holding(self, text: bytes) -> list[bytes]:
        return [name for name in self._outline.spans if text in self.body(name)]

    def function_at(self, line: int) -> bytes:
        return self._outline.names[bisect_right(self._outline.first_lines, line) - 1]

    def starts_function(self, written: bytes) -> bool:
        match = self._outline_pattern.match(b"\n%s\n" % written)
        return bool(match and match[1])

    @property
    def _outline_pattern(self) -> re.Pattern[bytes]:
        if self._ending in _C_ENDINGS:
            return _C_OUTLINE
        return _INDENTED_OUTLINE if self._ending in _HASH_COMMENTED else _BRACED_OUTLINE

    @cached_property
    def _outline(self) -> _Outline:
        matches = self._outline_pattern.finditer(self.content)
        marks = [(0, b""), *((match.start() + 1, match[1] or b"") for match in matches)]
        outline, line = _Outline(), 0
        for (start, name), (end, _) in zip(marks, [*marks[1:], (len(self.content), b"")], strict=True):
            outline.first_lines.append(line)
            outline.names.append(name)
            outline.spans.setdefault(name, []).append((start, end))
            line += self.content.count(b"\n", start, end)
        return outline


@lru_cache(maxsize=20_000)
def words(line: bytes) -> frozenset[bytes]:
    """Names are split into their parts, so that `MAX_SIZE` and `maxSize` agree."""
    return frozenset(b" ".join(_WORD.findall(line[:300])).lower().split())


def names_in(code: bytes) -> frozenset[bytes]:
    return frozenset(re.findall(rb"\w+", code))


def resemblance(one: frozenset[bytes], other: frozenset[bytes]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def ending(path: str) -> str:
    return "." + path.rpartition(".")[2]


class Sources:
    """Reads files at any commit, and remembers the recent ones."""

    def __init__(self, repository: Repository, exact: bool = False) -> None:
        self.repository, self._exact = repository, exact
        self._recent: OrderedDict[tuple[str, str], Source] = OrderedDict()
        self._size = 0
        self.object_id = lru_cache(maxsize=20_000)(repository.object_id)
        self.namesakes = lru_cache(maxsize=2000)(self._find_namesakes)
        self.files = lru_cache(maxsize=32)(repository.files)

    def at(self, sha: str, path: str) -> Source | None:
        object_id = self.object_id(sha, path)
        return self.of(object_id, path) if object_id else None

    def of(self, object_id: str, path: str) -> Source:
        key = object_id, ending(path)
        if source := self._recent.get(key):
            self._recent.move_to_end(key)
            return source
        source = self._recent[key] = Source(self.repository.blob(object_id, limit=LARGEST), key[1], self._exact)
        self._size += _weight(source)
        while self._size > REMEMBERED_BYTES:
            self._size -= _weight(self._recent.popitem(last=False)[1])
        return source

    def _find_namesakes(self, sha: str, path: str) -> list[str]:
        name = path.rpartition("/")[2]
        suffix = f"/{name}"
        return [other for other in self.files(sha) if other.endswith(suffix) or other == name]


def _weight(source: Source) -> int:
    return 2 * len(source.content) + 1000
