"""Threads change neither the order of results, nor which error is reported."""

import threading
import time

import pytest

from diagnostics.maths import blocks


@pytest.fixture(autouse=True)
def four_threads(monkeypatch):
    monkeypatch.setattr(blocks, "THREADS", 4)


@pytest.mark.parametrize("rows", [0, 1, 3, 1000])
def test_the_blocks_cover_each_row_once_and_in_order(rows):
    found = blocks.map_blocks(lambda block: range(rows)[block], rows, width=2, cells=6)
    assert [row for block in found for row in block] == list(range(rows))


def test_the_earliest_jobs_error_wins_over_one_that_came_sooner():
    later_has_failed = threading.Event()

    def work(job):
        if job == 0:
            later_has_failed.wait(10)
            time.sleep(0.01)
        later_has_failed.set()
        raise ValueError(job)

    with pytest.raises(ValueError, match="0"):
        blocks.in_threads(work, range(4))


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_leaves_the_waiting_jobs_undone(error):
    done = []

    def work(job):
        if job == 0:
            raise error
        time.sleep(0.002)
        done.append(job)

    with pytest.raises(error):
        blocks.in_threads(work, range(2000))
    assert len(done) < 1000
