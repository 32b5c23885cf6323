"""The pytest plugin that picks the wanted tests and notes each one's result."""

import functools
import json
import os
import threading
from pathlib import Path

import pytest

_failed: set[str] = set()


def note(results: Path, test: str, outcome: str, detail: str = "", seconds: float = 0) -> None:
    with results.open("a") as file:
        file.write(json.dumps({"test": test, "outcome": outcome, "detail": detail, "seconds": seconds}) + "\n")


def outcomes(results: Path, start: int = 0) -> dict[str, str]:
    """The latest outcome of each test, in the file from byte `start`."""
    rows = map(json.loads, results.read_bytes()[start:].splitlines() if results.exists() else [])
    return {row["test"]: row["outcome"] for row in rows}


def _results() -> Path:
    return Path(os.environ["OUTSIDE_TESTS_RESULTS"])


@functools.cache
def _wanted() -> frozenset[str]:
    return frozenset(Path(os.environ["OUTSIDE_TESTS_WANTED"]).read_text().splitlines())


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector, name, obj):
    """A class may have thousands of tests, which take long to collect."""
    if isinstance(obj, type) and not any(test.startswith(f"{collector.nodeid}::{name}::") for test in _wanted()):
        return []
    return None


def pytest_collectreport(report):
    for test in _wanted() if report.failed else ():
        if test.startswith(f"{report.nodeid}::"):
            note(_results(), test, "failed", report.longreprtext)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.nodeid in _wanted()]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    note(_results(), item.nodeid, "failed", "The process ended during this test.")
    # Hypothesis catches the error of the time limit and goes on, and native code never sees it.
    watchdog = threading.Timer(2 * item.config.getoption("timeout"), os._exit, [1])
    watchdog.start()
    try:
        return (yield)
    finally:
        watchdog.cancel()


def pytest_runtest_logreport(report):
    # A test with subtests reports several times, and has failed if any of them has.
    if (report.when == "call" or not report.passed) and report.nodeid not in _failed:
        note(_results(), report.nodeid, report.outcome, report.longreprtext, round(report.duration, 2))
    if report.failed:
        _failed.add(report.nodeid)
