import re

from tests.support.cli import MANAGE

VARIABLE = r"\b(?:QUIETFIX_[A-Z_]*[A-Z]|DATABASE_URL|REDIS_URL|EMAIL_URL)\b"


def test_the_manual_lists_every_variable_that_is_read_and_no_other():
    read = set(re.findall(f'"({VARIABLE})"', (MANAGE.parent / "tracker/settings.py").read_text()))
    read |= {"QUIETFIX_HOME"} | {f"QUIETFIX_OIDC_{role}_GROUPS" for role in ("VIEWER", "ANALYST", "APPROVER", "ADMIN")}
    assert set(re.findall(VARIABLE, (MANAGE.parent / "docs/configuration.md").read_text())) == read
