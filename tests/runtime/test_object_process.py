import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import psutil
import pytest
from every_kind import in_process
from helpers import refused

from firth.runtime.object_process import ObjectProcess


def test_it_keeps_its_state_raises_its_errors_and_serves_threads():
    numbers = ObjectProcess(list, range(100))
    with pytest.raises(ValueError, match="not in list"):
        numbers.index(-1)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(numbers.index, range(100))) == list(range(100))
    numbers.append(7)
    assert numbers.count(7) == 2
    with pytest.raises(ImportError):
        ObjectProcess(import_module, "no_such_module")


def test_what_it_prints_is_no_answer_and_it_ends_with_its_object():
    system = ObjectProcess(import_module, "os")
    assert system.write(1, b"noise") == 5
    worker = system.getpid()
    assert worker != os.getpid()
    del system
    assert not psutil.pid_exists(worker)


def test_a_process_that_dies_is_reported_and_replaced():
    system = ObjectProcess(import_module, "os")
    first = system.getpid()
    with refused("has ended"):
        system.kill(first, 9)
    assert system.getpid() != first


def test_no_call_gets_the_answer_of_one_that_was_interrupted(monkeypatch):
    def interrupted(pipe):
        raise KeyboardInterrupt

    letters = ObjectProcess(list, "abc")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("pickle.load", interrupted)
        letters.index("a")
    assert letters.index("c") == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_gets_a_process_of_its_own():
    system = ObjectProcess(import_module, "os")
    worker = system.getpid()
    assert in_process("fork", system.getpid) != worker
    assert system.getpid() == worker
