"""All that a BERT or a GPT consists of, and how that maps to firth's folder and to Hugging Face's."""

import pickle
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from firth import store
from firth.errors import warn
from firth.files import fault
from firth.formats import checkpoint, huggingface
from firth.machine import require_memory
from firth.neural.transformers.bert import Bert
from firth.neural.transformers.gpt import Gpt
from firth.neural.transformers.transformer import Architecture, Transformer
from firth.text.pieces import PieceTokenizer

_UNREADABLE = SafetensorError, pickle.UnpicklingError, EOFError, OSError, RuntimeError, AttributeError, LookupError


@dataclass(frozen=True)
class Parts:
    network: Transformer
    tokenizer: PieceTokenizer
    pooling: dict[str, Any]  # the model's own: a `rule`, and whether the result has `unit` length
    config: dict[str, Any]  # as published, for an export
    history: list[dict[str, Any]]

    def __post_init__(self) -> None:
        if len(self.tokenizer) > self.shape.pieces:
            raise ValueError(f"the tokenizer has {len(self.tokenizer):,} pieces, and the table {self.shape.pieces:,}")
        if None in self._frame_ids:
            raise ValueError("the vocabulary lacks [CLS] or [SEP]")

    @property
    def shape(self) -> Architecture:
        return self.network.shape

    @property
    def frame(self) -> list[int]:
        """The special pieces before and after a text, if the network has any."""
        return [id or 0 for id in self._frame_ids]

    @property
    def _frame_ids(self) -> list[int | None]:
        return [] if self.shape.is_causal else [self.tokenizer.id_of("[CLS]"), self.tokenizer.id_of("[SEP]")]

    @staticmethod
    def published(folder: Path, lowercase: bool | None, weights: store.Arrays | None = None) -> "Parts":
        config, tokenizer = huggingface.read_config(folder), huggingface.read_tokenizer(folder)
        pooling, weights = huggingface.read_pooling(folder), weights or read_weights(folder)
        try:
            fields, arrays = checkpoint.imported(config, weights)
            network = _filled(Architecture(**fields), arrays)
            parts = Parts(network, PieceTokenizer(tokenizer, lowercase), pooling, config, [])
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[-1].strip()[:200]
            raise fault(
                folder, None, f"this is not a whole {config['model_type']} ({cause}). Copy it again."
            ) from error
        if len(config) == 1:
            warn(
                f"{folder} has no {huggingface.CONFIG}. It is read as a BERT with {parts.shape.heads} attention heads."
            )
        return parts

    def export(self, folder: Path, overwrite: bool, head: tuple[str, store.Arrays] | None = None) -> None:
        """`head` is transformers' class for a task, and that class's own weights."""
        kind, own = head or (None, {})
        config, arrays = checkpoint.exported(self.config, asdict(self.shape), self._arrays(), kind)
        huggingface.write(folder, config, arrays | own, self.tokenizer.definition, self.pooling, overwrite)

    def stored(self) -> store.Stored:
        settings = {"architecture": asdict(self.shape), "pooling": self.pooling, "published": self.config}
        arrays = self._arrays() | {"tokenizer": np.frombuffer(self.tokenizer.definition.encode(), np.uint8)}
        return store.Stored(settings | {"kind": store.TRANSFORMER, "history": self.history}, [], arrays, {})

    @staticmethod
    def restore(folder: Path, stored: store.Stored, lowercase: bool | None) -> "Parts":
        settings, arrays = stored.settings, stored.vectors
        try:
            tokenizer = PieceTokenizer(arrays.pop("tokenizer").tobytes().decode(), lowercase)
            network = _filled(Architecture(**settings["architecture"]), arrays)
            return Parts(network, tokenizer, settings["pooling"], settings["published"], settings.get("history", []))
        except MemoryError:
            raise
        except Exception as error:  # `tokenizers` raises no narrower class
            raise store.damaged(folder, error) from error

    def _arrays(self) -> store.Arrays:
        return {name: weight.cpu().numpy() for name, weight in self.network.state_dict().items()}


def read_weights(folder: Path) -> store.Arrays:
    if not (files := huggingface.weight_files(folder)):
        raise fault(folder, None, "it has no model.safetensors or pytorch_model.bin. Download the whole model.")
    weights: store.Arrays = {}
    for path in files:
        try:
            require_memory(path.stat().st_size, str(path), "Use a smaller model.")
            found = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
            weights |= {name: weight.detach().float().numpy() for name, weight in found.items()}
        except _UNREADABLE as error:
            cure = "If git cloned it, run git lfs pull; otherwise download it again."
            raise fault(path, None, f"it is cut off, or it holds more or less than weights. {cure}") from error
    return weights


def outline(shape: Architecture) -> Transformer:
    """A network whose weights take no memory."""
    with torch.device("meta"):
        return Gpt(shape) if shape.is_causal else Bert(shape)


def _filled(shape: Architecture, arrays: store.Arrays) -> Transformer:
    network = outline(shape)
    weights = {name: torch.from_numpy(np.require(array, np.float32, ["C", "W"])) for name, array in arrays.items()}
    network.load_state_dict(weights, assign=True)
    return network.eval().requires_grad_(False)
