"""A model of any other architecture from a Hugging Face folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firth.base.errors import FirthError
from firth.base.files import fault
from firth.base.options import RULES
from firth.data.pieces.tokenizer_import import PublishedTokenizer
from firth.formats.huggingface import model_config, sentence_files, sentence_modules
from firth.formats.huggingface.settings_files import Settings
from firth.neural.transformer.published_weights import cause_of, read_pooling_weights, read_weights
from firth.neural.wrapped import inspection, library_network, library_tokenizer
from firth.neural.wrapped.library_network import UnusableNetworkError, quiet_library
from firth.neural.wrapped.wrapped_parts import WrappedParts


def read_without_weights(folder: Path, lowercase: bool | None) -> tuple[Settings, PublishedTokenizer]:
    network_folder = sentence_files.network_folder(folder)
    config = model_config.read_for_library(network_folder)
    with faults_of(network_folder), quiet_library():
        library_config = library_network.library_config(config)
        library_network.network_class(library_config)
    sentence_modules.with_model_config(folder, sentence_modules.plain())
    return config, library_tokenizer.read(network_folder, library_config, lowercase)


def read(folder: Path, lowercase: bool | None) -> WrappedParts:
    config, tokenizer = read_without_weights(folder, lowercase)
    weights = read_weights(sentence_files.network_folder(folder))
    with faults_of(folder), quiet_library():
        network = library_network.built(config, weights)
        _require_row_for_each_piece(len(tokenizer.pieces), network.rows)
        positions = inspection.longest_sequence(network.encoder, tokenizer.longest)
        pooling = sentence_modules.read(folder, positions=positions, longest=tokenizer.longest, is_export=False)
        window = max(min(positions, inspection.LONGEST_WINDOW), pooling.get("max_seq_length", 0))
        architecture = inspection.inspected(network.encoder, tokenizer.pieces, tokenizer.template, window)
    if network.has_decoder and "max_seq_length" in pooling:
        pooling = sentence_modules.lacking(f"the decoder of {config['model_type']}")
    return WrappedParts(
        config=config,
        weights={name: array for name, array in weights.items() if name not in network.unused},
        architecture=architecture,
        tokenizer=tokenizer.pieces,
        template=tokenizer.template,
        pooling=pooling,
        pooling_weights=read_pooling_weights(folder, pooling, architecture.dim),
        rules=RULES,
    )


@contextmanager
def faults_of(folder: Path) -> Iterator[None]:
    try:
        yield
    except (FirthError, MemoryError):
        raise
    except UnusableNetworkError as error:
        raise fault(folder, None, str(error)) from error
    except Exception as error:  # the library raises no narrower class
        cause = f"transformers cannot run it on text ({cause_of(error)})"
        raise fault(folder, None, f"{cause}. Check that it is a whole model of text.") from error


def _require_row_for_each_piece(pieces: int, rows: int) -> None:
    if pieces > rows:
        raise UnusableNetworkError(f"the tokenizer has {pieces:,} pieces, and the table {rows:,}. Copy it again.")
