"""Where a network runs, in which precision, and on how many threads."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import get_args

import torch

from firth.base.errors import DeviceError, InvalidValueError, check_choice, option
from firth.base.options import ComputePrecision
from firth.neural.engines.devices import choose_device, require_training
from firth.runtime.run import Run

MOST_INT16_THREADS = 8  # by default: each thread needs the GIL to start its share of a product


@dataclass(frozen=True)
class Hardware:
    _device: torch.device
    precision: ComputePrecision
    _process: int = field(default_factory=os.getpid, compare=False)

    @property
    def device(self) -> torch.device:
        if self._device.type != "cpu" and self._process != os.getpid():
            raise DeviceError(
                f"This model is on {self._device}, which a forked process cannot use. Start the process with "
                f'multiprocessing.get_context("spawn"), or load the model with {option("device")} cpu.'
            )
        return self._device

    @staticmethod
    def choose(device: str | None, precision: ComputePrecision | None, has_int8: bool = False) -> "Hardware":
        """By default a GPU if one works, and bfloat16 where it is faster than float32."""
        if precision is not None:
            check_choice(
                "precision", precision, [kind for kind in get_args(ComputePrecision) if has_int8 or kind != "int8"]
            )
        is_integer = precision in ("int16", "int8")
        chosen = choose_device("cpu" if is_integer and device in (None, "auto") else device)
        if is_integer and chosen.type != "cpu":
            cure = f"Leave out {option('device')}, or use bfloat16."
            raise InvalidValueError(f"{precision} runs on the processor. {cure}")
        return Hardware(chosen, precision or ("bfloat16" if _gains_from_bfloat16(chosen) else "float32"))

    def for_fine_tuning(self, threads: int) -> "Hardware":
        gains = self.precision == "float32" and threads <= MOST_INT16_THREADS and _gains_from_int16(self.device)
        return Hardware(self.device, "int16") if gains else self

    @property
    def token_multiple(self) -> int:
        """A training batch is padded to a multiple of this. oneDNN compiles a kernel for each shape that it meets."""
        return 16 if self.precision == "int16" else 64

    def autocast(self) -> AbstractContextManager[object]:
        if self.precision == "int16":
            from firth.neural.engines.int16 import Int16Products

            return Int16Products()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16")

    @contextmanager
    def reserved(self, run: Run) -> Iterator[None]:
        """PyTorch's thread count and random state are global, and the caller gets its own back."""
        require_training()
        before, on_gpu = torch.get_num_threads(), self.device.type != "cpu"
        torch.set_num_threads(run.threads)
        try:
            with torch.random.fork_rng([self.device.index or 0] * on_gpu, device_type=self.device.type):
                torch.manual_seed(run.seed % 2**63)
                yield
        finally:
            torch.set_num_threads(before)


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
