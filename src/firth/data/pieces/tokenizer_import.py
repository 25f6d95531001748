"""A published tokenizer, which gives the ids that transformers' `AutoTokenizer` gives."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer, models

from firth.base.errors import FirthError, brief
from firth.base.files import fault, read_blocks
from firth.data.pieces import tokenizer_settings
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import END_OF_TEXT, FIRST_VERSION, Frame, Template
from firth.data.pieces.tokenizer_classes import BY_NAME, Bert, TokenizerClass
from firth.data.pieces.tokenizer_settings import Token, TokenizerSettings, as_token
from firth.formats.huggingface import model_config
from firth.formats.huggingface.settings_files import TOKENIZER, TOKENIZER_CONFIG, Settings

_FIRST_TEXT, _SECOND_TEXT = 2**31 - 2, 2**31 - 1  # ids that no vocabulary has
_AS_IT_IS = f"If {TOKENIZER} is right, set tokenizer_class to PreTrainedTokenizerFast in {TOKENIZER_CONFIG}."


class PublishedTokenizer(NamedTuple):
    pieces: PieceTokenizer
    template: Template
    longest: float  # the sequence to which it cuts a text, when it is asked to


def read(folder: Path, config: Settings, lowercase: bool | None) -> PublishedTokenizer:
    try:
        if model_config.is_first_export(config):
            return _of_first_export(folder, config, lowercase)
        return _read(folder, config, lowercase)
    except (FirthError, MemoryError):
        raise
    except Exception as error:  # the library raises no narrower class
        raise fault(folder, None, f"its tokenizer is damaged ({error}). Copy its files again.") from error


def _of_first_export(folder: Path, config: Settings, lowercase: bool | None) -> PublishedTokenizer:
    pieces = PieceTokenizer("".join(read_blocks(folder / TOKENIZER)), lowercase)
    is_causal = model_config.family_of(config).is_causal
    return PublishedTokenizer(pieces, Template.usual(pieces, is_causal, not is_causal, FIRST_VERSION), math.inf)


def _read(folder: Path, config: Settings, lowercase: bool | None) -> PublishedTokenizer:
    values, has_file = tokenizer_settings.read_values(folder), (folder / TOKENIZER).is_file()
    library = Tokenizer.from_str("".join(read_blocks(folder / TOKENIZER))) if has_file else None
    kind = _class(folder, values.get("tokenizer_class") or config.get("tokenizer_class"), config, library)
    if library is None:
        if kind is None or not _has_files(folder, kind):
            raise fault(folder, None, f"it has no {TOKENIZER}, vocab.txt, or vocab.json with merges.txt. Copy them.")
        library = kind.from_files(folder)
    definition = json.loads(library.to_str())
    family = model_config.family_of(config)
    default_names = dict(kind.names) if kind else {}
    if kind is BY_NAME[family.tokenizer_class]:
        default_names = dict(family.special_tokens)
    if library.padding:
        default_names.setdefault("pad_token", library.padding["pad_token"])
    settings = tokenizer_settings.read(folder, values, default_names, definition["added_tokens"] if has_file else [])
    if kind:
        _take_steps(folder, definition, kind.steps(settings))
    definition["added_tokens"] = _added_tokens(library, definition, settings, kind, config.get("vocab_size", math.inf))
    pieces = PieceTokenizer(json.dumps(definition), lowercase)

    if isinstance(kind, Bert) or not has_file:
        frames = _frames_of_class(pieces, settings, is_bert=isinstance(kind, Bert))
    else:
        frames = _frames_in_file(folder, library)
    has_segments = kind is not None and kind.gives_segments
    if "model_input_names" in values:
        has_segments = "token_type_ids" in values["model_input_names"]
    if has_segments and any(frames[0].segments):
        raise fault(folder / TOKENIZER, None, "firth does not have a template with segments for one text.")
    names = {role: piece for role, piece in settings.names.items() if pieces.id_of(piece) is not None}
    side = values.get("truncation_side") or (library.truncation or {}).get("direction")
    template = Template(*frames, has_segments, names, _stops(folder, config, pieces, names), side == "left")
    return PublishedTokenizer(pieces, template, values.get("model_max_length", values.get("max_len")) or math.inf)


def _class(folder: Path, name: str | None, config: Settings, in_file: Tokenizer | None) -> TokenizerClass | None:
    """None for a `tokenizer.json` that is taken as it is."""
    if name:
        if name.removesuffix("Fast") not in BY_NAME:
            raise fault(folder, None, f"firth does not have the tokenizer {brief(name)}. {_AS_IT_IS}")
        return BY_NAME[name.removesuffix("Fast")]
    usual = BY_NAME[model_config.family_of(config).tokenizer_class]
    if in_file:
        return usual if usual and type(in_file.model).__name__ == usual.model_type else None
    return next((kind for kind in (usual, *BY_NAME.values()) if kind and _has_files(folder, kind)), usual)


def _has_files(folder: Path, kind: TokenizerClass) -> bool:
    return all((folder / name).is_file() for name in kind.files)


def _take_steps(folder: Path, definition: Settings, steps: dict[str, Settings | None]) -> None:
    """If a step is of another kind, transformers 4 takes the file's and transformers 5 the class's."""
    for name, wanted in steps.items():
        found = definition[name]
        kinds = [step["type"] if step else "none" for step in (found, wanted)]
        if kinds[0] != kinds[1]:
            cause = f"its {name} is {kinds[0]}, and that of its tokenizer_class is {kinds[1]}"
            raise fault(folder / TOKENIZER, None, f"{cause}. {_AS_IT_IS}")
        for key, value in (wanted or {}).items():
            if value != "" or found.get(key):  # no affix is written as "" or as null
                found[key] = value


def _added_tokens(
    library: Tokenizer, definition: Settings, settings: TokenizerSettings, kind: TokenizerClass | None, rows: float
) -> list[Token]:
    """A text never makes the pieces that frame, pad or mask it. It makes all others, such as an entity's marker."""
    own = {entry["content"]: as_token(entry, special=False) for entry in definition["added_tokens"]}
    tokens = {token["content"]: token for token in settings.added}
    if kind is None:
        tokens = own | tokens
    reserved = {*settings.names.values()}
    reserved |= {
        piece for piece, token in tokens.items() if token["special"] and piece in tokenizer_settings.USUALLY_RESERVED
    }
    entries, next_id = [], library.get_vocab_size(with_added_tokens=False)
    for piece, token in tokens.items():
        id = library.model.token_to_id(piece)
        if piece not in reserved:
            token = token | {"special": token["special"] and bool(settings.values.get("split_special_tokens"))}
        elif (id is None and next_id >= rows) or (id is not None and piece not in own):
            continue  # the network has no row for it, or the vocabulary is all that it needs
        else:
            token = own.get(piece, token) | {"special": True}
        entries.append({"id": next_id if id is None else id} | token)
        if id is None:
            next_id += 1
    return entries


