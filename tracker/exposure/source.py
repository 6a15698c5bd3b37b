"""A source file with comments and layout taken out, so that reformatting hides neither a fault nor its fix."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property, lru_cache

from tracker.upstreams.repository import Repository

LARGEST = 3_000_000

_LAYOUT = b" \t\r\f{},\\"
_QUOTES = bytes.maketrans(b"'", b'"')
# Each starts with a literal and looks behind afterwards, which is several times faster.
_SLASH_COMMENT = re.compile(rb"""/(?<![\w"'*./:\\`]/)(?:\*[^*]*+(?:\*++[^*/][^*]*+)*+\*++/|/[^\n]*)""")
_HASH_COMMENT = re.compile(rb"#(?<!\S#)[^\n]*")
_DOCSTRING = re.compile(rb'''(?::[ \t\r]*\n\s*|\A\s*)r?""".*?"""''', re.DOTALL)
_HASH_COMMENTED = (".py", ".pyx", ".rb", ".sh", ".pl", ".pm", ".tcl", ".toml", ".yml", ".yaml", ".txt", ".cfg")
_KEYWORD_DEFINITION = re.compile(
    rb"\s*(?:(?:async|pub(?:\(\w+\))?|export|local|unsafe|const|cp?)\s*)*(?:def|fn|func|function)\s+"
    rb"(?:\([^)]*\)\s*)?(?:self\.)?(\w+)"
)
_C_DEFINITION = re.compile(rb"(?=[A-Za-z_])(?:[^(=;]{0,200}[\s*&:])?(\w+)\s*\((?!.*;\s*$)")
_C_ENDINGS = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".cuh", ".m", ".inc")
_WORD = re.compile(rb"[A-Za-z][a-z]+|[A-Z]+(?![a-z])|[a-z]|\d+|[<>=!]=|[-+*/%<>!&|\[]")


class Source:
    def __init__(self, content: bytes, ending: str, exact: bool = False) -> None:
        """`exact` keeps comments and layout, for a fix that changes nothing else."""
        if not exact and ending in _HASH_COMMENTED:
            content = _DOCSTRING.sub(b":", _HASH_COMMENT.sub(b"", content))
        elif not exact:
            content = _SLASH_COMMENT.sub(b"", content)
        self._content, self._ending = content, ending
        self._layout = b"\r" if exact else _LAYOUT
        self.text = content.translate(_QUOTES, self._layout + b"\n")
        """The whole file on one line, so that a statement is found however it is wrapped."""

    @cached_property
    def written(self) -> list[bytes]:
        return self._content.split(b"\n")

    @cached_property
    def lines(self) -> list[bytes]:
        """In step with `written`; many are empty."""
        return self._content.translate(_QUOTES, self._layout).split(b"\n")

    def share_of(self, marks: tuple[bytes, ...]) -> float:
        return sum(mark in self.text for mark in marks) / (len(marks) or 1)

    def function_at(self, index: int) -> bytes:
        """Empty outside any function."""
        starts, names = self._outline
        return names[bisect_right(starts, index) - 1]

    def starts_function(self, index: int) -> bool:
        return bool(self.function_at(index)) and index in self._outline[0]

    @cached_property
    def functions(self) -> dict[bytes, bytes]:
        """Each function's text. Those of one name are joined."""
        starts, names = self._outline
        bodies: dict[bytes, bytes] = defaultdict(bytes)
        for name, start, end in zip(names, starts, [*starts[1:], len(self.lines)], strict=True):
            bodies[name] += b"".join(self.lines[start:end])
        return dict(bodies)

    @cached_property
    def _outline(self) -> tuple[list[int], list[bytes]]:
        in_c, indented = self._ending in _C_ENDINGS, self._ending in _HASH_COMMENTED
        definition = (_C_DEFINITION if in_c else _KEYWORD_DEFINITION).match
        starts, names = [0], [b""]
        for index, line in enumerate(self.written):
            first = line[:1]
            if not first or (in_c and first in b" \t"):
                continue
            if match := definition(line):
                starts.append(index)
                names.append(match[1])
            elif names[-1] and (first.isalpha() if indented else first == b"}"):
                starts.append(index)
                names.append(b"")
        return starts, names


def words(line: bytes) -> frozenset[bytes]:
    """Names are split into their parts, so that `MAX_SIZE` and `maxSize` agree."""
    return frozenset(word.lower() for word in _WORD.findall(line))


def resemblance(one: frozenset[bytes], other: frozenset[bytes]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


class Sources:
    """Reads files at any commit, and remembers the recent ones."""

    def __init__(self, repository: Repository, exact: bool = False) -> None:
        self.repository, self._exact = repository, exact
        self._load = lru_cache(maxsize=300)(self._read)
        self.text = lru_cache(maxsize=3000)(lambda object_id, kind: self._read(object_id, kind).text)
        self.files = lru_cache(maxsize=24)(repository.files)

    def at(self, sha: str, path: str) -> Source | None:
        object_id = self.repository.object_id(sha, path)
        return self.of(object_id, path) if object_id else None

    def of(self, object_id: str, path: str) -> Source:
        return self._load(object_id, ending(path))

    def _read(self, object_id: str, kind: str) -> Source:
        return Source(self.repository.blob(object_id, limit=LARGEST), kind, self._exact)


def ending(path: str) -> str:
    return "." + path.rpartition(".")[2]
