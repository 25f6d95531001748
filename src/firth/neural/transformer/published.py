"""A BERT or a GPT from a Hugging Face folder."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from firth.base.errors import FirthError
from firth.base.files import fault
from firth.base.options import FIRST_RULES, RULES
from firth.data.pieces import tokenizer_import
from firth.data.pieces.template import Template
from firth.formats.huggingface import model_config, sentence_files, sentence_modules, weight_names
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.huggingface.settings_files import Settings
from firth.formats.stored import Arrays
from firth.neural.transformer.published_weights import MISFITTING, cause_of, read_pooling_weights, read_weights
from firth.neural.transformer.transformer import Architecture
from firth.neural.transformer.transformer_parts import TransformerParts, filled


class Published(NamedTuple):
    parts: TransformerParts
    weights: Arrays  # all, under their published names
    longest: int  # the sequence to which transformers cuts a text, when it is asked to


def read(folder: Path, lowercase: bool | None, head: str | None = None) -> Published:
    """`head` begins the names of a task head's weights."""
    network_folder = sentence_files.network_folder(folder)
    config = model_config.read_config(network_folder)
    family = model_config.family_of(config)
    tokenizer = tokenizer_import.read(network_folder, config, lowercase)
    weights = read_weights(network_folder)
    unknown = weight_names.unknown_weights(config, weights, head)
    if unknown:
        cause = f"it has the weight {unknown[0]}, which a plain {family.name} lacks"
        raise fault(folder, None, f"{cause}. Run it with the code that made it.")
    try:
        fields, arrays = weight_names.imported(config, weights)
        architecture = Architecture(**fields)
        longest = int(min(tokenizer.longest, architecture.positions))
        pooling = _read_pooling(folder, config, architecture, tokenizer.template, longest)
        parts = TransformerParts(
            network=filled(architecture, arrays),
            tokenizer=tokenizer.pieces,
            template=_fitted(tokenizer.template, architecture),
            pooling=pooling,
            pooling_weights=read_pooling_weights(folder, pooling, architecture.dim),
            config=config,
            history=[],
            rules=FIRST_RULES if model_config.is_first_export(config) else RULES,
        )
    except FirthError:
        raise
    except MISFITTING as error:
        raise fault(folder, None, f"this is not a whole {family.name} ({cause_of(error)}). Copy it again.") from error
    return Published(parts, weights, longest)


def _read_pooling(
    folder: Path, config: Settings, architecture: Architecture, template: Template, longest: int
) -> OwnPooling:
    is_export = model_config.is_export(config)
    pooling = sentence_modules.read(folder, positions=architecture.positions, longest=longest, is_export=is_export)
    is_sentence_transformer = "max_seq_length" in pooling
    if is_sentence_transformer and architecture.is_causal and template.has_segments:
        return sentence_modules.lacking("token_type_ids in a GPT")
    return pooling


def _fitted(template: Template, architecture: Architecture) -> Template:
    """Some BERTs have a vector for one segment only, or for none."""
    if not architecture.is_causal and max(template.pair.segments) >= architecture.segments:
        return replace(template, has_segments=False)
    return template
