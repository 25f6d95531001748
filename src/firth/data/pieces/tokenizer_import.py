"""A published tokenizer, which gives the ids that transformers' `AutoTokenizer` gives."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from firth.base.collector import collector_paused
from firth.base.errors import FirthError, brief
from firth.base.files import fault, read_blocks
from firth.data.pieces import template_import, tokenizer_settings
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import FIRST_VERSION, Template
from firth.data.pieces.tokenizer_classes import BY_NAME, TokenizerClass
from firth.data.pieces.tokenizer_settings import USUALLY_RESERVED, Token, TokenizerSettings, as_token
from firth.formats.huggingface import model_config
from firth.formats.huggingface.families import Family
from firth.formats.huggingface.settings_files import TOKENIZER, TOKENIZER_CONFIG, Settings

_AS_IT_IS = f"If {TOKENIZER} is right, set tokenizer_class to PreTrainedTokenizerFast in {TOKENIZER_CONFIG}."


class PublishedTokenizer(NamedTuple):
    pieces: PieceTokenizer
    template: Template
    longest: float  # the sequence to which it cuts a text, when it is asked to


@collector_paused()  # a large vocabulary is many small lists
def read(folder: Path, config: Settings, lowercase: bool | None) -> PublishedTokenizer:
    try:
        if model_config.is_first_export(config):
            return _read_first_export(folder, config, lowercase)
        return _read(folder, config, lowercase)
    except (FirthError, MemoryError):
        raise
    except Exception as error:  # the library raises no narrower class
        raise fault(folder, None, f"its tokenizer is damaged ({error}). Copy its files again.") from error


def _read_first_export(folder: Path, config: Settings, lowercase: bool | None) -> PublishedTokenizer:
    pieces = PieceTokenizer(_read_definition(folder), lowercase)
    family = model_config.family_of(config)
    template = Template.usual(pieces, family.is_causal, family.has_segment_table, version=FIRST_VERSION)
    return PublishedTokenizer(pieces, template, longest=math.inf)


def _read(folder: Path, config: Settings, lowercase: bool | None) -> PublishedTokenizer:
    family = model_config.family_of(config)
    values = tokenizer_settings.read_values(folder)
    in_file = Tokenizer.from_str(_read_definition(folder)) if (folder / TOKENIZER).is_file() else None
    class_name = values.get("tokenizer_class") or config.get("tokenizer_class")
    kind = _named_class(folder, class_name) if class_name else _usual_class(folder, family, in_file)
    library = in_file or _from_vocabulary(folder, kind)

    definition = json.loads(library.to_str())
    settings = tokenizer_settings.read(
        folder,
        values,
        default_names=_default_names(family, kind, library),
        in_file=definition["added_tokens"] if in_file else [],
    )
    if kind:
        steps = kind.steps(settings)
        kind.harmonize(definition, steps)
        _take_steps(folder, definition, steps)
    table_rows = config.get("vocab_size", math.inf)
    definition["added_tokens"] = _added_tokens(library, definition, settings, kind, table_rows)
    pieces = PieceTokenizer(json.dumps(definition), lowercase)

    template = template_import.read(folder, config, pieces, settings, kind=kind, in_file=in_file)
    _refuse_misplaced_pad(folder, family.first_position_row(config) - 1, pieces, template)
    longest = values.get("model_max_length", values.get("max_len"))
    return PublishedTokenizer(pieces, template, longest or math.inf)


def _refuse_misplaced_pad(folder: Path, pad: int, pieces: PieceTokenizer, template: Template) -> None:
    """A network whose positions begin after the id of its pad gives no position to a token with that id."""
    if pad < 0:
        return
    (of_its_spelling,) = pieces.split_words([pieces.join([pad]).strip()])
    if pad in (*template.pair.special_ids, pieces.unknown, *of_its_spelling):
        cause = f"its network takes piece {pad} for padding, and its tokenizer puts that, {brief(pieces.piece(pad))},"
        raise fault(folder, None, f"{cause} into texts. Use the tokenizer that the network was trained with.")


def _read_definition(folder: Path) -> str:
    return "".join(read_blocks(folder / TOKENIZER))


def _named_class(folder: Path, name: str) -> TokenizerClass | None:
    """None stands for a `tokenizer.json` that is taken as it is."""
    if name.removesuffix("Fast") not in BY_NAME:
        raise fault(folder, None, f"firth does not have the tokenizer {brief(name)}. {_AS_IT_IS}")
    return BY_NAME[name.removesuffix("Fast")]


def _usual_class(folder: Path, family: Family, in_file: Tokenizer | None) -> TokenizerClass | None:
    """The family's, unless the files are of another kind."""
    usual = BY_NAME[family.tokenizer_class]
    if in_file:
        fits = usual is not None and type(in_file.model).__name__ == usual.model_type
        return usual if fits else None
    for kind in (usual, *BY_NAME.values()):
        if kind and kind.has_files(folder):
            return kind
    return usual


