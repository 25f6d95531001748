"""The one training loop of every PyTorch model. It knows nothing of words or networks.

until the schedule ends:
    take the next batches, and add up their gradients
    let the optimizer step, at the schedule's rate
    now and then validate, keep the best weights, and stop early if they do not improve
    now and then save a checkpoint
"""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from firth.base.errors import InvalidValueError, option, warn
from firth.methods.neural import NeuralMethod, TrainerSettings
from firth.neural.engines.allocation import freed_memory_kept
from firth.neural.engines.hardware import Hardware
from firth.neural.training import snapshots
from firth.neural.training.batch_queue import BatchQueue, StepBatches, sharded
from firth.neural.training.early_stopping import EarlyStopping, Validation
from firth.neural.training.forecast import Forecast
from firth.neural.training.gradients import GradientAccumulator
from firth.neural.training.job import Job, LossFunction, TrainingBatch
from firth.neural.training.optimizer import Optimizer
from firth.neural.training.rate_schedule import RateSchedule
from firth.runtime.checkpoints import BY_TIME, State, asks_to_stop
from firth.runtime.gpu_memory import full_gpu_explained, smaller_batches
from firth.runtime.progress import Report, ShareDone, progress_bar
from firth.runtime.run import Run

VALIDATION_INTERVAL = 1 / 10  # of the run. There is a validation after each epoch too
LEAST_STEPS_BETWEEN_VALIDATIONS = 20  # where epochs are tiny
USUAL_TOKENS = 10_000_000  # in a run with no budget
MOST_USUAL_EPOCHS = 30
USUAL_LOSS = 5.0  # a mean loss of twice this, and of twice the first step's, has diverged
SAFE_RATE = 0.003  # the most that is advised after a divergence


def usual_epochs(tokens: int) -> int:
    return min(max(round(USUAL_TOKENS / tokens), 1), MOST_USUAL_EPOCHS)


@torch.no_grad()
def mean_loss(network: nn.Module, loss: LossFunction, batches: Iterable[TrainingBatch], hardware: Hardware) -> float:
    network.eval()
    running = RunningLoss()
    carried = None
    with hardware.autocast():
        for batch in batches:
            summed, carried = loss(batch.to(hardware.device), carried)
            running.add(float(summed), batch.tokens)
    return running.mean


@dataclass
class RunningLoss:
    total: float = 0.0
    tokens: int = 0
    steps: int = 0

    @property
    def mean(self) -> float:
        return self.total / self.tokens

    def add(self, summed_loss: float, tokens: int) -> None:
        self.total += summed_loss
        self.tokens += tokens
        self.steps += 1


