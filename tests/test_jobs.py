"""Long work in a process of its own."""

import os
import threading
import time
from functools import partial

import pytest
from helpers import wait_for

from flawscope.station.jobs import Job

LARGE = bytes(5_000_000)
"""More than a pipe holds, as a model is."""


class Loads:
    """Makes this call in the process that unpickles it."""

    def __init__(self, function, *arguments):
        self._call = function, arguments

    def __reduce__(self):
        return self._call


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path / "job", int)


def cancel(job):
    operator = threading.Thread(target=job.discard, daemon=True)
    operator.start()
    operator.join(45)
    assert job.state.state == "cancelled"


def test_work_is_cancelled_before_its_process_has_begun(job):
    job.start(lambda: partial(print, LARGE))
    cancel(job)


def test_work_is_cancelled_while_it_is_still_loading(job, tmp_path):
    loading = tmp_path / "loading"
    job.start(lambda: partial(print, Loads(os.mkdir, loading), Loads(time.sleep, 90), LARGE))
    wait_for(loading.exists)
    cancel(job)


@pytest.mark.parametrize(
    ("loading", "told"),
    [
        (Loads(os._exit, 1), "ran out of memory"),
        (Loads(int, "many"), "The work failed: ValueError"),
    ],
)
def test_work_that_cannot_be_loaded_is_told_of(job, loading, told):
    job.start(lambda: partial(print, loading, LARGE))
    wait_for(lambda: not job.is_running)
    assert job.state.state == "failed"
    assert told in job.state.message
