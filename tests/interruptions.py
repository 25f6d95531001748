"""Stops runs at their checkpoints, and resumes them."""

import signal
from contextlib import contextmanager
from itertools import count

import pytest

from firth.runtime.checkpoints import NOT_DUE, Checkpoints

MOST_STOPS = 500


@contextmanager
def signalled(after, number=signal.SIGTERM):
    """A run finds that signal once it has asked so many times whether a checkpoint is due."""
    asked = count(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoints, "cause", property(lambda _: number if next(asked) >= after else NOT_DUE))
        yield


def in_pieces(train, folder, every):
    """Stops and resumes a run until it ends. Returns the model, and the number of stops."""
    for stops in range(MOST_STOPS):
        try:
            with signalled(after=every):
                return train(checkpoint=folder, resume=True), stops
        except SystemExit as exit:
            assert exit.code == 143
    pytest.fail("The run makes no progress between its stops.")
