"""The template of a published tokenizer: the special pieces that transformers puts around one text, or two."""

from dataclasses import replace
from pathlib import Path

from tokenizers import Tokenizer, models

from firth.base.files import fault
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import END_OF_TEXT, Frame, Template
from firth.data.pieces.tokenizer_classes import TokenizerClass
from firth.data.pieces.tokenizer_settings import TokenizerSettings
from firth.formats.huggingface import model_config
from firth.formats.huggingface.settings_files import TOKENIZER, Settings

_PROBE_IDS = {"first": 2**31 - 2, "second": 2**31 - 1}  # that no vocabulary has


def read(
    folder: Path,
    config: Settings,
    pieces: PieceTokenizer,
    settings: TokenizerSettings,
    *,
    kind: TokenizerClass | None,
    in_file: Tokenizer | None,
) -> Template:
    """`in_file` is the tokenizer as any `tokenizer.json` has it."""
    if kind and kind.framing_roles:
        before, after = ([_id_of_role(role, pieces, settings)] for role in kind.framing_roles)
        single = Frame.of_one(before, after)
        pair = _pair_frame(before, after, kind.doubles_separator)
    elif in_file:
        single = _frame_in_file(folder, in_file, ["first"])
        pair = _frame_in_file(folder, in_file, ["first", "second"])
    else:
        single, pair = _bos_frames(pieces, settings)

    has_segments = kind is not None and kind.gives_segments
    if "model_input_names" in settings.values:
        has_segments = "token_type_ids" in settings.values["model_input_names"]
    if has_segments and any(single.segments):
        raise fault(folder / TOKENIZER, None, "firth does not have a template with segments for one text.")

    names = {role: piece for role, piece in settings.names.items() if pieces.id_of(piece) is not None}
    return Template(
        single=single,
        pair=pair,
        has_segments=has_segments,
        names=names,
        stops=_stops(folder, config, pieces, names),
        cuts_start=_truncation_side(settings, in_file) == "left",
    )


def _pair_frame(before: list[int], after: list[int], doubles_separator: bool) -> Frame:
    if not doubles_separator:
        return Frame.of_two(before, after, before_second=[])
    frame = Frame.of_two(before, after, before_second=after)
    return replace(frame, segments=[0] * len(frame.segments))


def _bos_frames(pieces: PieceTokenizer, settings: TokenizerSettings) -> tuple[Frame, Frame]:
    def if_asked_for(role: str) -> list[int]:
        is_asked_for = settings.values.get(f"add_{role}") and role in settings.names
        return [_id_of_role(role, pieces, settings)] if is_asked_for else []

    before = if_asked_for("bos_token")
    after = if_asked_for("eos_token")
    return Frame.of_one(before, after), Frame.of_two(before, after, before_second=before)


def _id_of_role(role: str, pieces: PieceTokenizer, settings: TokenizerSettings) -> int:
    id = pieces.id_of(settings.names[role])
    if id is None:
        raise ValueError(f"the vocabulary lacks {settings.names[role]}")
    return id


def _frame_in_file(folder: Path, in_file: Tokenizer, texts: list[str]) -> Frame:
    """Whatever its kind, a post-processor shows its template on texts of one piece each."""
    probe = Tokenizer(models.WordLevel(_PROBE_IDS, unk_token="first"))
    if in_file.post_processor is not None:
        probe.post_processor = in_file.post_processor
    framed = probe.encode(texts[0], pair=texts[1] if len(texts) > 1 else None)
    ids = framed.ids
    places = [place for place, id in enumerate(ids) if id in _PROBE_IDS.values()]
    if [ids[place] for place in places] != [_PROBE_IDS[text] for text in texts]:
        raise fault(folder / TOKENIZER, None, "firth does not have a template that repeats or swaps its texts.")
    first = places[0]
    last = places[-1]
    return Frame(before=ids[:first], between=ids[first + 1 : last], after=ids[last + 1 :], segments=framed.type_ids)


def _truncation_side(settings: TokenizerSettings, in_file: Tokenizer | None) -> str | None:
    truncation = in_file.truncation if in_file else None
    return settings.values.get("truncation_side") or (truncation or {}).get("direction")


def _stops(folder: Path, config: Settings, pieces: PieceTokenizer, names: dict[str, str]) -> list[int]:
    stated = [id for id in model_config.read_stops(folder, config) if 0 <= id < len(pieces)]
    if stated:
        return stated
    end = pieces.id_of(names.get("eos_token", END_OF_TEXT))
    return [] if end is None else [end]