def _frames_of_class(pieces: PieceTokenizer, settings: TokenizerSettings, is_bert: bool) -> tuple[Frame, Frame]:
    def ids_of(role: str) -> list[int]:
        if not (is_bert or (settings.values.get(f"add_{role}") and role in settings.names)):
            return []
        if (id := pieces.id_of(settings.names[role])) is None:
            raise ValueError(f"the vocabulary lacks {settings.names[role]}")
        return [id]

    before, after = map(ids_of, ("cls_token", "sep_token") if is_bert else ("bos_token", "eos_token"))
    return Frame.of_one(before, after), Frame.of_two(before, after, [] if is_bert else before)


def _frames_in_file(folder: Path, library: Tokenizer) -> tuple[Frame, Frame]:
    """Whatever its kind, a post-processor shows its template on two texts of one piece each."""
    probe = Tokenizer(models.WordLevel({"a": _FIRST_TEXT, "b": _SECOND_TEXT}, "a"))
    if library.post_processor is not None:
        probe.post_processor = library.post_processor

    def frame(second: str | None) -> Frame:
        found = probe.encode("a", second)
        places = [place for place, id in enumerate(found.ids) if id >= _FIRST_TEXT]
        if [found.ids[place] for place in places] != ([_FIRST_TEXT, _SECOND_TEXT] if second else [_FIRST_TEXT]):
            raise fault(folder / TOKENIZER, None, "firth does not have a template that repeats or swaps its texts.")
        first, last = places[0], places[-1]
        return Frame(found.ids[:first], found.ids[first + 1 : last], found.ids[last + 1 :], found.type_ids)

    return frame(None), frame("b")


def _stops(folder: Path, config: Settings, pieces: PieceTokenizer, names: dict[str, str]) -> list[int]:
    if stops := [id for id in model_config.read_stops(folder, config) if 0 <= id < len(pieces)]:
        return stops
    end = pieces.id_of(names.get("eos_token", END_OF_TEXT))
    return [] if end is None else [end]
