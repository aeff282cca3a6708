"""The rule that tells a crash loop from bad luck."""

import signal

import pytest

from pibus.supervise.restarts import RestartPolicy


def test_a_service_killed_hundreds_of_times_once_ready_comes_back_at_once():
    restarts = RestartPolicy()
    assert {restarts.delay(-signal.SIGKILL, True, 1.0) for _ in range(500)} == {0}


@pytest.mark.parametrize(
    ("code", "ready"), [(1, False), (1, True), (-signal.SIGSEGV, True), (-signal.SIGKILL, False)]
)
def test_failures_in_a_row_back_off_and_then_give_up(code, ready):
    restarts = RestartPolicy()
    assert [restarts.delay(code, ready, 1.0) for _ in range(6)] == [0, 0.25, 0.5, 1, 2, None]


def test_a_crash_an_hour_is_no_loop():
    restarts = RestartPolicy()
    assert {restarts.delay(1, True, 3600) for _ in range(20)} == {0}


def test_a_good_life_wipes_earlier_failures():
    restarts = RestartPolicy()
    for _ in range(20):
        assert restarts.delay(-signal.SIGKILL, False, 0.1) is not None
        assert restarts.delay(-signal.SIGKILL, True, 1.0) == 0
