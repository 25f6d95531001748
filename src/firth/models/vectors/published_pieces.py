"""`Vectors` from a model2vec folder, or from a static sentence-transformers model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from firth.base.collector import collector_paused
from firth.base.files import fault
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.formats.huggingface import static_folder
from firth.models.loaders import LoadOptions
from firth.models.vectors.piece_means import PieceMeans
from firth.models.vectors.piece_vectors import PieceVectors
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.models.vectors.vectors import Vectors


def check(folder: Path, options: LoadOptions) -> None:
    static_folder.read_pooling(folder)
    _piece_tokenizer(folder, static_folder.read_tokenizer(folder), options.lowercase)


def read(folder: Path, options: LoadOptions) -> Vectors:
    """The pieces that are whole words become the vocabulary. Any other word gets the mean of its pieces."""
    published = static_folder.read(folder)
    tokenizer = _piece_tokenizer(folder, published.tokenizer, options.lowercase)
    if len(tokenizer) > len(published.table):
        cause = f"the tokenizer has {len(tokenizer):,} pieces, and the table {len(published.table):,}"
        raise fault(folder, None, f"{cause}. Copy it again.")
    ids = {word: id for word, id in tokenizer.whole_words().items() if id != tokenizer.unknown}
    if not ids:
        raise fault(folder, None, "no piece of its tokenizer is a whole word. Use the library that made it.")

    pooling = published.pooling
    table, cut_columns = np.hsplit(published.table, [pooling.get("truncate_dim", published.table.shape[1])])
    piece_means = PieceMeans(
        unit=pooling["unit"],
        left_out=None if published.counts_unknown else tokenizer.unknown,
        prompts=pooling.get("prompts", {}),
        default_prompt=pooling.get("default_prompt"),
        cut_columns=cut_columns.astype(np.float32) if pooling["unit"] and cut_columns.size else None,
    )
    words = StaticModel.imported(
        list(ids), table[list(ids.values())], options.tokenizer or "words", tokenizer.lowercase
    )
    pieces = PieceVectors(tokenizer.definition, Dense(np.ascontiguousarray(table)))
    return Vectors.from_parts(replace(words, pieces=pieces, piece_means=piece_means))


@collector_paused()
def _piece_tokenizer(folder: Path, definition: str, lowercase: bool | None) -> PieceTokenizer:
    """No piece frames or pads a text here, so none is reserved: a text makes them all, as in both libraries."""
    try:
        content = json.loads(definition)
        for token in content["added_tokens"]:
            token["special"] = False
        return PieceTokenizer(json.dumps(content), lowercase)
    except MemoryError:
        raise
    except Exception as error:  # the library raises no narrower class
        raise fault(folder, None, f"its tokenizer is damaged ({error}). Copy its files again.") from error
