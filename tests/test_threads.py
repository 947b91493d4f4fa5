"""Sharing work, stopping it, and writing one file from several threads."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from retina_tf.core.atomic import replacing
from retina_tf.core.threads import Stopped, share, stoppable_pool


def test_every_item_is_done_once():
    done = []
    share(range(100), [done.append] * 3)
    assert sorted(done) == list(range(100))


@pytest.mark.parametrize("failing", [0, 1])
def test_an_interrupt_in_any_worker_stops_the_others(failing):
    def interrupt(item):
        raise KeyboardInterrupt

    done = []
    workers = [lambda item: done.append(time.sleep(0.01))] * 2
    workers[failing] = interrupt
    with pytest.raises(KeyboardInterrupt):
        share(range(1000), workers)
    assert len(done) < 500


def test_leaving_a_pool_stops_the_work_that_its_threads_share():
    started = threading.Event()

    def work(item):
        started.set()
        time.sleep(0.01)

    with stoppable_pool(1) as pool:
        future = pool.submit(share, range(1000), [work, work])
        started.wait()
    assert isinstance(future.exception(), Stopped)


def test_writers_of_one_file_take_turns_and_leave_nothing_else(tmp_path):
    (path := tmp_path / "count").write_text("0")

    def count(_):
        with replacing(path) as partial:
            partial.write_text(str(int(path.read_text()) + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count, range(200)))
    assert path.read_text() == "200"
    assert list(tmp_path.iterdir()) == [path]


def test_a_wait_for_another_writer_can_be_stopped(tmp_path):
    def write():
        with replacing(tmp_path / "a"):
            pass

    with replacing(tmp_path / "a"), stoppable_pool(1) as pool:
        future = pool.submit(write)
    assert isinstance(future.exception(), Stopped)
