"""The language model that any other architecture gives. It has vectors, and no probabilities."""

from dataclasses import asdict
from functools import cached_property
from typing import Any, NoReturn

from firth.base.errors import InvalidValueError
from firth.base.files import PathLike
from firth.base.options import Format
from firth.formats.stored import Stored
from firth.neural.engines.hardware import Hardware
from firth.neural.transformer.piece_model import PieceModel
from firth.neural.wrapped import library_network
from firth.neural.wrapped.wrapped_engine import WrappedEngine
from firth.neural.wrapped.wrapped_parts import WrappedParts


class WrappedModel(PieceModel):
    parts: WrappedParts

    def __init__(self, parts: WrappedParts, hardware: Hardware) -> None:
        self.parts = parts
        self._hardware = hardware

    def perplexity(self, *arguments: Any, **options: Any) -> NoReturn:
        self._refuse("perplexity")

    def generate(self, *arguments: Any, **options: Any) -> NoReturn:
        self._refuse("generate")

    def fill_mask(self, *arguments: Any, **options: Any) -> NoReturn:
        self._refuse("fill_mask")

    def next_sentence(self, *arguments: Any, **options: Any) -> NoReturn:
        self._refuse("next_sentence")

    def info(self) -> dict[str, Any]:
        return {
            **self._shared_info(),
            "library": "transformers",
            "parameters": sum(weight.size for weight in self.parts.weights.values()),
            "settings": asdict(self.parts.architecture),
            "history": [],
        }

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        if format != "firth":
            raise InvalidValueError(
                f"firth saves {self._name} only in the firth format, and never changes its weights. "
                "Give other tools the folder or id that it was loaded from."
            )
        self.save(path, overwrite=overwrite)

    def stored(self) -> Stored:
        return self.parts.stored()

    def prepare(self) -> None:
        """Build the network now, so that a fault shows when the model is loaded."""
        _ = self._vector_engine

    @property
    def _name(self) -> str:
        return str(self.parts.config["model_type"])

    @cached_property
    def _vector_engine(self) -> WrappedEngine:
        parts = self.parts
        network = library_network.built(parts.config, parts.weights).encoder
        return WrappedEngine(network, parts.architecture, parts.template, self._hardware)

    def _refuse(self, what: str) -> NoReturn:
        raise InvalidValueError(
            f"firth runs {self._name} through transformers, for its vectors alone. For {what}, use a BERT or GPT, "
            "or transformers itself."
        )
