"""The one training loop of every PyTorch model. It knows nothing of words or networks."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from firth.base.errors import InvalidValueError, option, warn
from firth.methods.neural import TrainerSettings
from firth.neural.engines.allocation import freed_memory_kept
from firth.neural.engines.hardware import Hardware
from firth.neural.training import snapshots
from firth.neural.training.batch_queue import Batches, Feed, Step, dealt
from firth.neural.training.optimizer import Learner, Loss
from firth.neural.training.rate_schedule import RateSchedule
from firth.runtime.checkpoints import BY_TIME, State
from firth.runtime.progress import Report, ShareDone, announce, progress_bar
from firth.runtime.run import Run

CHECKS = 10  # in a run at least, and one after each epoch
LEAST_STEPS = 20  # between two checks, where epochs are tiny
USUAL_TOKENS, MOST_USUAL_EPOCHS = 10_000_000, 30  # in a run with no budget
TRIAL_STEPS, TRIAL_SECONDS, LONG_RUN = 5, 3, 60  # after the first two, a run of more seconds is announced
SLOW_STEPS = 2  # the first ones allocate memory and compile kernels, and would double the forecast
SCORING_GAIN = 3  # scoring makes one matrix product where training makes three
USUAL_LOSS = 5.0  # a mean loss of twice this, and twice the first batch's, has diverged


class Batch(Protocol):
    @property
    def tokens(self) -> int: ...

    def to(self, device: torch.device) -> Self: ...


@dataclass(frozen=True)
class Job:
    network: nn.Module
    loss: Loss
    batches: Batches
    tokens: int  # in one epoch
    dev_batches: Callable[[], Iterable[Batch]] | None
    after_step: Callable[[], None] = lambda: None
    dev_score: Callable[[ShareDone], dict[str, Any]] | None = None  # in place of `dev_batches`; only after an epoch
    dev_tokens: int = 0  # that `dev_score` reads
    for_muon: Sequence[Tensor] = ()  # AdamW trains all other weights
    rate_shares: Mapping[Tensor, float] = field(default_factory=dict)  # of weights that learn more slowly
    counters: dict[str, int] = field(default_factory=dict)  # see `Feed`
    is_shared_out: bool = False  # whether the batches are this process's own already


def usual_epochs(tokens: int) -> int:
    return min(max(round(USUAL_TOKENS / tokens), 1), MOST_USUAL_EPOCHS)


@torch.no_grad()
def mean_loss(network: nn.Module, loss: Loss, batches: Iterable[Batch], hardware: Hardware) -> float:
    network.eval()
    total, tokens, carried = 0.0, 0, None
    with hardware.autocast():
        for batch in batches:
            value, carried = loss(batch.to(hardware.device), carried)
            total, tokens = total + float(value), tokens + batch.tokens
    return total / tokens


class Trainer:
    """The network is left with the weights that did best on validation. A small dev often ties: the later ones win."""

    def __init__(self, job: Job, method: TrainerSettings, hardware: Hardware, run: Run) -> None:
        self._job = job
        self._method = method
        self._hardware = hardware
        self._checkpoints = checkpoints = run.checkpoints
        self._cluster = cluster = run.cluster
        self._progress = run.progress and cluster.rank == 0
        checkpoints.require(processes=cluster.size)
        checkpoints.begin()
        self._learner = Learner(job.network, job.loss, job.for_muon, job.rate_shares, method, hardware, cluster)
        batches = job.batches if job.is_shared_out else dealt(job.batches, cluster)
        self._feed = Feed(batches, job.counters, method.accumulate, run.seed)
        self._schedule = RateSchedule(job.tokens * (method.epochs or math.inf), 60 * (run.minutes or math.inf))
        self._checks: list[dict[str, Any]] = []
        self._best: dict[str, Tensor] | None = None
        self._loss, self._tokens, self._steps, self._worst_loss = 0.0, 0, 0, 0.0  # the first three since the last check
        self._checked_at, self._checking_seconds, self._highest_rate = 0.0, 0.0, method.learning_rate or 0.0
        if checkpoints.saved:
            self._restore(checkpoints.saved)
            checkpoints.saved = None
        if cluster.rank:  # dropout of its own
            torch.manual_seed(
                int(np.random.default_rng([run.seed, cluster.rank, self._schedule.tokens]).integers(2**63))
            )
        if cluster.size > 1:
            self._schedule.hold_clock(cluster.agreed(self._schedule.clock))

    @property
    def done(self) -> float:
        """For batches that depend on it."""
        return self._feed.answer(self._schedule.done)

    def fit(self) -> dict[str, Any]:
        """Returns the history of the run."""
        progress = self._progress
        try:
            with (
                freed_memory_kept(),
                self._checkpoints.watching(),
                progress_bar("TrainerSettings", 1, progress) as report,
            ):
                self._run(report, progress)
            stopped = self._schedule.reason
        except KeyboardInterrupt:
            stopped, self._checkpoints.is_interrupted = "interrupted", True
        if self._tokens:
            scoring = progress_bar("Scoring dev", 1, progress and bool(self._job.dev_score))
            with suppress(KeyboardInterrupt), scoring as report:  # a second Ctrl-C does not wait for the validation
                self._check(lambda share: report(share, ""))
        if self._best:
            self._job.network.load_state_dict(self._best)
        self._job.network.eval().zero_grad()
        if stopped == "interrupted":
            warn("TrainerSettings was interrupted. The result is the best model so far.")
        return self._history(stopped)

    def _run(self, report: Report, announces: bool) -> None:
        steps, done, taken = self._feed.steps(), self._schedule.done if self._schedule.tokens else 0, 0

        def report_scoring(share: float) -> None:
            report(done, f"scoring dev {share:.0%}")

        while done < 1:
            self._step(step := next(steps))
            cause, ends_epoch = self._agree(step)
            if (taken := taken + 1) <= SLOW_STEPS:
                tokens, seconds = self._schedule.tokens, self._schedule.seconds
            elif announces and taken >= TRIAL_STEPS and self._schedule.seconds - seconds > TRIAL_SECONDS:
                announces = False
                self._announce((self._schedule.tokens - tokens) / (self._schedule.seconds - seconds))
            report(done := self._schedule.done, self._note())
            is_due = ends_epoch or (done - self._checked_at >= 1 / CHECKS and not self._job.dev_score)
            if is_due and self._steps >= LEAST_STEPS and done < 1:
                self._check(report_scoring)
                self._checked_at = done
                if self._checks_since_best() >= self._method.patience and self._schedule.cool_down():
                    self._job.network.load_state_dict(self._best or {})
            if cause > (done >= 1) * BY_TIME:
                self._checkpoints.save(self._state, done, cause)

    def _step(self, step: Step) -> None:
        if step.begins_epoch:
            self._learner.carried = None
        tokens = int(self._cluster.sum(np.array([sum(batch.tokens for batch in step.batches)]))[0])
        total = float(self._cluster.sum(np.array([self._learner.find_gradients(step.batches, tokens)]))[0])
        if not math.isfinite(total):
            raise self._diverged()
        self._learner.descend(self._highest_rate * self._schedule.advance(tokens))
        self._job.after_step()
        self._worst_loss = self._worst_loss or 2 * max(total / tokens, USUAL_LOSS)
        self._loss, self._tokens, self._steps = self._loss + total, self._tokens + tokens, self._steps + 1

    def _agree(self, step: Step) -> tuple[int, bool]:
        """All processes go by one clock and by the first one's epochs. Returns the cause of a checkpoint too."""
        own = [self._checkpoints.cause, step.ends_epoch and self._cluster.rank == 0, self._schedule.clock]
        cause, ends_epoch, seconds = self._cluster.largest(np.array(own, np.float64)).tolist()
        if self._cluster.size > 1:
            self._schedule.hold_clock(seconds)
        return int(cause), bool(ends_epoch)

    def _check(self, report: ShareDone) -> None:
        job, started, loss = self._job, time.perf_counter(), self._loss / self._tokens
        dev_loss = job.dev_batches and mean_loss(job.network, job.loss, job.dev_batches(), self._hardware)
        if score := job.dev_score and job.dev_score(report):
            dev_loss = 1 - (score["score"] or 0)
        dev_loss = None if dev_loss is None else self._cluster.agreed(dev_loss)
        if not (loss < self._worst_loss and math.isfinite(dev_loss or 0)):
            raise self._diverged()
        self._checks.append(
            {"epoch": self._schedule.tokens / job.tokens, "loss": loss, "dev_loss": dev_loss, "score": score}
        )
        if dev_loss is not None and self._best_check() is self._checks[-1]:
            self._best = {name: weight.clone() for name, weight in job.network.state_dict().items()}
        self._loss, self._tokens, self._steps = 0.0, 0, 0
        self._schedule.reserve(seconds := self._cluster.agreed(time.perf_counter() - started))
        self._checking_seconds += seconds

    def _state(self) -> State:
        random = snapshots.random_state(self._hardware.device)
        return {
            "tensors": snapshots.packed([self._learner.state(), self._best, random]),
            "feed": self._feed.state(),
            "schedule": self._schedule.state(),
            "checks": [self._checks, self._checked_at, self._checking_seconds],
            "sums": [self._loss, self._tokens, self._steps, self._worst_loss],
        }

    def _restore(self, state: State) -> None:
        learner, self._best, random = snapshots.unpacked(state["tensors"], self._hardware.device)
        self._learner.restore(learner)
        snapshots.set_random_state(random, self._hardware.device)
        self._feed.restore(state["feed"])
        self._schedule.restore(state["schedule"])
        self._checks, self._checked_at, self._checking_seconds = state["checks"]
        self._loss, self._tokens, self._steps, self._worst_loss = state["sums"]

    def _dev_losses(self) -> list[float]:
        return [check["dev_loss"] for check in self._checks if check["dev_loss"] is not None]

    def _best_check(self) -> dict[str, Any]:
        return min(reversed(self._checks), key=lambda check: check["dev_loss"])

    def _checks_since_best(self) -> int:
        losses = self._dev_losses()
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0

    def _speed(self) -> float:
        return self._schedule.tokens / (self._schedule.seconds - self._checking_seconds)

    def _announce(self, speed: float) -> None:
        seconds, tokens = self._schedule.forecast(speed)
        if seconds > LONG_RUN:
            work = f"{tokens / self._job.tokens:.2g} epoch(s) at {speed:,.0f} tokens/s"
            announce(f"Training will take about {_span(seconds)}: {work}. Ctrl-C keeps the best model so far.")
        if (scoring := self._job.dev_tokens / (SCORING_GAIN * speed)) > LONG_RUN:
            announce(f"Each scoring of the dev examples adds about {_span(scoring)}. A smaller dev set is quicker.")

    def _note(self) -> str:
        note = f"epoch {self._schedule.tokens / self._job.tokens:.1f}  {self._speed():,.0f} tokens/s"
        return f"{note}  loss {self._loss / self._tokens:.3f}" + "".join(
            f"  dev {x:.3f}" for x in self._dev_losses()[-1:]
        )

    def _history(self, stopped: str) -> dict[str, Any]:
        return {
            "device": str(self._hardware.device),
            "precision": self._hardware.precision,
            "seconds": round(self._schedule.seconds, 3),
            "tokens_per_second": round(self._speed()),
            "stopped": stopped,
            "epochs": [round(check["epoch"], 3) for check in self._checks],
            "losses": [check["loss"] for check in self._checks],
            "dev_losses": self._dev_losses(),
            **(self._scores() if self._job.dev_score and self._checks else {}),
            **({"processes": self._cluster.size} if self._cluster.size > 1 else {}),
        }

    def _scores(self) -> dict[str, Any]:
        return {"dev_scores": [check["score"]["score"] for check in self._checks], "dev": self._best_check()["score"]}

    def _diverged(self) -> InvalidValueError:
        rate = self._highest_rate
        return InvalidValueError(
            "TrainerSettings diverged: the loss grew instead of falling. "
            f"Lower {option('learning_rate')} from {rate:g}, to {min(rate / 4, 0.003):g} or less."
        )


def _span(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds > 2 * 3600 else f"{seconds / 60:.0f} minute(s)"
