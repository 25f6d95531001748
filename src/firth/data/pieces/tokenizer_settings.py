"""What the files beside a published tokenizer say of it, in transformers' order of precedence."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from firth.base.files import fault
from firth.data.pieces.template import END_OF_TEXT
from firth.formats.huggingface.families import BERT
from firth.formats.huggingface.settings_files import (
    ADDED_TOKENS,
    DECODER,
    SPECIAL_TOKENS,
    TOKENIZER,
    TOKENIZER_CONFIG,
    Settings,
    read_json,
)

ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
EXTRA = "extra_special_tokens"
ADDITIONAL = "additional_special_tokens"
REFUSED = ("auto_map", "init_inputs", "fast_tokenizer_files", "vocab", "merges", "gguf_file", "fix_mistral_regex")
# A text never makes these, even if the files give them no role.
USUALLY_RESERVED = {*BERT.special_tokens.values(), END_OF_TEXT, "<unk>", "<s>", "</s>", "<pad>", "<mask>"}

Token = dict[str, Any]
"""An entry of the `added_tokens` of a `tokenizer.json`, without its id."""


@dataclass(frozen=True)
class TokenizerSettings:
    values: Settings
    names: dict[str, str]  # by role. A role that the files set to null is left out, even if its class has a default
    added: list[Token]  # in the order in which they get their ids, if the vocabulary lacks them


def read(folder: Path, values: Settings, default_names: dict[str, str], in_file: list[Token]) -> TokenizerSettings:
    """`values` are those of `tokenizer_config.json`, and `in_file` the added tokens of any `tokenizer.json`."""
    values = dict(values)
    if ADDITIONAL in values and not values.get(EXTRA):
        values[EXTRA] = values.pop(ADDITIONAL)
    other_roles = _pop_other_roles(values)
    if DECODER in values:
        by_id = {int(id): as_token(entry, special=False) for id, entry in values[DECODER].items()}
    else:
        values |= _read_special_map(folder, values)
        other_roles += _pop_other_roles(values)
        by_id = _read_added(folder, values)
        by_id |= {entry["id"]: as_token(entry, special=False) for entry in in_file}

    by_role = {}
    for role in ROLES:
        entry = values.get(role, default_names.get(role))
        if entry:
            by_role[role] = entry
    extras = values.get(EXTRA, values.get(ADDITIONAL)) or ()
    added = {by_id[id]["content"]: by_id[id] for id in sorted(by_id)}
    for entry in (*by_role.values(), *other_roles, *extras):
        added.setdefault(_content(entry), as_token(entry, special=True))
    names = {role: _content(entry) for role, entry in by_role.items()}
    return TokenizerSettings(values, names, list(added.values()))


def read_values(folder: Path) -> Settings:
    values = read_json(folder / TOKENIZER_CONFIG)
    for name in REFUSED:
        if values.get(name):
            cure = f"Remove it if {TOKENIZER} or the vocabulary is all that the tokenizer needs."
            raise fault(folder / TOKENIZER_CONFIG, None, f"firth does not follow its {name}. {cure}")
    return values


def as_token(entry: str | Settings, special: bool) -> Token:
    """`special` holds unless the entry says otherwise."""
    given: Settings = {"content": entry} if isinstance(entry, str) else entry
    special = given.get("special", special)
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": not special, "special": special}
    return {"content": given["content"]} | {name: given.get(name, usual) for name, usual in flags.items()}


def _read_special_map(folder: Path, values: Settings) -> Settings:
    """Its extra tokens come after those of `values`, and its other entries replace theirs."""
    special_map = read_json(folder / SPECIAL_TOKENS)
    if isinstance(special_map.get(EXTRA), list):
        special_map[EXTRA] = [*(values.get(EXTRA) or ()), *special_map[EXTRA]]
    return special_map


def _read_added(folder: Path, values: Settings) -> dict[int, Token]:
    entries = [values.get(role) for role in ROLES]
    entries += values.get(EXTRA) or ()
    special = {_content(entry) for entry in entries if entry}
    ids = read_json(folder / ADDED_TOKENS)
    return {id: as_token(piece, special=piece in special) for piece, id in ids.items()}


def _pop_other_roles(values: Settings) -> list[Any]:
    """Take the tokens of a model's own roles, such as `image_token`, out of `values`."""
    own = [name for name in values if name.endswith("_token") and name not in ROLES]
    entries = [values.pop(name) for name in own if isinstance(values[name], str | dict)]
    if isinstance(values.get(EXTRA), dict):
        entries += values.pop(EXTRA).values()
    return entries


def _content(entry: str | Settings) -> str:
    return entry if isinstance(entry, str) else entry["content"]
