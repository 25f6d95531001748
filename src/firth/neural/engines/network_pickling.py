"""Copies of models that hold a network. Weights travel as NumPy arrays.

multiprocessing would move a tensor into shared memory, of which a container has little, and which its sender must
outlive. Nor could a GPU's tensors be unpickled on a machine without one.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from firth.formats.saving.pickling import Copyable, Packer
from firth.neural.engines.hardware import Hardware
from firth.runtime.devices import first_working
from firth.runtime.gpu_memory import full_gpu_explained


class _NetworkPacker(Packer):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            is_parameter = isinstance(value, nn.Parameter)
            return _tensor, (value.numpy(force=True), value.device, is_parameter, value.requires_grad)
        if isinstance(value, torch.device):
            return first_working, ([str(value)],)
        if isinstance(value, Hardware):  # made afresh, so that it belongs to the new process
            return Hardware, (value.device, value.precision)
        return super().reducer_override(value)


class HoldsNetwork(Copyable):
    _packer = _NetworkPacker


@full_gpu_explained()
def _tensor(array: NDArray[Any], device: torch.device, is_parameter: bool, requires_grad: bool) -> Tensor:
    writeable = np.require(array, requirements="W")  # PyTorch has no read-only tensors
    tensor = torch.from_numpy(writeable).to(device)
    return nn.Parameter(tensor, requires_grad) if is_parameter else tensor.requires_grad_(requires_grad)
