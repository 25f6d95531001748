"""The one training loop of every PyTorch model. It knows nothing of words or networks."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from firth.errors import InvalidValueError, option, warn
from firth.methods.neural import Training
from firth.neural.allocation import freed_memory_kept
from firth.neural.hardware import Hardware
from firth.neural.muon import Muon
from firth.neural.schedule import Schedule
from firth.progress import Report, announce, progress_bar

CHECKS = 10  # in a run at least, and one after each epoch
LEAST_STEPS = 20  # between two checks, where epochs are tiny
USUAL_TOKENS, MOST_USUAL_EPOCHS = 10_000_000, 30  # in a run with no budget
TRIAL_STEPS, TRIAL_SECONDS, LONG_RUN = 3, 3, 60  # after the first two, a run of more seconds is announced
BETAS = 0.9, 0.99
USUAL_LOSS = 5.0  # a mean loss of twice this, and twice the first batch's, has diverged


class Batch(Protocol):
    @property
    def tokens(self) -> int: ...

    def to(self, device: torch.device) -> Self: ...


Loss = Callable[[Any, Any], tuple[Tensor, Any]]
"""From a batch, and what the last one carried over, to the summed loss and what this one carries over."""


@dataclass(frozen=True)
class Job:
    network: nn.Module
    loss: Loss
    batches: Callable[[np.random.Generator], Iterable[Batch]]  # of one epoch
    tokens: int  # in one epoch
    dev_batches: Callable[[], Iterable[Batch]] | None
    after_step: Callable[[], None] = lambda: None
    dev_error: Callable[[], float] | None = None  # in place of the loss on `dev_batches`, and only after each epoch
    for_muon: Sequence[Tensor] = ()  # AdamW trains all other weights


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
    """AdamW with clipping and accumulation. The network is left with the weights that did best on validation."""

    def __init__(self, job: Job, method: Training, hardware: Hardware, minutes: float | None, seed: int) -> None:
        self._job, self._method, self._hardware, self._seed = job, method, hardware, seed
        self._weights = [weight for weight in job.network.to(hardware.device).parameters() if weight.numel()]
        for_adam = [weight for weight in self._weights if not any(weight is other for other in job.for_muon)]
        groups = [
            {"params": [weight for weight in for_adam if (weight.ndim > 1) == decays], "weight_decay": decay}
            for decays, decay in ((True, method.weight_decay), (False, 0))
        ]
        adam = torch.optim.AdamW(groups, betas=BETAS, fused=hardware.device.type != "mps")
        self._optimizers = [adam, Muon(job.for_muon, method.weight_decay)] if job.for_muon else [adam]
        self._schedule = Schedule(job.tokens * (method.epochs or math.inf), 60 * (minutes or math.inf))
        self._checks: list[dict[str, Any]] = []
        self._best: dict[str, Tensor] | None = None
        self._carried: Any = None
        self._loss, self._tokens, self._steps, self._worst_loss = 0.0, 0, 0, 0.0  # the first three since the last check
        self._checking_seconds, self._highest_rate = 0.0, method.learning_rate or 0.0

    @property
    def done(self) -> float:
        return self._schedule.done

    def fit(self, progress: bool) -> dict[str, Any]:
        """Returns the history of the run."""
        try:
            with freed_memory_kept(), progress_bar("Training", 1, progress) as report:
                self._run(report, progress)
            stopped = self._schedule.reason
        except KeyboardInterrupt:
            stopped = "interrupted"
        if self._tokens:
            with suppress(KeyboardInterrupt):  # a second Ctrl-C does not wait for the validation
                self._check()
        if self._best:
            self._job.network.load_state_dict(self._best)
        self._job.network.eval().zero_grad()
        if stopped == "interrupted":
            warn("Training was interrupted. The result is the best model so far.")
        return self._history(stopped)

    def _run(self, report: Report, announces: bool) -> None:
        checked_at = 0.0
        for step, (batches, ends_epoch) in enumerate(self._steps_of_batches(), 1):
            self._step(batches)
            if announces and step >= TRIAL_STEPS and self._schedule.seconds >= TRIAL_SECONDS:
                announces = False
                self._announce()
            report(done := self._schedule.done, self._note())
            if done >= 1:
                return
            is_due = ends_epoch or (done - checked_at >= 1 / CHECKS and not self._job.dev_error)
            if is_due and self._steps >= LEAST_STEPS:
                self._check()
                checked_at = done
                if self._checks_since_best() >= self._method.patience and self._schedule.cool_down():
                    self._job.network.load_state_dict(self._best or {})

    def _steps_of_batches(self) -> Iterator[tuple[list[Batch], bool]]:
        for epoch in count():
            batches, self._carried = iter(self._job.batches(np.random.default_rng([self._seed, epoch]))), None
            upcoming = list(islice(batches, self._method.accumulate))
            while current := upcoming:
                upcoming = list(islice(batches, self._method.accumulate))
                yield current, not upcoming

    def _step(self, batches: list[Batch]) -> None:
        self._job.network.train().zero_grad()
        tokens, total = sum(batch.tokens for batch in batches), 0.0
        for batch in batches:
            with self._hardware.autocast():
                loss, self._carried = self._job.loss(batch.to(self._hardware.device), self._carried)
            (loss / tokens).backward()
            total += float(loss.detach())
        if not math.isfinite(total):
            raise self._diverged()
        nn.utils.clip_grad_norm_(self._weights, self._method.clip, foreach=self._hardware.device.type != "mps")
        rate = self._highest_rate * self._schedule.advance(tokens)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        self._job.after_step()
        self._worst_loss = self._worst_loss or 2 * max(total / tokens, USUAL_LOSS)
        self._loss, self._tokens, self._steps = self._loss + total, self._tokens + tokens, self._steps + 1

    def _check(self) -> None:
        job, started, loss = self._job, time.perf_counter(), self._loss / self._tokens
        dev_loss = job.dev_batches and mean_loss(job.network, job.loss, job.dev_batches(), self._hardware)
        dev_loss = job.dev_error() if job.dev_error else dev_loss
        if not (loss < self._worst_loss and math.isfinite(dev_loss or 0)):
            raise self._diverged()
        if dev_loss is not None and all(dev_loss < check["dev_loss"] for check in self._checks):
            self._best = {name: weight.clone() for name, weight in job.network.state_dict().items()}
        self._checks.append({"epoch": self._schedule.tokens / job.tokens, "loss": loss, "dev_loss": dev_loss})
        self._loss, self._tokens, self._steps = 0.0, 0, 0
        self._schedule.reserve(seconds := time.perf_counter() - started)
        self._checking_seconds += seconds

    def _dev_losses(self) -> list[float]:
        return [check["dev_loss"] for check in self._checks if check["dev_loss"] is not None]

    def _checks_since_best(self) -> int:
        losses = self._dev_losses()
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0

    def _speed(self) -> float:
        return self._schedule.tokens / (self._schedule.seconds - self._checking_seconds)

    def _announce(self) -> None:
        if (seconds := self._schedule.seconds / self._schedule.done) > LONG_RUN:
            span = f"{seconds / 3600:,.1f} hours" if seconds > 2 * 3600 else f"{seconds / 60:.0f} minute(s)"
            work = f"{seconds * self._speed() / self._job.tokens:.2g} epoch(s) at {self._speed():,.0f} tokens/s"
            announce(f"Training will take about {span}: {work}. Ctrl-C keeps the best model so far.")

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
        }

    def _diverged(self) -> InvalidValueError:
        rate = self._highest_rate
        return InvalidValueError(
            "Training diverged: the loss grew instead of falling. "
            f"Lower {option('learning_rate')} from {rate:g}, to {min(rate / 4, 0.003):g} or less."
        )
