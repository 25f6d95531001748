"""How far a run has come, by tokens or by the clock, and the learning rate that follows from it."""

import math
import time
from typing import Any

WARM_UP, MOST_WARM_UP_STEPS = 0.05, 200  # of the run
COOL_DOWN = 0.25  # of the tokens trained before it


class RateSchedule:
    """The rate rises in a straight line, and falls in one to zero at whichever budget ends first."""

    def __init__(self, tokens: float, seconds: float) -> None:
        self._most_tokens, self._most_seconds = tokens, seconds
        self._started, self._reserved = time.perf_counter(), 0.0
        self._cooling: tuple[int, float] | None = None  # the tokens and the share of the run at which it began
        self._held: float | None = None
        self.tokens = self._steps = 0

    @property
    def clock(self) -> float:
        return time.perf_counter() - self._started

    @property
    def seconds(self) -> float:
        return self.clock if self._held is None else self._held

    def hold_clock(self, seconds: float) -> None:
        self._held = seconds

    def state(self) -> list[Any]:
        return [self.seconds, self._reserved, self._cooling, self.tokens, self._steps]

    def restore(self, state: list[Any]) -> None:
        seconds, self._reserved, self._cooling, self.tokens, self._steps = state
        self._started = time.perf_counter() - seconds

    @property
    def done(self) -> float:
        return min(max(self._shares().values()), 1)

    @property
    def reason(self) -> str:
        """What ends the run."""
        shares = self._shares()
        return "early" if self._cooling else max(shares, key=shares.__getitem__)

    def forecast(self, speed: float) -> tuple[float, float]:
        """The whole run's seconds and tokens, if it goes on at so many tokens a second."""
        left = min(self._most_seconds - self.seconds, (self._most_tokens - self.tokens) / speed)
        return self.seconds + left, self.tokens + left * speed

    def advance(self, tokens: int) -> float:
        """Count a step, and return its share of the highest rate."""
        left = 1 - self.done
        self.tokens, self._steps = self.tokens + tokens, self._steps + 1
        return left * min(max(self.done / WARM_UP, self._steps / MOST_WARM_UP_STEPS), 1)

    def reserve(self, seconds: float) -> None:
        """Keep time for the last validation."""
        self._reserved = min(seconds, self._most_seconds / 2)

    def cool_down(self) -> bool:
        """End early, but not at once: much of a run's gain comes as the rate falls. False if that has begun."""
        begins, self._cooling = self._cooling is None, self._cooling or (self.tokens, self.done)
        return begins

    def _shares(self) -> dict[str, float]:
        tokens, done = self._cooling or (0, -math.inf)
        return {
            "epochs": self.tokens / self._most_tokens,
            "minutes": self.seconds / (self._most_seconds - self._reserved),
            "early": done + (1 - done) * (self.tokens - tokens) / (COOL_DOWN * tokens) if tokens else 0,
        }
