"""The tokenizer files of an export, with which transformers reads one text, two, or a padded batch as firth does."""

import json
from typing import NamedTuple

from tokenizers import Tokenizer, normalizers

from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import Frame, Template
from firth.data.pieces.tokenizer_settings import USUALLY_RESERVED, as_token
from firth.formats.huggingface.settings_files import DECODER, TOKENIZER, TOKENIZER_CONFIG, Settings

NEW_PAD = "<|pad|>"
_NO_UTF8 = "ÿ"  # the byte 0xFF, as byte pairs spell it
# From the keys of tokenizer_config.json to those of BERT's normalizer.
_NORMALIZER_KEYS = {
    "do_lower_case": "lowercase",
    "tokenize_chinese_chars": "handle_chinese_chars",
    "strip_accents": "strip_accents",
}


class ExportedTokenizer(NamedTuple):
    files: dict[str, Settings]
    pad_id: int | None  # it may be the one after the tokenizer's last


class PadPiece(NamedTuple):
    piece: str
    id: int


def exported(pieces: PieceTokenizer, template: Template, *, longest: int, finds_last_by_pad: bool) -> ExportedTokenizer:
    """The class is the general one, because every other builds its own steps in place of the file's.

    transformers' GPT classifiers take the last piece that is no pad, so theirs must never end a text.
    """
    definition = json.loads(pieces.definition)
    definition["post_processor"] = _post_processor(pieces, template, definition["post_processor"])
    names = dict(template.names)
    pad = _known_pad(pieces, template, finds_last_by_pad) or _new_pad(pieces, definition, finds_last_by_pad)
    if pad:
        names["pad_token"] = pad.piece

    special = {entry["content"] for entry in definition["added_tokens"] if entry["special"]}
    markers_read_as_text = special - USUALLY_RESERVED - set(names.values())
    segment_input = ["token_type_ids"] if template.has_segments else []
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": longest,
        "model_input_names": ["input_ids", *segment_input, "attention_mask"],
        "truncation_side": "left" if template.cuts_start else "right",
        "split_special_tokens": bool(markers_read_as_text),
        DECODER: {entry["id"]: as_token(entry, special=False) for entry in definition["added_tokens"]},
        **names,
        **_for_named_classes(definition),
    }
    return ExportedTokenizer({TOKENIZER: definition, TOKENIZER_CONFIG: settings}, pad.id if pad else None)


def standalone(pieces: PieceTokenizer, template: Template, *, longest: int, lowercases: bool) -> str:
    """A `tokenizer.json` with which the `tokenizers` library alone frames, cuts and pads a batch."""
    definition = json.loads(pieces.definition)
    definition["post_processor"] = _post_processor(pieces, template, definition["post_processor"])
    _hide_special_pieces(definition, pieces)
    library = Tokenizer.from_str(json.dumps(definition))
    if lowercases:
        later_steps = [library.normalizer] if library.normalizer else []
        library.normalizer = normalizers.Sequence([normalizers.Lowercase(), *later_steps])
    library.enable_truncation(longest, direction="left" if template.cuts_start else "right")
    pad = _known_pad(pieces, template, finds_last_by_pad=False) or PadPiece(pieces.piece(0), 0)  # it is masked anyway
    library.enable_padding(pad_id=pad.id, pad_token=pad.piece)
    return library.to_str()


def _hide_special_pieces(definition: Settings, pieces: PieceTokenizer) -> None:
    """The library would read them from a text. One past the vocabulary stays, because later ids depend on it."""
    added = definition["added_tokens"]
    hidden = {token["id"] for token in added if token["special"] and token["id"] < pieces.vocabulary_size}
    definition["added_tokens"] = [token for token in added if token["id"] not in hidden]
    if definition["model"]["type"] == "Unigram":  # it finds them among its own pieces, unless they hold a space
        for id in hidden - {pieces.unknown}:
            definition["model"]["vocab"][id][0] += " "


