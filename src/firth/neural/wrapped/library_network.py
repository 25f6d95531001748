"""A network of the transformers library, from settings and weights that firth has read itself.

The library builds it from its own classes alone. It is given no path, so it can neither run a folder's code, nor
unpickle a file, nor fetch anything.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import nn
from transformers.utils import logging

from firth.base.errors import brief
from firth.formats.huggingface.settings_files import Settings
from firth.formats.stored import Arrays

_OTHER_INPUTS = ("vision_config", "audio_config", "backbone_config")


class UnusableNetworkError(ValueError):
    """Its message is a cause with a cure, without the place."""


class BuiltNetwork(NamedTuple):
    encoder: nn.Module
    rows: int  # of its table of pieces
    unused: set[str]  # the weights of heads
    has_decoder: bool  # which was built, and is not run


@contextmanager
def quiet_library() -> Iterator[None]:
    """It would draw progress bars, and report each weight of a head. firth makes its own checks."""
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda make, arguments, keywords: make(*arguments, **keywords | {"disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def library_config(config: Settings) -> Any:
    name = str(config["model_type"])
    if name not in transformers.CONFIG_MAPPING:
        raise UnusableNetworkError(
            f"neither firth nor transformers {transformers.__version__} has the architecture {brief(name)}. "
            "A newer transformers may have it."
        )
    if any(config.get(key) for key in _OTHER_INPUTS):
        raise _not_for_text(name)
    return transformers.CONFIG_MAPPING[name].from_dict(_without_kernels(config))


def network_class(config: Any) -> Any:
    """Without a head; and without a decoder, where the library has such a class."""
    has_encoder_class = config.is_encoder_decoder and type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    is_saved_encoder = any(name.endswith("EncoderModel") for name in config.architectures or ())
    is_encoder_alone = has_encoder_class or is_saved_encoder
    classes: Any = transformers.MODEL_FOR_TEXT_ENCODING_MAPPING if is_encoder_alone else transformers.MODEL_MAPPING
    kind = classes.get(type(config), None)
    if isinstance(kind, tuple):
        kind = kind[0]
    if kind is None or kind.main_input_name != "input_ids":
        raise _not_for_text(config.model_type)
    return kind


def built(config: Settings, weights: Arrays) -> BuiltNetwork:
    """On the processor, in float32. It uses the arrays themselves, where it can."""
    tensors = {name: torch.from_numpy(np.require(array, requirements="W")) for name, array in weights.items()}
    with quiet_library(), torch.random.fork_rng([]):  # loading leaves the caller's random numbers as they are
        settings = library_config(config)
        network, report = network_class(settings).from_pretrained(
            None,
            config=settings,
            state_dict=tensors,
            dtype=torch.float32,
            use_kernels=False,
            ignore_mismatched_sizes=True,  # so that the report names them
            output_loading_info=True,
        )
    # The library fills these with random numbers. A pooler has no part in the hidden states.
    missing = sorted(name for name in report["missing_keys"] if "pooler." not in name)
    if missing:
        raise UnusableNetworkError(f"it lacks the weight {missing[0]}. Download the whole model.")
    misshapen = sorted(name for name, *_shapes in report["mismatched_keys"])
    if misshapen:
        raise UnusableNetworkError(f"its weight {misshapen[0]} does not have the size of its settings. Copy it again.")
    has_decoder = network.config.is_encoder_decoder and not type(network).__name__.endswith("EncoderModel")
    encoder = network.get_encoder() if has_decoder else network
    encoder.config.use_cache = False
    return BuiltNetwork(
        encoder=encoder.eval().requires_grad_(False),
        rows=len(network.get_input_embeddings().weight),
        unused=set(report["unexpected_keys"]),
        has_decoder=has_decoder,
    )


def _without_kernels(config: Settings) -> Settings:
    """A setting such as `attn_implementation` may name code on the hub, which the library would fetch and run."""
    return {
        key: _without_kernels(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if "_implementation" not in key
    }


def _not_for_text(name: str) -> UnusableNetworkError:
    return UnusableNetworkError(f"the architecture {brief(name)} is no model of text alone. Use transformers for it.")
