"""The tokenizer that the transformers library makes of a folder's files, as firth's word pieces and their frame."""

import json
from pathlib import Path
from typing import Any

import transformers

from firth.base.errors import FirthError, require_extra
from firth.base.files import fault
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import Frame, Template
from firth.data.pieces.tokenizer_import import PublishedTokenizer
from firth.formats.huggingface.settings_files import (
    SENTENCEPIECE_FILES,
    TOKENIZER,
    TOKENIZER_CONFIG,
    VOCABULARY_FILES,
    read_json,
)
from firth.neural.transformer.published_weights import cause_of
from firth.neural.wrapped.library_network import quiet_library

_ANY_TEXT = "a"


def read(folder: Path, config: Any, lowercase: bool | None) -> PublishedTokenizer:
    """`config` is the library's object."""
    _require_plain_files(folder)
    try:
        with quiet_library():
            library = transformers.AutoTokenizer.from_pretrained(
                folder, config=config, trust_remote_code=False, local_files_only=True
            )
        if not getattr(library, "is_fast", False):
            cause = f"its {type(library).__name__} does not tell where in a text each piece stands"
            raise fault(folder, None, f"{cause}. Use transformers for this model.")
        template = _template(library)
        pieces = PieceTokenizer(_definition(library, template), lowercase)
    except (FirthError, MemoryError):
        raise
    except Exception as error:  # the library raises no narrower class
        raise fault(folder, None, f"its tokenizer is damaged ({cause_of(error)}). Copy its files again.") from error
    return PublishedTokenizer(pieces, template, library.model_max_length)


def _require_plain_files(folder: Path) -> None:
    """Without any file, the library would make a tokenizer that knows no word."""
    if read_json(folder / TOKENIZER_CONFIG).get("auto_map"):
        cause = "its auto_map names code of the model's own, which firth does not run"
        raise fault(folder / TOKENIZER_CONFIG, None, f"{cause}. Remove it if the tokenizer is a plain one.")
    present = [name for name in (TOKENIZER, *VOCABULARY_FILES) if (folder / name).is_file()]
    if not present:
        raise fault(folder, None, f"it has no {TOKENIZER}, and no vocabulary. Copy the files of its tokenizer.")
    if present[0] in SENTENCEPIECE_FILES:
        require_extra("transformers", "sentencepiece", f"The tokenizer {present[0]}")


def _template(library: Any) -> Template:
    """The frame is read off a text. Nothing gives such a network a pair."""
    sample = library(_ANY_TEXT)
    ids = sample["input_ids"]
    places = [place for place, text in enumerate(sample.sequence_ids()) if text is not None]
    start = places[0]
    end = places[-1] + 1
    segments = sample.get("token_type_ids", [0] * len(ids))
    single = Frame(before=ids[:start], between=[], after=ids[end:], segments=segments[: start + 1] + segments[end:])
    names = {role: piece for role, piece in library.special_tokens_map.items() if isinstance(piece, str)}
    return Template(
        single=single,
        pair=Frame.of_two(single.before, single.after, before_second=[]),
        has_segments="token_type_ids" in sample and any(segments),
        names=names,
        stops=[],
    )


def _definition(library: Any, template: Template) -> str:
    """As for firth's own networks, a text makes every added piece but those that frame, pad or mask it."""
    definition = json.loads(library.backend_tokenizer.to_str())
    for token in definition["added_tokens"]:
        is_reserved = token["content"] in template.names.values() or token["id"] in template.single.special_ids
        token["special"] = is_reserved or (token["special"] and library.split_special_tokens)
    return json.dumps(definition)
