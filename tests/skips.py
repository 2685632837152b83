"""With NO_SKIPS=1, as in CI, a test that skips fails, unless it needs a GPU."""

import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refuse_skip((yield), allowed=item.get_closest_marker("gpu"))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield), allowed=False)


def _refuse_skip(report, allowed):
    if report.skipped and os.environ.get("NO_SKIPS") and not allowed:
        report.outcome, report.longrepr = "failed", f"skipped, which NO_SKIPS forbids: {report.longrepr}"
    return report
