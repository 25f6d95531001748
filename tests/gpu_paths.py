"""Takes the paths that are made for a GPU, on the processor."""

from contextlib import contextmanager

import pytest
import torch


@contextmanager
def as_on_gpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("firth.runtime.devices.is_gpu", lambda device: True)
        yield


@contextmanager
def attention_calls():
    """Gives a list that gets the shapes of each call's queries and keys. No call may be open to cuDNN."""
    calls = []

    def watched(queries, keys, *arguments, **options):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        calls.append((queries.shape, keys.shape))
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("firth.neural.transformer.attention.scaled_dot_product_attention", watched)
        yield calls