def _post_processor(pieces: PieceTokenizer, template: Template, earlier: Settings | None) -> Settings:
    """It frames texts as the template does. Of the earlier one it keeps the steps that trim offsets."""
    special_tokens = {}
    for id in (*template.single.special_ids, *template.pair.special_ids):
        piece = pieces.piece(id)
        special_tokens[piece] = {"id": piece, "ids": [id], "tokens": [piece]}
    framing = {
        "type": "TemplateProcessing",
        "single": _template_items(pieces, template.single, is_pair=False),
        "pair": _template_items(pieces, template.pair, is_pair=True),
        "special_tokens": special_tokens,
    }
    earlier_steps = earlier.get("processors", [earlier]) if earlier else []
    for_offsets = [step for step in earlier_steps if step["type"] == "ByteLevel"]
    if earlier and earlier["type"] == "RobertaProcessing":
        trimming = {key: earlier[key] for key in ("trim_offsets", "add_prefix_space")}
        for_offsets.append({"type": "ByteLevel", **trimming})
    if not for_offsets:
        return framing
    return {"type": "Sequence", "processors": [*for_offsets, framing]}


def _template_items(pieces: PieceTokenizer, frame: Frame, is_pair: bool) -> list[Settings]:
    def special(ids: list[int]) -> list[tuple[str, str]]:
        return [("SpecialToken", pieces.piece(id)) for id in ids]

    items = [*special(frame.before), ("Sequence", "A"), *special(frame.between)]
    if is_pair:
        items.append(("Sequence", "B"))
    items += special(frame.after)
    with_segments = zip(items, frame.segments, strict=True)
    return [{kind: {"id": name, "type_id": segment}} for (kind, name), segment in with_segments]


def _known_pad(pieces: PieceTokenizer, template: Template, finds_last_by_pad: bool) -> PadPiece | None:
    may_end_text = {*template.single.after, *template.pair.between, *template.pair.after, pieces.unknown}
    for role in ("pad_token", "eos_token", "unk_token"):
        id = pieces.id_of(template.names[role]) if role in template.names else None
        if id is None:
            continue
        would_hide_last = finds_last_by_pad and id in may_end_text and id != template.padding
        if not would_hide_last:
            return PadPiece(template.names[role], id)
    return None


def _new_pad(pieces: PieceTokenizer, definition: Settings, finds_last_by_pad: bool) -> PadPiece | None:
    """If it can, it renames a piece that no text has. One more piece would change a language model's probabilities."""
    if _has_unused_byte(definition):
        vocabulary = definition["model"]["vocab"]
        id = vocabulary.pop(_NO_UTF8)
        vocabulary[NEW_PAD] = id
    elif finds_last_by_pad:
        id = len(pieces)
    elif pieces.unknown is not None:
        return PadPiece(pieces.piece(pieces.unknown), pieces.unknown)
    else:
        return None
    definition["added_tokens"].append({"id": id} | as_token(NEW_PAD, special=True))
    return PadPiece(NEW_PAD, id)


def _has_unused_byte(definition: Settings) -> bool:
    model = definition["model"]
    reads_bytes = model["type"] == "BPE" and "ByteLevel" in json.dumps(definition["pre_tokenizer"])
    return reads_bytes and [piece for piece in model["vocab"] if _NO_UTF8 in piece] == [_NO_UTF8]


def _for_named_classes(definition: Settings) -> Settings:
    """A program may ask for `BertTokenizer` or `GPT2Tokenizer`, which look here for these steps."""
    normalizer = definition["normalizer"] or {}
    pre_tokenizer = definition["pre_tokenizer"] or {}
    settings = {key: normalizer[own_key] for key, own_key in _NORMALIZER_KEYS.items() if own_key in normalizer}
    if "add_prefix_space" in pre_tokenizer:
        settings["add_prefix_space"] = pre_tokenizer["add_prefix_space"]
    return settings