def _from_vocabulary(folder: Path, kind: TokenizerClass | None) -> Tokenizer:
    if kind and kind.files == (TOKENIZER,):
        cure = "Load it with transformers' AutoTokenizer, whose save_pretrained writes one."
        raise fault(folder, None, f"it has no {TOKENIZER}, and firth does not read SentencePiece's own file. {cure}")
    if kind is None or not kind.has_files(folder):
        raise fault(folder, None, f"it has no {TOKENIZER}, vocab.txt, or vocab.json with merges.txt. Copy them.")
    return kind.from_files(folder)


def _default_names(family: Family, kind: TokenizerClass | None, library: Tokenizer) -> dict[str, str]:
    """Of the special pieces. A model with another family's tokenizer has that family's pieces."""
    names: dict[str, str] = {}
    if kind is BY_NAME[family.tokenizer_class]:
        names.update(family.special_tokens)
    elif kind:
        names.update(kind.names)
    if library.padding:
        names.setdefault("pad_token", library.padding["pad_token"])
    return names


def _take_steps(folder: Path, definition: Settings, steps: dict[str, Settings | None]) -> None:
    """Put a class's steps into the definition.

    A step of another kind is refused, because transformers 4 then takes the file's and transformers 5 the class's.
    """
    for name, of_class in steps.items():
        of_file = definition[name]
        if _kind_of_step(of_file) != _kind_of_step(of_class):
            cause = f"its {name} is {_kind_of_step(of_file)}"
            cause += f", and that of its tokenizer_class is {_kind_of_step(of_class)}"
            raise fault(folder / TOKENIZER, None, f"{cause}. {_AS_IT_IS}")
        for key, value in (of_class or {}).items():
            both_lack_affix = value == "" and not of_file.get(key)  # a file writes that as "" or as null
            if not both_lack_affix:
                of_file[key] = value


def _kind_of_step(step: Settings | None) -> str:
    return step["type"] if step else "none"


def _added_tokens(
    library: Tokenizer, definition: Settings, settings: TokenizerSettings, kind: TokenizerClass | None, rows: float
) -> list[Token]:
    """The new `added_tokens` of the definition. `rows` is the size of the network's table.

    The pieces that frame, pad or mask a text are reserved: they are marked as special, so that no text makes them. A
    text makes all others, such as an entity's marker.
    """
    defined = {entry["content"]: as_token(entry, special=False) for entry in definition["added_tokens"]}
    tokens = {token["content"]: token for token in settings.added}
    if kind is None:
        tokens = defined | tokens
    special = {piece for piece, token in tokens.items() if token["special"]}
    reserved = set(settings.names.values()) | (special & USUALLY_RESERVED)
    splits_special = bool(settings.values.get("split_special_tokens"))

    entries = []
    next_id = library.get_vocab_size(with_added_tokens=False)
    for piece, token in tokens.items():
        id = library.model.token_to_id(piece)
        if piece in reserved:
            lacks_row = id is None and next_id >= rows
            vocabulary_suffices = id is not None and piece not in defined
            if lacks_row or vocabulary_suffices:
                continue
            token = defined.get(piece, token) | {"special": True}
        else:
            token = token | {"special": token["special"] and splits_special}
        if id is None:
            id = next_id
            next_id += 1
        entries.append({"id": id} | token)
    return entries
