"""A pytest plugin: which tests run again on PostgreSQL, and the rule that CI skips nothing."""

import os
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"
_DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup"}


def pytest_addoption(parser):
    parser.addoption("--database-tests", action="store_true", help="run only tests that use the suite's database")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--database-tests"):
        config.hook.pytest_deselected(items=[item for item in items if not _uses_database(item)])
        items[:] = filter(_uses_database, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _uses_database(item):
    return bool(item.get_closest_marker("django_db") or _DATABASE_FIXTURES & set(item.fixturenames))


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("CI"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "an expected failure"
        if SAMPLES.is_dir() or "sample" not in reason.lower():
            report.outcome = "failed"
            report.longrepr = f"Nothing may be skipped in CI. {reason}"
            vars(report).pop("wasxfail", None)
    return report
