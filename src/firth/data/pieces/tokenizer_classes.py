"""transformers' tokenizer classes. Each builds its own steps, and takes only the vocabulary from a `tokenizer.json`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import tokenizers

from firth.base.files import read_lines
from firth.data.pieces.piece_tokenizer import WORD_START
from firth.data.pieces.tokenizer_settings import TokenizerSettings
from firth.formats.huggingface.families import BERT, GPT2, MPNET, OPENAI_GPT, ROBERTA
from firth.formats.huggingface.settings_files import TOKENIZER, Settings

_BERT_NORMALIZER = {
    "type": "BertNormalizer",
    "clean_text": True,
    "handle_chinese_chars": True,
    "strip_accents": None,
    "lowercase": True,
}
_BYTE_PAIRS = {
    "type": "BPE",
    "dropout": None,
    "unk_token": None,
    "continuing_subword_prefix": "",
    "end_of_word_suffix": "",
    "fuse_unk": False,
    "byte_fallback": False,
    "ignore_merges": False,
}
_RUNS_OF_SPACES = {"Regex": " {2,}"}


class TokenizerClass(ABC):
    model_type: ClassVar[str]  # its kind of model in a tokenizer.json
    files: ClassVar[tuple[str, ...]]  # that serve without a tokenizer.json
    names: ClassVar[Mapping[str, str]]  # of the special pieces, by role
    gives_segments: ClassVar[bool] = False
    framing_roles: ClassVar[tuple[str, str] | None] = None  # around a text, whatever template a tokenizer.json has
    doubles_separator: ClassVar[bool] = False  # between two texts, which are then one segment

    def has_files(self, folder: Path) -> bool:
        return all((folder / name).is_file() for name in self.files)

    @abstractmethod
    def from_files(self, folder: Path) -> tokenizers.Tokenizer: ...

    @abstractmethod
    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        """Those parts of a `tokenizer.json` that decide the ids, without the vocabulary."""

    def harmonize(self, definition: Settings, steps: dict[str, Settings | None]) -> None:
        """Where the definition only spells one of the class's `steps` in another way, make the two alike."""
        return


