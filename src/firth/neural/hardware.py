"""Where a network runs, in which precision, and on how many threads."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import get_args

import torch

from firth.cluster import is_launched
from firth.errors import InvalidValueError, brief, check_choice, option
from firth.options import ComputePrecision

MOST_INT16_THREADS = 8  # by default: each thread needs the GIL to start its share of a product


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: ComputePrecision

    @staticmethod
    def choose(device: str | None, precision: ComputePrecision | None, has_int8: bool = False) -> "Hardware":
        """By default a GPU if there is one, and bfloat16 where it is faster than float32."""
        if precision is not None:
            check_choice(
                "precision", precision, [kind for kind in get_args(ComputePrecision) if has_int8 or kind != "int8"]
            )
        is_integer = precision in ("int16", "int8")
        chosen = _device("cpu" if is_integer and device in (None, "auto") else device)
        if is_integer and chosen.type != "cpu":
            cure = f"Leave out {option('device')}, or use bfloat16."
            raise InvalidValueError(f"{precision} runs on the processor. {cure}")
        return Hardware(chosen, precision or ("bfloat16" if _gains_from_bfloat16(chosen) else "float32"))

    def for_fine_tuning(self, threads: int) -> "Hardware":
        gains = self.precision == "float32" and threads <= MOST_INT16_THREADS and _gains_from_int16(self.device)
        return Hardware(self.device, "int16") if gains else self

    def autocast(self) -> AbstractContextManager[object]:
        if self.precision == "int16":
            from firth.neural.int16 import Int16Products

            return Int16Products()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16")

    @contextmanager
    def reserved(self, threads: int, seed: int) -> Iterator[None]:
        """PyTorch's thread count and random state are global, and the caller gets its own back."""
        before, on_gpu = torch.get_num_threads(), self.device.type != "cpu"
        torch.set_num_threads(threads)
        try:
            with torch.random.fork_rng([self.device.index or 0] * on_gpu, device_type=self.device.type):
                torch.manual_seed(seed % 2**63)
                yield
        finally:
            torch.set_num_threads(before)


def _device(name: str | None) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda"] * bool(gpus) + gpus + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = present[0] if name is None or name == "auto" else str(name).lower()
    if wanted not in present:
        raise InvalidValueError(f"{option('device')} {brief(name)} is not here. PyTorch finds: {', '.join(present)}.")
    if wanted == "cuda" and is_launched():  # a GPU for each process
        torch.cuda.set_device(index := int(os.environ["LOCAL_RANK"]) % len(gpus))
        return torch.device(wanted, index)
    return torch.device(wanted)


def _gains_from_bfloat16(device: torch.device) -> bool:
    """AVX-512 BF16 doubles the rate of products on AMD, which alone has SSE4a, and halves it on Intel."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return bool(features.get("amx_bf16") or (features.get("avx512_bf16") and features.get("sse4a")))


def _gains_from_int16(device: torch.device) -> bool:
    """Zen 3 multiplies 16-bit integers at twice the rate of floats. Of AMD's processors, it is the first with VAES."""
    from firth.kernels.simd import FEATURES

    return device.type == "cpu" and {"+sse4a", "+vaes"} <= set(FEATURES.split(","))
