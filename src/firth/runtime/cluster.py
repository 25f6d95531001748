"""The processes that torchrun starts, and the few things that they say to each other through torch.distributed."""

import atexit
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from firth.base.errors import LostProcessError, require_extra

Array = TypeVar("Array", bound=NDArray[Any])

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Cluster:
    """Every process must make the same calls in the same order. Arrays are changed in place."""

    rank: int = 0
    size: int = 1

    @staticmethod
    def current() -> "Cluster":
        """This does not connect the processes. Their first exchange does."""
        if not is_launched():
            return Cluster()
        return Cluster(rank=int(os.environ["RANK"]), size=int(os.environ["WORLD_SIZE"]))

    def sum(self, array: Array) -> Array:
        return self._exchange(array, lambda distributed, tensor: distributed.all_reduce(tensor))

    def largest(self, array: Array) -> Array:
        def keep_largest(distributed: Any, tensor: Any) -> None:
            distributed.all_reduce(tensor, distributed.ReduceOp.MAX)

        return self._exchange(array, keep_largest)

    def smallest(self, number: int) -> int:
        (negated,) = self.largest(np.array([-number]))
        return -int(negated)

    def broadcast(self, array: Array, source: int = 0) -> Array:
        as_bytes = array.reshape(-1).view(np.uint8)
        self._exchange(as_bytes, lambda distributed, tensor: distributed.broadcast(tensor, source))
        return array

    def of_first(self, number: float) -> float:
        """The first process's number, for a clock or a score that all must act on alike."""
        return float(self.broadcast(np.array([number], np.float64))[0])

    def text_of(self, source: int, text: str) -> str:
        """The text that the process `source` gives."""
        data = np.frombuffer(bytearray(text.encode()), np.uint8)
        (size,) = self.broadcast(np.array([len(data)]), source)
        if self.rank != source:
            data = np.empty(size, np.uint8)
        return self.broadcast(data, source).tobytes().decode()

    @contextmanager
    def communicating(self) -> Iterator[Any]:
        """Gives torch.distributed, connected to the others. A lost connection becomes a `LostProcessError`."""
        try:
            yield _joined() if self.size > 1 else None
        except RuntimeError as error:
            if self.size == 1 or not _is_about_connection(error):
                raise
            raise LostProcessError(
                f"Process {self.rank} of {self.size} has lost its connection to the others. The same "
                "command goes on from the last checkpoint, as torchrun does by itself with --max-restarts."
            ) from error

    def _exchange(self, array: Array, collective: Callable[[Any, Any], object]) -> Array:
        if self.size > 1 and array.size:
            with self.communicating() as distributed:
                collective(distributed, distributed.torch.from_numpy(array))
        return array


def is_launched() -> bool:
    """Other launchers set RANK too, for processes that have nothing to do with each other."""
    return "TORCHELASTIC_RUN_ID" in os.environ and "WORLD_SIZE" in os.environ


def _is_about_connection(error: RuntimeError) -> bool:
    return "gloo" in str(error).lower() or type(error).__name__.startswith("Dist")


@cache
def _joined() -> Any:
    """Over gloo, which leaves the GPUs alone. Networks on those add a group for their gradients."""
    require_extra("neural", "torch", "Training in several processes")
    import torch

    distributed: Any = torch.distributed
    if not distributed.is_initialized():
        shared_store, rank, size = next(distributed.rendezvous("env://"))
        # torchrun keeps its store over a restart, with the addresses of dead processes, and each host counts restarts
        # by itself. So the processes agree on a new name for each attempt, and put that before their keys.
        attempt = _announce_attempt(shared_store, size) if rank == 0 else _ask_for_attempt(shared_store, rank)
        own_store = distributed.PrefixStore(attempt, shared_store)
        distributed.init_process_group("gloo", store=own_store, rank=rank, world_size=size)
        atexit.register(_leave, distributed)
    return distributed


def _leave(distributed: Any) -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _announce_attempt(store: Any, size: int) -> str:
    """The first process names the attempt. A question may be a dead process's, so it answers until all have heard."""
    attempt = secrets.token_hex(8)
    deadline = time.monotonic() + store.timeout.total_seconds()
    while store.add(f"firth/heard/{attempt}", 0) < size - 1:
        if time.monotonic() > deadline:
            raise LostProcessError(f"Not all of the {size} processes have joined. See what the others printed.")
        for rank in range(1, size):
            question = store.get(f"firth/asks/{rank}").decode()
            store.set(f"firth/answer/{question}", attempt)
        time.sleep(_POLL_SECONDS)
    return attempt


def _ask_for_attempt(store: Any, rank: int) -> str:
    """The question has a new name, so no answer of an earlier attempt fits it."""
    question = secrets.token_hex(8)
    store.set(f"firth/asks/{rank}", question)
    attempt: str = store.get(f"firth/answer/{question}").decode()
    store.add(f"firth/heard/{attempt}", 1)
    return attempt
