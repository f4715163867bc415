import sys
import threading
from itertools import count

import pytest

from axiom_nb.executors import thread as pool


def put_while_the_thread_is_at(line):
    """Whether the second job ran, or None if going idle and ending takes fewer lines than that."""
    lines, reached, resumed, done = count(), threading.Event(), threading.Event(), threading.Event()
    ended = []

    def trace(frame, event, _):
        if event == "return" and frame.f_code.co_name == "_run":
            ended.append(True)
            reached.set()
        elif event == "line" and next(lines) == line:
            reached.set()
            resumed.wait()
        return trace

    def watch():
        sys.settrace(lambda frame, *_: trace if frame.f_code.co_name == "_wait" else None)
        sys._getframe(3).f_trace = trace

    jobs = pool.ThreadPool("test", lambda job: job())
    jobs.put(watch)
    assert reached.wait(30)
    if ended:
        return None
    putting = threading.Thread(target=jobs.put, args=[done.set])
    putting.start()
    putting.join(0.05)  # It stays if it needs the lock that the paused thread holds.
    resumed.set()
    return done.wait(5)


@pytest.fixture(autouse=True)
def threads_end_at_once(monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_S", 0)


def test_a_job_is_run_whenever_it_comes_as_the_only_thread_goes_idle_and_ends():
    ran = list(iter(map(put_while_the_thread_is_at, count()).__next__, None))
    assert len(ran) > 10
    assert all(ran), ran
