"""Says once how long a long run will take, from the speed of its first steps."""

from firth.neural.training.job import Job
from firth.neural.training.rate_schedule import RateSchedule
from firth.runtime.progress import announce

SLOW_STEPS = 2  # the first ones allocate memory and compile kernels, and would double the forecast
TRIAL_STEPS = 5
TRIAL_SECONDS = 3
LONG_RUN_SECONDS = 60
SCORING_SPEEDUP = 3  # scoring makes one matrix product where training makes three
SECONDS_IN_HOUR = 3600


class Forecast:
    def __init__(self, job: Job, schedule: RateSchedule) -> None:
        self._job = job
        self._schedule = schedule
        self._steps = 0
        self._tokens_before_trial = 0
        self._seconds_before_trial = 0.0
        self._is_made = False

    def after_step(self) -> None:
        if self._is_made:
            return
        self._steps += 1
        if self._steps <= SLOW_STEPS:
            self._tokens_before_trial = self._schedule.tokens
            self._seconds_before_trial = self._schedule.seconds
            return
        tokens = self._schedule.tokens - self._tokens_before_trial
        seconds = self._schedule.seconds - self._seconds_before_trial
        if self._steps >= TRIAL_STEPS and seconds > TRIAL_SECONDS:
            self._is_made = True
            self._announce(tokens / seconds)

    def _announce(self, tokens_per_second: float) -> None:
        seconds, tokens = self._schedule.forecast(tokens_per_second)
        if seconds > LONG_RUN_SECONDS:
            work = f"{tokens / self._job.tokens:.2g} epoch(s) at {tokens_per_second:,.0f} tokens/s"
            announce(f"Training will take about {_duration(seconds)}: {work}. Ctrl-C keeps the best model so far.")
        scoring = self._job.dev_tokens / (SCORING_SPEEDUP * tokens_per_second)
        if scoring > LONG_RUN_SECONDS:
            announce(f"Each scoring of the dev examples adds about {_duration(scoring)}. A smaller dev set is quicker.")


def _duration(seconds: float) -> str:
    if seconds > 2 * SECONDS_IN_HOUR:
        return f"{seconds / SECONDS_IN_HOUR:,.1f} hours"
    return f"{seconds / 60:.0f} minute(s)"
