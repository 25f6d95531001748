"""Long jobs take turns on the same cores, so that a drift in the machine's speed falls on all of them alike."""

import multiprocessing
import os
import signal
import sys
import time
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """A job's timed part ended at `ended` by `time.monotonic`, after `seconds` that include the others' turns."""

    ended: float
    seconds: float
    result: Any


def in_turns(*jobs):
    """A job is a function that returns an `Outcome`, and the seconds of its turn. Gives its own seconds and result."""
    sides = [_Side(*job) for job in jobs]
    try:
        while waiting := [side for side in sides if side.outcome is None]:
            for side in waiting:
                side.take_turn()
    finally:
        for side in sides:
            side.process.kill()
    return [(side.own_seconds(), side.outcome.result) for side in sides]


class _Side:
    def __init__(self, job, seconds):
        context = multiprocessing.get_context("spawn")
        self.seconds = seconds
        self.turns = []
        self.outcome = None
        self.receiver, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_report, args=(job, sender))
        self.process.start()
        os.kill(self.process.pid, signal.SIGSTOP)

    def take_turn(self):
        started = time.monotonic()
        os.kill(self.process.pid, signal.SIGCONT)
        if self.receiver.poll(self.seconds):
            try:
                self.outcome = self.receiver.recv()
            except EOFError:
                sys.exit("A job failed.")
            self.process.join()
        else:
            os.kill(self.process.pid, signal.SIGSTOP)
        self.turns.append((started, time.monotonic()))

    def own_seconds(self):
        ended, seconds, _ = self.outcome
        return sum(max(min(last, ended) - max(first, ended - seconds), 0) for first, last in self.turns)


def _report(job, sender):
    sender.send(job())