class Trainer:
    def __init__(self, job: Job, settings: TrainerSettings, hardware: Hardware, run: Run) -> None:
        self._job = job
        self._hardware = hardware
        self._run = run
        self._cluster = run.cluster
        self._highest_rate = settings.learning_rate or 0.0
        self._batch_option = "batch_tokens" if isinstance(settings, NeuralMethod) else "batch_size"
        self._shows_progress = run.progress and self._cluster.rank == 0

        run.checkpoints.require(processes=self._cluster.size)
        run.checkpoints.begin()

        job.network.to(hardware.device)
        self._optimizer = Optimizer(job, settings, hardware.device)
        self._gradients = GradientAccumulator(job.network, job.loss, hardware, self._cluster)
        self._early_stopping = EarlyStopping(job.network, settings.patience)
        self._batch_queue = BatchQueue(
            job.batches if job.is_sharded else sharded(job.batches, self._cluster),
            counters=job.counters,
            batches_per_step=settings.accumulate,
            seed=run.seed,
        )
        self._schedule = RateSchedule(
            tokens=job.tokens * (settings.epochs or math.inf),
            seconds=60 * (run.minutes or math.inf),
        )

        self._running_loss = RunningLoss()  # since the last validation
        self._loss_limit = 0.0  # set by the first step
        self._done_at_validation = 0.0
        self._validation_seconds = 0.0

        if run.checkpoints.saved:
            self._restore(run.checkpoints.saved)
            run.checkpoints.saved = None  # frees its arrays
        if self._cluster.size > 1:
            self._join_cluster()

    def share_done(self) -> float:
        """For batches that depend on how far the run has come."""
        return self._batch_queue.share_to_tell(self._schedule.done)

    def fit(self) -> dict[str, Any]:
        """Leaves the network with the weights that did best on validation, and returns the history of the run."""
        try:
            with (
                full_gpu_explained(smaller_batches(self._batch_option)),
                freed_memory_kept(),
                self._run.checkpoints.watching(),
                progress_bar("Training", 1, self._shows_progress) as report,
            ):
                self._train(report)
            stop_reason = self._schedule.stop_reason
        except KeyboardInterrupt:
            stop_reason = "interrupted"
            self._run.checkpoints.is_interrupted = True
        self._validate_last_steps()
        self._early_stopping.load_best_weights()
        self._job.network.eval()
        self._job.network.zero_grad()
        if stop_reason == "interrupted":
            warn("Training was interrupted. The result is the best model so far.")
        return self._history(stop_reason)

    def _train(self, report: Report) -> None:
        forecast = Forecast(self._job, self._schedule)
        steps = self._batch_queue.steps()
        finished = self._schedule.tokens > 0 and self._schedule.done >= 1  # even the least budget gets one step
        while not finished:
            step = next(steps)
            self._take_step(step)
            checkpoint_cause, ends_epoch = self._synchronize(step)

            done = self._schedule.done
            finished = done >= 1
            if self._shows_progress:
                forecast.after_step()
                report(done, self._progress_note())

            if not finished and self._validation_is_due(done, ends_epoch):
                self._validate(partial(_report_scoring, report, done))
                self._done_at_validation = done
                if self._early_stopping.is_out_of_patience and not self._schedule.is_cooling_down:
                    self._schedule.cool_down()
                    self._early_stopping.load_best_weights()

            if asks_to_stop(checkpoint_cause) or (checkpoint_cause == BY_TIME and not finished):
                self._run.checkpoints.save(self._state, done, checkpoint_cause)

    def _take_step(self, step: StepBatches) -> None:
        if step.begins_epoch:
            self._gradients.carried = None
        tokens = self._sum_over_processes(sum(batch.tokens for batch in step.batches))
        summed_loss = self._sum_over_processes(self._gradients.accumulate(step.batches, tokens))
        if not math.isfinite(summed_loss):
            raise self._divergence()

        rate = self._highest_rate * self._schedule.advance(tokens)
        self._optimizer.step(rate)
        self._job.after_step()

        self._running_loss.add(summed_loss, tokens)
        if not self._loss_limit:
            self._loss_limit = 2 * max(summed_loss / tokens, USUAL_LOSS)

    # Validation

    def _validation_is_due(self, done: float, ends_epoch: bool) -> bool:
        if self._running_loss.steps < LEAST_STEPS_BETWEEN_VALIDATIONS:
            return False
        if self._job.dev_score:
            return ends_epoch
        return ends_epoch or done - self._done_at_validation >= VALIDATION_INTERVAL

    def _validate(self, report: ShareDone) -> None:
        started = time.perf_counter()
        loss = self._running_loss.mean
        dev_loss, score = self._evaluate_on_dev(report)
        if not (loss < self._loss_limit and math.isfinite(dev_loss or 0)):
            raise self._divergence()
        self._early_stopping.record(Validation(epoch=self._epochs_done(), loss=loss, dev_loss=dev_loss, score=score))
        self._running_loss = RunningLoss()

        seconds = self._cluster.of_first(time.perf_counter() - started)
        self._schedule.reserve(seconds)
        self._validation_seconds += seconds

    def _evaluate_on_dev(self, report: ShareDone) -> tuple[float | None, dict[str, Any] | None]:
        """The dev loss, and the score that it stands for if the job is scored."""
        job = self._job
        if job.dev_score:
            score = job.dev_score(report)
            return self._cluster.of_first(1 - (score["score"] or 0)), score
        if job.dev_batches:
            dev_loss = mean_loss(job.network, job.loss, job.dev_batches(), self._hardware)
            return self._cluster.of_first(dev_loss), None
        return None, None

    def _validate_last_steps(self) -> None:
        if not self._running_loss.tokens:
            return
        shows_bar = self._shows_progress and self._job.dev_score is not None
        # A second Ctrl-C does not wait for the validation.
        with suppress(KeyboardInterrupt), progress_bar("Scoring dev", 1, shows_bar) as report:
            self._validate(lambda share: report(share, ""))

    def _divergence(self) -> InvalidValueError:
        rate = self._highest_rate
        return InvalidValueError(
            "Training diverged: the loss grew instead of falling. "
            f"Lower {option('learning_rate')} from {rate:g}, to {min(rate / 4, SAFE_RATE):g} or less."
        )

    # Several processes

    def _join_cluster(self) -> None:
        if self._cluster.rank > 0:  # each process needs dropout of its own
            random = np.random.default_rng([self._run.seed, self._cluster.rank, self._schedule.tokens])
            self._hardware.seed(int(random.integers(2**63)))
        self._schedule.agree_on_time(self._cluster.of_first(self._schedule.clock))

    def _sum_over_processes(self, number: float) -> Any:
        return self._cluster.sum(np.array([number])).item()

    def _synchronize(self, step: StepBatches) -> tuple[int, bool]:
        """Why a checkpoint is due, and whether an epoch ends. All go by one clock, and by the first one's epochs."""
        ends_own_epoch = step.ends_epoch and self._cluster.rank == 0
        own = np.array([self._run.checkpoints.cause, ends_own_epoch, self._schedule.clock], np.float64)
        cause, ends_epoch, seconds = self._cluster.largest(own).tolist()
        if self._cluster.size > 1:
            self._schedule.agree_on_time(seconds)
        return int(cause), bool(ends_epoch)

    # Checkpoints

    def _state(self) -> State:
        state = {
            "weights": self._job.network.state_dict(),
            "optimizer": self._optimizer.state(),
            "carried": self._gradients.carried,
            "random": snapshots.random_state(self._hardware.device),
            "batch_queue": self._batch_queue.state(),
            "schedule": self._schedule.state(),
            "early_stopping": self._early_stopping.state(),
            "running_loss": asdict(self._running_loss),
            "loss_limit": self._loss_limit,
            "done_at_validation": self._done_at_validation,
            "validation_seconds": self._validation_seconds,
        }
        return snapshots.packed(state)

    def _restore(self, saved: State) -> None:
        state = snapshots.unpacked(saved, self._hardware.device)
        self._job.network.load_state_dict(state["weights"])
        self._optimizer.restore(state["optimizer"])
        if self._cluster.rank == 0:  # it wrote the checkpoint, and the others read other text
            self._gradients.carried = state["carried"]
        snapshots.set_random_state(state["random"], self._hardware.device)
        self._batch_queue.restore(state["batch_queue"])
        self._schedule.restore(state["schedule"])
        self._early_stopping.restore(state["early_stopping"])
        self._running_loss = RunningLoss(**state["running_loss"])
        self._loss_limit = state["loss_limit"]
        self._done_at_validation = state["done_at_validation"]
        self._validation_seconds = state["validation_seconds"]

    # Reports

    def _epochs_done(self) -> float:
        return self._schedule.tokens / self._job.tokens

    def _tokens_per_second(self) -> float:
        return self._schedule.tokens / (self._schedule.seconds - self._validation_seconds)

    def _progress_note(self) -> str:
        note = f"epoch {self._epochs_done():.1f}  {self._tokens_per_second():,.0f} tokens/s"
        note += f"  loss {self._running_loss.mean:.3f}"
        dev_losses = self._early_stopping.dev_losses
        if dev_losses:
            note += f"  dev {dev_losses[-1]:.3f}"
        return note

    def _history(self, stop_reason: str) -> dict[str, Any]:
        validations = self._early_stopping.validations
        history: dict[str, Any] = {
            "device": str(self._hardware.device),
            "precision": self._hardware.precision,
            "seconds": round(self._schedule.seconds, 3),
            "tokens_per_second": round(self._tokens_per_second()),
            "stopped": stop_reason,
            "epochs": [round(validation.epoch, 3) for validation in validations],
            "losses": [validation.loss for validation in validations],
            "dev_losses": self._early_stopping.dev_losses,
        }
        scores = [validation.score for validation in validations if validation.score]
        if scores:
            history["dev_scores"] = [score["score"] for score in scores]
            history["dev"] = self._early_stopping.best.score
        if self._cluster.size > 1:
            history["processes"] = self._cluster.size
        return history


def _report_scoring(report: Report, done: float, share: float) -> None:
    report(done, f"scoring dev {share:.0%}")
