"""All that a BERT or a GPT consists of, and how that maps to firth's folder and to Hugging Face's."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from firth.base.options import FIRST_RULES, RULES
from firth.data.pieces.piece_tokenizer import MASK, PieceTokenizer
from firth.data.pieces.template import FIRST_VERSION, Template
from firth.data.text.tokenizer import Tokenizer
from firth.formats import store
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.stored import Arrays, Kind, Stored
from firth.neural.bert import Bert
from firth.neural.gpt import Gpt
from firth.neural.transformer.huggingface_export import ExportedHead, HuggingFaceExport
from firth.neural.transformer.transformer import Architecture, Transformer

POOLING_PREFIX = "pooling/"  # of the stored names of `pooling_weights`


class StoredArrays(NamedTuple):
    """What the arrays of a saved transformer hold."""

    network: Arrays
    pooling: Arrays
    tokenizer: str  # its definition

    @staticmethod
    def split(arrays: Arrays) -> "StoredArrays":
        network = dict(arrays)
        tokenizer = network.pop("tokenizer").tobytes().decode()
        names = [name for name in arrays if name.startswith(POOLING_PREFIX)]
        pooling = {name.removeprefix(POOLING_PREFIX): network.pop(name) for name in names}
        return StoredArrays(network, pooling, tokenizer)

    def joined(self) -> Arrays:
        pooling = {POOLING_PREFIX + name: array for name, array in self.pooling.items()}
        return self.network | pooling | {"tokenizer": np.frombuffer(self.tokenizer.encode(), np.uint8)}


@dataclass(frozen=True)
class TransformerParts:
    network: Transformer
    tokenizer: PieceTokenizer
    template: Template
    pooling: OwnPooling
    config: dict[str, Any]  # as published, for an export
    history: list[dict[str, Any]]
    rules: int  # the version of the rules by which `words` splits
    pooling_weights: Arrays = field(default_factory=dict)  # of the steps that follow the pooling

    def __post_init__(self) -> None:
        if self.rules not in range(FIRST_RULES, RULES + 1):
            raise ValueError(f"there is no version {self.rules} of the tokenizer's rules")
        if len(self.tokenizer) > self.architecture.pieces:
            raise ValueError(
                f"the tokenizer has {len(self.tokenizer):,} pieces, and the table {self.architecture.pieces:,}"
            )
        for frame in (self.template.single, self.template.pair):
            if max(frame.special_ids, default=0) >= len(self.tokenizer):
                raise ValueError("the tokenizer's template has a piece that its vocabulary lacks")

    @property
    def architecture(self) -> Architecture:
        return self.network.architecture

    @cached_property
    def words(self) -> Tokenizer:
        """Splits a text into the words that `encode` gives a vector each."""
        return Tokenizer("words", lowercase=False, rules=self.rules, matching="exact")

    @property
    def frame(self) -> list[int]:
        """The special pieces before and after a text, if the network has any."""
        return self.template.single.before + self.template.single.after

    @property
    def mask(self) -> int | None:
        """The id of the piece that hides another, if the vocabulary has one."""
        return self.tokenizer.id_of(self.template.names.get("mask_token", MASK))

    def export(self, folder: Path, overwrite: bool, head: ExportedHead | None = None) -> None:
        export = HuggingFaceExport(
            architecture=self.architecture,
            arrays=self._arrays(),
            config=self.config,
            tokenizer=self.tokenizer,
            template=self.template,
            pooling=self.pooling,
            pooling_weights=self.pooling_weights,
            head=head,
        )
        export.write(folder, overwrite)

    def stored(self) -> Stored:
        settings = {
            "kind": Kind.TRANSFORMER,
            "architecture": asdict(self.architecture),
            "template": self.template.stored(),
            "rules": self.rules,
            "pooling": self.pooling,
            "published": self.config,
            "history": self.history,
        }
        return Stored(
            settings, [], StoredArrays(self._arrays(), self.pooling_weights, self.tokenizer.definition).joined()
        )

    @staticmethod
    def restore(folder: Path, stored: Stored, lowercase: bool | None) -> "TransformerParts":
        settings = stored.settings
        try:
            arrays = StoredArrays.split(stored.arrays)
            tokenizer = PieceTokenizer(arrays.tokenizer, lowercase)
            network = filled(Architecture(**settings["architecture"]), arrays.network)
            if settings["template"] == {"version": FIRST_VERSION}:  # a migration can name it, but cannot make it
                template = first_template(tokenizer, network.architecture)
            else:
                template = Template.restore(settings["template"])
            return TransformerParts(
                network=network,
                tokenizer=tokenizer,
                template=template,
                pooling=settings["pooling"],
                pooling_weights=arrays.pooling,
                config=settings["published"],
                history=settings["history"],
                rules=settings["rules"],
            )
        except MemoryError:
            raise
        except Exception as error:  # `tokenizers` raises no narrower class
            raise store.damaged(folder, error) from error

    def _arrays(self) -> Arrays:
        return {name: weight.cpu().numpy() for name, weight in self.network.state_dict().items()}


def first_template(tokenizer: PieceTokenizer, architecture: Architecture) -> Template:
    """The first version's template follows from the tokenizer and the network alone."""
    return Template.usual(
        tokenizer, architecture.is_causal, has_segments=architecture.segments > 1, version=FIRST_VERSION
    )


def outline(architecture: Architecture) -> Transformer:
    """A network whose weights take no memory."""
    with torch.device("meta"):
        return Gpt(architecture) if architecture.is_causal else Bert(architecture)


def filled(architecture: Architecture, arrays: Arrays) -> Transformer:
    """A network that uses the arrays themselves, where PyTorch can."""
    network = outline(architecture)
    weights = {}
    for name, array in arrays.items():
        usable = np.require(array, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
        weights[name] = torch.from_numpy(usable)
    network.load_state_dict(weights, assign=True)
    return network.eval().requires_grad_(False)
