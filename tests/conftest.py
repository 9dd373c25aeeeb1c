"""Fixtures shared by all tests: the live R session, and what happens without one."""

import os
import signal

import pytest


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if "r_session" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.live_r)


def pytest_runtest_setup(item):
    if item.get_closest_marker("live_r"):
        from svmstat.r.session.environment import r_status

        status = r_status()
        if not status.available:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(repr(status))


@pytest.fixture(scope="session")
def r_session():
    """Live R: ``r_session.evaluate("colMeans(rows)", rows=frame)``. Using it marks a test ``live_r``."""
    from svmstat.r.session.environment import shared_session

    return shared_session()


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_is_heard():
    """A shell starts background jobs with SIGINT ignored, and then the tests of Ctrl-C would wait for ever."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
