"""The JSON files of a Hugging Face folder."""

import json
from pathlib import Path
from typing import Any

from firth.base.errors import brief
from firth.base.files import fault, read_blocks

CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
ADAPTER_CONFIG = "adapter_config.json"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
SENTENCEPIECE_FILES = ("sentencepiece.bpe.model", "spiece.model", "spm.model", "tokenizer.model")
VOCABULARY_FILES = ("vocab.txt", "vocab.json", "merges.txt", *SENTENCEPIECE_FILES)  # stand in for a tokenizer.json
DECODER = "added_tokens_decoder"  # the key of the tokenizer's config that stands in for the last two files

Settings = dict[str, Any]


def read_json(path: Path, kind: type = dict) -> Any:
    """The file's content, which must be of that kind. It is empty if there is no such file."""
    if not path.is_file():
        return kind()
    text = "".join(read_blocks(path))
    try:
        content = json.loads(text)
    except ValueError:
        content = None
    if isinstance(content, kind):
        return content
    raise fault(path, None, f"this is not the JSON that is expected: it begins {brief(text[:40])}. Copy it again.")


def is_inside(name: object) -> bool:
    """Whether a name that one of the files gives stays within their folder."""
    return isinstance(name, str) and not Path(name).anchor and ".." not in Path(name).parts
