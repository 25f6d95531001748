"""Where a network runs, in which precision, and on how many threads.

No other file tests for the precision int16. `int16.py` has its products.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import get_args

import torch

from firth.base.errors import DeviceError, InvalidValueError, check_choice, option
from firth.base.options import ComputePrecision
from firth.runtime.devices import choose_device, require_training
from firth.runtime.gpu_memory import full_gpu_explained
from firth.runtime.run import Run

MOST_INT16_THREADS = 8  # by default: each thread needs the GIL to start its share of a product
INT16_TOKEN_MULTIPLE = 16
FLOAT_TOKEN_MULTIPLE = 64  # oneDNN compiles a kernel for each shape that it meets
AMPERE = 8  # the first CUDA compute capability with bfloat16


@dataclass(frozen=True)
class Hardware:
    _device: torch.device
    precision: ComputePrecision
    _process: int = field(default_factory=os.getpid, compare=False)

    @staticmethod
    def choose(device: str | None, precision: ComputePrecision | None, has_int8: bool = False) -> "Hardware":
        """By default a GPU if one works, and bfloat16 where it is faster than float32."""
        if precision is not None:
            offered = [name for name in get_args(ComputePrecision) if has_int8 or name != "int8"]
            check_choice("precision", precision, offered)
        is_integer = precision in ("int16", "int8")
        if is_integer and device in (None, "auto"):
            device = "cpu"
        chosen = choose_device(device)
        if is_integer and chosen.type != "cpu":
            cure = f"Leave out {option('device')}, or use bfloat16."
            raise InvalidValueError(f"{precision} runs on the processor. {cure}")
        if precision is None:
            precision = "bfloat16" if _gains_from_bfloat16(chosen) else "float32"
        return Hardware(chosen, precision)

    @property
    def device(self) -> torch.device:
        if self._device.type != "cpu" and self._process != os.getpid():
            raise DeviceError(
                f"This model is on {self._device}, which a forked process cannot use. Start the process with "
                f'multiprocessing.get_context("spawn"), or load the model with {option("device")} cpu.'
            )
        return self._device

    @property
    def token_multiple(self) -> int:
        """A batch to fine-tune on is padded to a multiple of so many tokens."""
        return INT16_TOKEN_MULTIPLE if self.precision == "int16" else FLOAT_TOKEN_MULTIPLE

    def for_fine_tuning(self, threads: int) -> "Hardware":
        """int16 in place of float32, where that is faster."""
        if self.precision == "float32" and threads <= MOST_INT16_THREADS and _gains_from_int16(self.device):
            return Hardware(self.device, "int16")
        return self

    def autocast(self) -> AbstractContextManager[object]:
        """Within it, a network with float32 weights multiplies in this precision."""
        if self.precision == "int16":
            return self.integer_products()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16")

    def integer_products(self) -> AbstractContextManager[object]:
        """Like `autocast`, for a network that brings its own bfloat16 weights."""
        if self.precision != "int16":
            return nullcontext()
        from firth.neural.engines.int16 import Int16Products  # loads Numba

        return Int16Products()

    def seed(self, seed: int) -> None:
        """Of the processor and this device. `torch.manual_seed` would reach the caller's other cards too."""
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            with torch.cuda.device(self.device):
                torch.cuda.manual_seed(seed)
        elif self.device.type == "mps":
            torch.mps.manual_seed(seed)

    @contextmanager
    def reserved(self, run: Run) -> Iterator[None]:
        """Use the run's threads and seed. Both are global in PyTorch, and the caller gets its own back."""
        require_training()
        cards = [] if self.device.type == "cpu" else [self.device.index or 0]
        earlier_threads = torch.get_num_threads()
        torch.set_num_threads(run.threads)
        try:
            with torch.random.fork_rng(cards, device_type=self.device.type), full_gpu_explained():
                self.seed(run.seed % 2**63)
                yield
        finally:
            torch.set_num_threads(earlier_threads)


def _gains_from_bfloat16(device: torch.device) -> bool:
    """AVX-512 BF16 doubles the rate of products on AMD, which alone has SSE4a, and halves it on Intel."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return major >= AMPERE
    if device.type != "cpu":
        return False
    features = torch.cpu.get_capabilities()
    is_amd = features.get("sse4a")
    return bool(features.get("amx_bf16") or (features.get("avx512_bf16") and is_amd))


def _gains_from_int16(device: torch.device) -> bool:
    """Zen 3 multiplies 16-bit integers at twice the rate of floats. Of AMD's processors, it is the first with VAES."""
    from firth.kernels.simd import FEATURES

    return device.type == "cpu" and {"+sse4a", "+vaes"} <= set(FEATURES.split(","))
