import pytest

from tests.support.judging import PARSER, release
from tests.support.repos import GitRepo


@pytest.fixture
def repo(tmp_path):
    """1.0.0 and 1.1.0 are released, each with its branch, and both have the unchecked header length."""
    repo = GitRepo(tmp_path / "upstream")
    repo.commit("Add the parser", {"src/parser.c": PARSER})
    for line in ("1.0", "1.1"):
        repo.commit(f"Start {line}", {"LINE": line})
        repo.branch(line)
        release(repo, f"{line}.0", on=line)
    return repo
