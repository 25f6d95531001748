"""All that a language model consists of, and how that maps to a stored model."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from firth.base.files import fault
from firth.base.options import TokenizerName
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.formats import allennlp, store
from firth.formats.stored import Arrays, Kind, Stored
from firth.methods import METHODS
from firth.methods.neural import ELMo, WordModelMethod
from firth.neural.training.optimizer import require_memory_to_train
from firth.neural.word_level.lexicon import Lexicon
from firth.neural.word_level.word_network import VocabularyShape, WordNetwork


@dataclass(frozen=True)
class WordModelParts:
    method: WordModelMethod
    lexicon: Lexicon
    network: WordNetwork
    history: list[dict[str, Any]]

    @property
    def is_published(self) -> bool:
        """Such a model has neither a vocabulary nor an output layer."""
        return self.network.output is None

    @cached_property
    def matcher(self) -> WordMatcher:
        return WordMatcher(self.lexicon.tokenizer, self.lexicon.ids, spells=self.network.table is None)

    @property
    def clusters(self) -> list[int]:
        return self.network.output.starts if self.network.output else []

    def stored(self) -> Stored:
        settings = {
            "kind": Kind.LANGUAGE_MODEL,
            "method": self.method.name,
            "settings": asdict(self.method),
            "history": self.history,
            "tokenizer": self.lexicon.tokenizer.settings(),
            "clusters": self.clusters,
        }
        arrays = {name: weight.cpu().numpy() for name, weight in self.network.state_dict().items()}
        return Stored(settings, self.lexicon.words, arrays | {"counts": self.lexicon.counts})

    @staticmethod
    def restore(folder: Path, stored: Stored) -> "WordModelParts":
        settings = stored.settings
        try:
            method = METHODS[settings["method"]](**settings["settings"])
            assert isinstance(method, WordModelMethod)
            tokenizer = Tokenizer.from_settings(settings["tokenizer"])
            lexicon = Lexicon(stored.words, stored.arrays.pop("counts"), tokenizer)
            shape = VocabularyShape(lexicon.classes if stored.words else 0, settings["clusters"])
            network = _network_with_weights(method, shape, stored.arrays)
            return WordModelParts(method, lexicon, network, settings["history"])
        except (AssertionError, LookupError, TypeError, ValueError, RuntimeError) as error:
            raise store.damaged(folder, error) from error

    @staticmethod
    def published(folder: Path, tokenizer: TokenizerName, lowercase: bool | None) -> "WordModelParts":
        settings, arrays = allennlp.read(folder)
        no_words = Lexicon([], np.zeros(0, np.int64), Tokenizer.create(tokenizer, bool(lowercase)))
        try:
            method = ELMo(**settings)
            network = _network_with_weights(method, VocabularyShape(classes=0, clusters=[]), arrays)
        except (ValueError, RuntimeError) as error:
            cause = str(error).splitlines()[-1].strip()
            problem = f"the options do not fit the weights ({cause}) Use the published pair."
            raise fault(folder, None, problem) from error
        return WordModelParts(method, no_words, network, history=[])


def new_network(method: WordModelMethod, shape: VocabularyShape) -> WordNetwork:
    require_memory_to_train(_outline(method, shape), options_to_lower=["dim", "hidden", "max_words"])
    return resolve_name(method.implementation)(method, shape)


def _outline(method: WordModelMethod, shape: VocabularyShape) -> WordNetwork:
    """A network whose weights take no memory."""
    with torch.device("meta"):
        return resolve_name(method.implementation)(method, shape)


def _network_with_weights(method: WordModelMethod, shape: VocabularyShape, arrays: Arrays) -> WordNetwork:
    network = _outline(method, shape)
    weights = {name: torch.from_numpy(np.array(array, np.float32, order="C")) for name, array in arrays.items()}
    network.load_state_dict(weights, assign=True)
    return network.eval()
