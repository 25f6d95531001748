"""The processes that torchrun starts, and the few things that they say to each other through torch.distributed."""

import atexit
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from firth.base.errors import LostProcessError, require_extra

Array = TypeVar("Array", bound=NDArray[Any])


@dataclass(frozen=True)
class Cluster:
    """Every process must make the same calls in the same order. Arrays are changed in place."""

    rank: int = 0
    size: int = 1

    @staticmethod
    def current() -> "Cluster":
        """The processes meet at their first exchange."""
        return Cluster(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if is_launched() else Cluster()

    def sum(self, array: Array) -> Array:
        return self._exchange(array, lambda talk, tensor: talk.all_reduce(tensor))

    def largest(self, array: Array) -> Array:
        return self._exchange(array, lambda talk, tensor: talk.all_reduce(tensor, talk.ReduceOp.MAX))

    def broadcast(self, array: Array, source: int = 0) -> Array:
        self._exchange(array.reshape(-1).view(np.uint8), lambda talk, tensor: talk.broadcast(tensor, source))
        return array

    def agreed(self, number: float) -> float:
        """The first process's, for a clock or a score that all must act on alike."""
        return float(self.broadcast(np.array([number], np.float64))[0])

    def text_of(self, source: int, text: str) -> str:
        data = np.frombuffer(bytearray(text.encode()), np.uint8)
        (size,) = self.broadcast(np.array([len(data)]), source)
        return self.broadcast(data if self.rank == source else np.empty(size, np.uint8), source).tobytes().decode()

    @contextmanager
    def talking(self) -> Iterator[Any]:
        """Gives torch.distributed, joined."""
        try:
            yield _joined() if self.size > 1 else None
        except RuntimeError as error:
            if self.size == 1 or not ("gloo" in str(error).lower() or type(error).__name__.startswith("Dist")):
                raise
            raise LostProcessError(
                f"Process {self.rank} of {self.size} has lost its connection to the others. The same "
                "command goes on from the last checkpoint, as torchrun does by itself with --max-restarts."
            ) from error

    def _exchange(self, array: Array, call: Any) -> Array:
        if self.size > 1 and array.size:
            with self.talking() as distributed:
                call(distributed, distributed.torch.from_numpy(array))
        return array


def is_launched() -> bool:
    """Other launchers set RANK too, for processes that have nothing to do with each other."""
    return "TORCHELASTIC_RUN_ID" in os.environ and "WORLD_SIZE" in os.environ


@cache
def _joined() -> Any:
    require_extra("neural", "torch", "Training in several processes")
    import torch

    distributed: Any = torch.distributed
    if not distributed.is_initialized():
        shared, rank, size = next(distributed.rendezvous("env://"))
        own = distributed.PrefixStore(_name_of_attempt(shared, rank, size), shared)
        backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
        distributed.init_process_group(backend, store=own, rank=rank, world_size=size)
        atexit.register(lambda: distributed.is_initialized() and distributed.destroy_process_group())
    return distributed


def _name_of_attempt(shared: Any, rank: int, size: int) -> str:
    """torchrun keeps its store over a restart, with the addresses of dead processes, and hosts count restarts apart.

    So each process asks under a new name, and the first answers whatever names it finds until all have heard it.
    """
    name, deadline = secrets.token_hex(8), time.monotonic() + shared.timeout.total_seconds()
    if rank:
        shared.set(f"firth/asks/{rank}", name)
        name = shared.get(f"firth/answer/{name}").decode()
        shared.add(f"firth/heard/{name}", 1)
    while not rank and shared.add(f"firth/heard/{name}", 0) < size - 1:
        if time.monotonic() > deadline:
            raise LostProcessError(f"Not all of the {size} processes have joined. See what the others printed.")
        for other in range(1, size):
            shared.set(f"firth/answer/{shared.get(f'firth/asks/{other}').decode()}", name)
        time.sleep(0.02)
    return name
