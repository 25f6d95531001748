"""All that a wrapped transformer consists of, and how that maps to firth's folder."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import Template
from firth.data.text.tokenizer import Tokenizer
from firth.formats import store
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.huggingface.settings_files import Settings
from firth.formats.stored import Arrays, Kind, Stored
from firth.neural.transformer.transformer_parts import StoredArrays
from firth.neural.wrapped.wrapped_engine import WrappedArchitecture


@dataclass(frozen=True, kw_only=True)
class WrappedParts:
    """It holds no object of the library, so a save or a copy depends only on the published format."""

    config: Settings  # as published
    weights: Arrays  # under their published names
    architecture: WrappedArchitecture
    tokenizer: PieceTokenizer
    template: Template
    pooling: OwnPooling
    pooling_weights: Arrays
    rules: int  # the version of the rules by which `words` splits

    @cached_property
    def words(self) -> Tokenizer:
        """Splits a text into the words that `encode` gives a vector each."""
        return Tokenizer("words", lowercase=False, rules=self.rules, matching="exact")

    def stored(self) -> Stored:
        settings = {
            "kind": Kind.WRAPPED,
            "published": self.config,
            "architecture": asdict(self.architecture),
            "template": self.template.stored(),
            "pooling": self.pooling,
            "rules": self.rules,
        }
        return Stored(
            settings, [], StoredArrays(self.weights, self.pooling_weights, self.tokenizer.definition).joined()
        )

    @staticmethod
    def restore(folder: Path, stored: Stored, lowercase: bool | None) -> "WrappedParts":
        settings = stored.settings
        try:
            arrays = StoredArrays.split(stored.arrays)
            return WrappedParts(
                config=settings["published"],
                weights=arrays.network,
                architecture=WrappedArchitecture(**settings["architecture"]),
                tokenizer=PieceTokenizer(arrays.tokenizer, lowercase),
                template=Template.restore(settings["template"]),
                pooling=settings["pooling"],
                pooling_weights=arrays.pooling,
                rules=settings["rules"],
            )
        except MemoryError:
            raise
        except Exception as error:  # `tokenizers` raises no narrower class
            raise store.damaged(folder, error) from error
