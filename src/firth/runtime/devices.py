"""Finding a device that works. PyTorch also counts a card that is too old for it, is busy, or lacks a new driver."""

import os
from collections.abc import Iterable

import torch

from firth.base.errors import DeviceError, InvalidValueError, brief, option
from firth.runtime.cluster import Cluster, is_launched

_FAILURES = RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError


def choose_device(name: str | None) -> torch.device:
    """By default the first GPU that works, or else the processor."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *cards] if cards else []
    if torch.backends.mps.is_available():
        present.append("mps")
    present.append("cpu")

    wanted = "auto" if name is None else str(name).lower()
    if cards and is_launched() and wanted in ("auto", "cuda"):
        return _card_of_process(cards, is_required=wanted == "cuda")
    if wanted == "auto" and Cluster.current().size > 1:  # processes cannot exchange tensors that are on mps
        return torch.device("cpu")
    if wanted == "auto":
        return first_working(present)
    if wanted not in present:
        raise InvalidValueError(f"{option('device')} {brief(name)} is not here. PyTorch finds: {', '.join(present)}.")
    return _working(wanted)


def is_gpu(device: torch.device) -> bool:
    """Whether a network takes the paths that are made for a GPU. Tests replace it, to take those on the processor."""
    return torch.device(device).type != "cpu"


def first_working(names: Iterable[str]) -> torch.device:
    """The first of these devices that works, or else the processor."""
    for name in names:
        try:
            return _working(name)
        except DeviceError:
            continue
    return torch.device("cpu")


def require_training() -> None:
    """Where PyTorch sees a card, autograd and the optimizers start CUDA, even for weights on the processor."""
    if not torch.cuda.device_count():
        return
    weight = torch.zeros((), requires_grad=True)
    try:
        with torch.enable_grad():
            weight.square().backward()
        torch.optim.AdamW([weight]).step()
    except _FAILURES as error:
        raise DeviceError(
            f"PyTorch cannot train in this process ({_cause(error)}). If it was forked, start it with "
            'multiprocessing.get_context("spawn"). Or hide the GPU, with CUDA_VISIBLE_DEVICES="".'
        ) from error


def _card_of_process(cards: list[str], is_required: bool) -> torch.device:
    """Each process of torchrun gets its own. They take the processor only if no card works, since they must agree."""
    rank = int(os.environ["LOCAL_RANK"])
    try:
        if rank >= len(cards):
            raise DeviceError(
                f"torchrun has started more processes on this machine than its {len(cards)} GPU(s), and each needs its "
                f"own. Lower --nproc-per-node to {len(cards)}, or set {option('device')} to cpu."
            )
        device = _working(cards[rank])
    except DeviceError:
        if is_required or first_working(cards).type == "cuda":
            raise
        return torch.device("cpu")
    torch.cuda.set_device(device)
    return device


def _working(name: str) -> torch.device:
    """The device of that name, if it works. Only running a kernel tells."""
    if name == "cpu":
        return torch.device(name)
    try:
        trial = torch.ones((), device=name)
        trial.item()  # waits for the kernel, and so for its error
    except _FAILURES as error:
        cure = f"Set {option('device')} to cpu, or install a PyTorch and a driver that suit the card."
        raise DeviceError(f"PyTorch cannot use {name} ({_cause(error)}). {cure}") from error
    return trial.device


def _cause(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
