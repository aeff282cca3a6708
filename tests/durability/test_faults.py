"""One of each kind of fault. `make faults` inflicts 500."""

import pytest

from tests.durability import faults


@pytest.mark.timeout(300)
async def test_random_faults_lose_double_and_reorder_nothing(start_pibus, model):
    report = faults.Report()
    await faults.run(start_pibus(env=faults.ENV), model, len(faults.FAULTS), 7, report)
    assert (report.lost, report.doubled, report.reordered) == ([], [], [])
    assert report.interrupted == []
    assert report.requests > 10
    assert set(report.faults) == set(faults.FAULTS)
    assert report.words > 200


def test_the_checker_notices_each_kind_of_error():
    report = faults.Report()
    report.compare(["a", "a", "d", "c"], ["a", "b", "c", "d"])
    assert (report.lost, report.doubled, len(report.reordered)) == (["b"], ["a"], 1)
