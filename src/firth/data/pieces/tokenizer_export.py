"""The tokenizer files of an export, with which transformers reads one text, two, or a padded batch as firth does."""

import json
from typing import NamedTuple

from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import Frame, Template
from firth.data.pieces.tokenizer_settings import USUALLY_RESERVED, as_token
from firth.formats.huggingface.settings_files import DECODER, TOKENIZER, TOKENIZER_CONFIG, Settings

NEW_PAD = "<|pad|>"
_NO_UTF8 = "ÿ"  # the byte 0xFF, as byte pairs spell it


class ExportedTokenizer(NamedTuple):
    files: dict[str, Settings]
    pad_id: int | None  # it may be the one after the tokenizer's last


def exported(pieces: PieceTokenizer, template: Template, longest: int, finds_last_by_pad: bool) -> ExportedTokenizer:
    """The class is the general one, because every other builds its own steps in place of the file's.

    transformers' GPT classifiers take the last piece that is no pad, so theirs must never end a text.
    """
    definition = json.loads(pieces.definition)
    definition["post_processor"] = _post_processor(pieces, template, definition["post_processor"])
    names = dict(template.names)
    pad = _known_pad(pieces, template, finds_last_by_pad) or _new_pad(pieces, definition, finds_last_by_pad)
    if pad:
        names["pad_token"] = pad[0]
    unread = {entry["content"] for entry in definition["added_tokens"] if entry["special"]}
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": longest,
        "model_input_names": ["input_ids", *(["token_type_ids"] if template.has_segments else []), "attention_mask"],
        "truncation_side": "left" if template.cuts_start else "right",
        "split_special_tokens": bool(unread - USUALLY_RESERVED - {*names.values()}),  # markers that firth reads as text
        DECODER: {entry["id"]: as_token(entry, special=False) for entry in definition["added_tokens"]},
        **names,
        **_for_named_classes(definition),
    }
    return ExportedTokenizer({TOKENIZER: definition, TOKENIZER_CONFIG: settings}, pad[1] if pad else None)


def _post_processor(pieces: PieceTokenizer, template: Template, earlier: Settings | None) -> Settings:
    used: Settings = {}

    def special(id: int) -> tuple[str, str]:
        piece = pieces.piece(id)
        used[piece] = {"id": piece, "ids": [id], "tokens": [piece]}
        return "SpecialToken", piece

    def steps(frame: Frame, second: list[tuple[str, str]]) -> list[Settings]:
        up_to_second = [*map(special, frame.before), ("Sequence", "A"), *map(special, frame.between)]
        parts = zip([*up_to_second, *second, *map(special, frame.after)], frame.segments, strict=True)
        return [{kind: {"id": name, "type_id": segment}} for (kind, name), segment in parts]

    frames = {"single": steps(template.single, []), "pair": steps(template.pair, [("Sequence", "B")])}
    framing = {"type": "TemplateProcessing", **frames, "special_tokens": used}
    earlier_steps = earlier.get("processors", [earlier]) if earlier else []
    for_offsets = [step for step in earlier_steps if step["type"] == "ByteLevel"]
    return {"type": "Sequence", "processors": [*for_offsets, framing]} if for_offsets else framing


def _known_pad(pieces: PieceTokenizer, template: Template, finds_last_by_pad: bool) -> tuple[str, int] | None:
    may_end_text = {*template.single.after, *template.pair.between, *template.pair.after, pieces.unknown}
    for role in ("pad_token", "eos_token", "unk_token"):
        id = pieces.id_of(template.names[role]) if role in template.names else None
        if id is not None and (not finds_last_by_pad or id == template.padding or id not in may_end_text):
            return template.names[role], id
    return None


def _new_pad(pieces: PieceTokenizer, definition: Settings, finds_last_by_pad: bool) -> tuple[str, int] | None:
    """A piece that no text has gets the name. A new one would change a language model's probabilities."""
    model = definition["model"]
    is_bytes = "ByteLevel" in json.dumps(definition["pre_tokenizer"]) and model["type"] == "BPE"
    if is_bytes and [piece for piece in model["vocab"] if _NO_UTF8 in piece] == [_NO_UTF8]:
        id = model["vocab"][NEW_PAD] = model["vocab"].pop(_NO_UTF8)
    elif finds_last_by_pad:
        id = len(pieces)
    else:
        return None if pieces.unknown is None else (pieces.piece(pieces.unknown), pieces.unknown)
    definition["added_tokens"].append({"id": id} | as_token(NEW_PAD, special=True))
    return NEW_PAD, id


def _for_named_classes(definition: Settings) -> Settings:
    """A program may ask for `BertTokenizer` or `GPT2Tokenizer`, which look here for these steps."""
    normalizer, splitter = definition["normalizer"] or {}, definition["pre_tokenizer"] or {}
    names = {"do_lower_case": "lowercase", "tokenize_chinese_chars": "handle_chinese_chars"}
    names["strip_accents"] = "strip_accents"
    settings = {name: normalizer[own] for name, own in names.items() if own in normalizer}
    if "add_prefix_space" in splitter:
        settings["add_prefix_space"] = splitter["add_prefix_space"]
    return settings
