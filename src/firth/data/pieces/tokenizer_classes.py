"""transformers' tokenizer classes. Each builds its own steps, and takes only the vocabulary from a `tokenizer.json`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import tokenizers

from firth.base.files import read_lines
from firth.data.pieces.tokenizer_settings import TokenizerSettings
from firth.formats.huggingface.families import BERT, GPT2, OPENAI_GPT
from firth.formats.huggingface.settings_files import Settings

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


class TokenizerClass(ABC):
    model_type: ClassVar[str]  # its kind of model in a tokenizer.json
    files: ClassVar[tuple[str, ...]]  # that serve without a tokenizer.json
    names: ClassVar[Mapping[str, str]]  # of the special pieces, by role
    gives_segments: ClassVar[bool] = False
    frames_with_cls: ClassVar[bool] = False  # whatever template a tokenizer.json has

    def has_files(self, folder: Path) -> bool:
        return all((folder / name).is_file() for name in self.files)

    @abstractmethod
    def from_files(self, folder: Path) -> tokenizers.Tokenizer: ...

    @abstractmethod
    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        """Those parts of a `tokenizer.json` that decide the ids, without the vocabulary."""


class BertTokenizerClass(TokenizerClass):
    model_type = "WordPiece"
    files = ("vocab.txt",)
    names = BERT.special_tokens
    gives_segments = True
    frames_with_cls = True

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
    "GPT2Tokenizer": Gpt2TokenizerClass(),
    "OpenAIGPTTokenizer": OpenAiGptTokenizerClass(),
    "PreTrainedTokenizer": None,
    "TokenizersBackend": None,
}