class BertTokenizerClass(TokenizerClass):
    model_type = "WordPiece"
    files = ("vocab.txt",)
    names = BERT.special_tokens
    gives_segments = True
    framing_roles = ("cls_token", "sep_token")

    def from_files(self, folder: Path) -> tokenizers.Tokenizer:
        ids = {piece.rstrip(" \t"): id for id, piece in enumerate(read_lines(folder / "vocab.txt"))}
        if {"[CLS]", "[SEP]"} <= ids.keys():
            return _as_general(tokenizers.BertWordPieceTokenizer(ids))
        # The library refuses a vocabulary whose special pieces have other names, so that is put in afterwards.
        tokenizer = _as_general(tokenizers.BertWordPieceTokenizer())
        tokenizer.model = tokenizers.models.WordPiece(ids)
        return tokenizer

    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        chosen = {
            "lowercase": settings.values.get("do_lower_case", True),
            "strip_accents": settings.values.get("strip_accents"),
            "handle_chinese_chars": settings.values.get("tokenize_chinese_chars", True),
        }
        model = {"type": "WordPiece", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
        return {
            "normalizer": _BERT_NORMALIZER | chosen,
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": model | {"unk_token": settings.names["unk_token"]},
        }


class DistilBertTokenizerClass(BertTokenizerClass):
    gives_segments = False


class MpnetTokenizerClass(BertTokenizerClass):
    names = MPNET.special_tokens
    gives_segments = False
    doubles_separator = True


class Gpt2TokenizerClass(TokenizerClass):
    model_type = "BPE"
    files = ("vocab.json", "merges.txt")
    names = GPT2.special_tokens

    def from_files(self, folder: Path) -> tokenizers.Tokenizer:
        vocabulary, merges = (str(folder / name) for name in self.files)
        return _as_general(tokenizers.ByteLevelBPETokenizer(vocabulary, merges))

    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        has_space = bool(settings.values.get("add_prefix_space"))
        bytes_step = {"type": "ByteLevel", "add_prefix_space": has_space, "use_regex": True}
        return {"normalizer": None, "pre_tokenizer": bytes_step, "model": _BYTE_PAIRS}


class RobertaTokenizerClass(Gpt2TokenizerClass):
    names = ROBERTA.special_tokens
    framing_roles = ("cls_token", "sep_token")
    doubles_separator = True


class XlmRobertaTokenizerClass(TokenizerClass):
    """SentencePiece's unigram model, after its table of character mappings."""

    model_type = "Unigram"
    files = (TOKENIZER,)
    names = ROBERTA.special_tokens
    framing_roles = ("bos_token", "eos_token")
    doubles_separator = True

    def from_files(self, folder: Path) -> tokenizers.Tokenizer:
        return tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))

    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        scheme = "always" if settings.values.get("add_prefix_space", True) else "never"
        marking = {"type": "Metaspace", "replacement": WORD_START, "prepend_scheme": scheme, "split": True}
        return {
            "normalizer": {"type": "Precompiled"},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, marking]},
            "model": {"type": "Unigram", "unk_id": 3, "byte_fallback": False},
        }

    def harmonize(self, definition: Settings, steps: dict[str, Settings | None]) -> None:
        """Some versions of transformers tidied spaces in the normalizer, where the class splits at them."""
        normalizers = [step for step in _flattened(definition["normalizer"], "normalizers") if not _tidies_spaces(step)]
        if not normalizers:
            definition["normalizer"] = None
            steps["normalizer"] = None
        elif len(normalizers) == 1:
            definition["normalizer"] = normalizers[0]
        splitters = _flattened(definition["pre_tokenizer"], "pretokenizers")
        if [step["type"] for step in splitters] == ["Metaspace"]:
            definition["pre_tokenizer"] = {"type": "Sequence"}


class OpenAiGptTokenizerClass(TokenizerClass):
    model_type = "BPE"
    files = Gpt2TokenizerClass.files
    names = OPENAI_GPT.special_tokens

    def from_files(self, folder: Path) -> tokenizers.Tokenizer:
        vocabulary, merges = (str(folder / name) for name in self.files)
        return _as_general(tokenizers.CharBPETokenizer(vocabulary, merges))

    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        return {
            "normalizer": _BERT_NORMALIZER,
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": _BYTE_PAIRS | {"unk_token": settings.names["unk_token"], "end_of_word_suffix": "</w>"},
        }


def _flattened(step: Settings | None, key_of_sequence: str) -> list[Settings]:
    return step.get(key_of_sequence, [step]) if step else []


def _tidies_spaces(normalizer: Settings) -> bool:
    return normalizer["type"] == "Strip" or normalizer.get("pattern") == _RUNS_OF_SPACES


def _as_general(built: tokenizers.implementations.BaseTokenizer) -> tokenizers.Tokenizer:
    return tokenizers.Tokenizer.from_str(built.to_str())


# By transformers' names, without "Fast" at the end. None takes a tokenizer.json as it is.
BY_NAME: dict[str, TokenizerClass | None] = {
    "BertTokenizer": BertTokenizerClass(),
    "ConvBertTokenizer": BertTokenizerClass(),
    "ElectraTokenizer": BertTokenizerClass(),
    "MobileBertTokenizer": BertTokenizerClass(),
    "SqueezeBertTokenizer": BertTokenizerClass(),
    "DistilBertTokenizer": DistilBertTokenizerClass(),
    "MPNetTokenizer": MpnetTokenizerClass(),
    "GPT2Tokenizer": Gpt2TokenizerClass(),
    "RobertaTokenizer": RobertaTokenizerClass(),
    "XLMRobertaTokenizer": XlmRobertaTokenizerClass(),
    "OpenAIGPTTokenizer": OpenAiGptTokenizerClass(),
    "PreTrainedTokenizer": None,
    "TokenizersBackend": None,
}
