"""How far a run has come, by tokens or by the clock, and the learning rate that follows from it."""

import time
from typing import NamedTuple

from firth.runtime.checkpoints import State

WARM_UP_SHARE = 0.05  # of the run
MOST_WARM_UP_STEPS = 200
COOL_DOWN_SHARE = 0.25  # of the tokens that were trained on before it


class CoolDownStart(NamedTuple):
    tokens: int
    done: float


class RateSchedule:
    """The rate rises in a straight line, and falls in one to zero at whichever budget ends first.

    A budget may be infinite.
    """

    def __init__(self, *, tokens: float, seconds: float) -> None:
        self.tokens = 0  # trained on so far
        self._steps = 0
        self._token_budget = tokens
        self._time_budget = seconds
        self._started = time.perf_counter()
        self._reserved_seconds = 0.0
        self._agreed_seconds: float | None = None
        self._cool_down: CoolDownStart | None = None

    @property
    def clock(self) -> float:
        """The seconds of the run so far, by this process's own clock."""
        return time.perf_counter() - self._started

    @property
    def seconds(self) -> float:
        return self.clock if self._agreed_seconds is None else self._agreed_seconds

    @property
    def done(self) -> float:
        """The share of the run that is over, from 0 to 1."""
        return min(max(self._share_of_tokens(), self._share_of_time(), self._share_by_cool_down()), 1)

    @property
    def stop_reason(self) -> str:
        if self._cool_down:
            return "early"
        return "epochs" if self._share_of_tokens() >= self._share_of_time() else "minutes"

    @property
    def is_cooling_down(self) -> bool:
        return self._cool_down is not None

    def advance(self, tokens: int) -> float:
        """Counts a step, and returns its share of the highest rate."""
        decay = 1 - self.done
        self.tokens += tokens
        self._steps += 1
        warm_up = max(self.done / WARM_UP_SHARE, self._steps / MOST_WARM_UP_STEPS)
        return decay * min(warm_up, 1)

    def cool_down(self) -> None:
        """Ends the run early, but not at once: much of its gain comes as the rate falls."""
        self._cool_down = CoolDownStart(self.tokens, self.done)

    def reserve(self, seconds: float) -> None:
        """Keeps time for the last validation, but never more than half of the budget."""
        self._reserved_seconds = min(seconds, self._time_budget / 2)

    def agree_on_time(self, seconds: float) -> None:
        """From now on, time passes only by this call, so that several processes take the same rate."""
        self._agreed_seconds = seconds

    def forecast(self, tokens_per_second: float) -> tuple[float, float]:
        """The seconds and the tokens of the whole run."""
        seconds_left = min(self._time_budget - self.seconds, (self._token_budget - self.tokens) / tokens_per_second)
        return self.seconds + seconds_left, self.tokens + seconds_left * tokens_per_second

    def state(self) -> State:
        return {
            "tokens": self.tokens,
            "steps": self._steps,
            "seconds": self.seconds,
            "reserved_seconds": self._reserved_seconds,
            "cool_down": self._cool_down._asdict() if self._cool_down else None,
        }

    def restore(self, state: State) -> None:
        self.tokens = state["tokens"]
        self._steps = state["steps"]
        self._started = time.perf_counter() - state["seconds"]
        self._reserved_seconds = state["reserved_seconds"]
        self._cool_down = CoolDownStart(**state["cool_down"]) if state["cool_down"] else None

    def _share_of_tokens(self) -> float:
        return self.tokens / self._token_budget

    def _share_of_time(self) -> float:
        return self.seconds / (self._time_budget - self._reserved_seconds)

    def _share_by_cool_down(self) -> float:
        start = self._cool_down
        if start is None:
            return 0
        return start.done + (1 - start.done) * (self.tokens - start.tokens) / (COOL_DOWN_SHARE * start.tokens)
