"""Takes a batch to its device."""

import numpy as np
import torch
from torch import Tensor


def sent(values: np.ndarray | Tensor, device: torch.device) -> Tensor:
    return torch.as_tensor(values).to(device)
