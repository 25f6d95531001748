"""transformers' tokenizer classes. Each builds its own steps, and takes only the vocabulary from a `tokenizer.json`."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import tokenizers

from firth.base.files import read_lines
from firth.data.pieces.template import BERT_NAMES, END_OF_TEXT
from firth.data.pieces.tokenizer_settings import TokenizerSettings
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
    model_type: ClassVar[str]
    files: ClassVar[tuple[str, ...]]  # that serve without a tokenizer.json
    names: ClassVar[dict[str, str]]
    gives_segments: ClassVar[bool] = False

    @abstractmethod
    def from_files(self, folder: Path) -> tokenizers.Tokenizer: ...

    @abstractmethod
    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        """Those parts of a `tokenizer.json` that decide the ids, without the vocabulary."""


class Bert(TokenizerClass):
    model_type = "WordPiece"
    files = ("vocab.txt",)
    names = BERT_NAMES
    gives_segments = True

    def from_files(self, folder: Path) -> tokenizers.Tokenizer:
        ids = {piece.rstrip(" \t"): id for id, piece in enumerate(read_lines(folder / "vocab.txt"))}
        if {"[CLS]", "[SEP]"} <= ids.keys():
            return tokenizers.Tokenizer.from_str(tokenizers.BertWordPieceTokenizer(ids).to_str())
        tokenizer = tokenizers.Tokenizer.from_str(tokenizers.BertWordPieceTokenizer().to_str())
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


class DistilBert(Bert):
    gives_segments = False


class Gpt2(TokenizerClass):
    model_type = "BPE"
    files = ("vocab.json", "merges.txt")
    names: ClassVar[dict[str, str]] = dict.fromkeys(("bos_token", "eos_token", "unk_token"), END_OF_TEXT)

    def from_files(self, folder: Path) -> tokenizers.Tokenizer:
        built = tokenizers.ByteLevelBPETokenizer(*(str(folder / name) for name in self.files))
        return tokenizers.Tokenizer.from_str(built.to_str())

    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        has_space = bool(settings.values.get("add_prefix_space"))
        bytes_step = {"type": "ByteLevel", "add_prefix_space": has_space, "use_regex": True}
        return {"normalizer": None, "pre_tokenizer": bytes_step, "model": _BYTE_PAIRS}


class FirstGpt(TokenizerClass):
    model_type = "BPE"
    files = Gpt2.files
    names: ClassVar[dict[str, str]] = {"unk_token": "<unk>"}

    def from_files(self, folder: Path) -> tokenizers.Tokenizer:
        built = tokenizers.CharBPETokenizer(*(str(folder / name) for name in self.files))
        return tokenizers.Tokenizer.from_str(built.to_str())

    def steps(self, settings: TokenizerSettings) -> dict[str, Settings | None]:
        return {
            "normalizer": _BERT_NORMALIZER,
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": _BYTE_PAIRS | {"unk_token": settings.names["unk_token"], "end_of_word_suffix": "</w>"},
        }


BY_NAME: dict[str, TokenizerClass | None] = {  # without "Fast" at the end
    **{f"{name}Tokenizer": Bert() for name in ("Bert", "ConvBert", "Electra", "MobileBert", "SqueezeBert")},
    "DistilBertTokenizer": DistilBert(),
    "GPT2Tokenizer": Gpt2(),
    "OpenAIGPTTokenizer": FirstGpt(),
    **dict.fromkeys(("PreTrainedTokenizer", "TokenizersBackend")),  # these take a tokenizer.json as it is
}
