"""Static vectors as a sentence-transformers model, which takes the mean of a text's tokens.

Its tokenizer is the `tokenizers` library's, made to split as firth's does as far as it can. It has no jieba, so in
Chinese it takes the longest word that the vocabulary has.
"""

from pathlib import Path

import numpy as np
import regex
import tokenizers
from tokenizers import normalizers, pre_tokenizers

from firth.base.arrays import Float32s
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer
from firth.formats.huggingface import static_folder
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import require_dense

UNKNOWN = "[ UNK ]"  # no token is spelled so

_LETTER = r"(?:(?!\p{Han})[\p{L}\p{M}\p{N}_])"
_WORD = rf"{_LETTER}+(?:(?:'|(?<=\d)[.,](?=\d)){_LETTER}+)*"
_PATTERNS = {"words": _WORD, "whitespace": r"\S+", "characters": r"(?!\s)\X"}


def write(model: StaticModel, folder: Path, overwrite: bool) -> None:
    model.verify()
    published = _of_pieces(model) if model.piece_means else _of_words(model)
    static_folder.write(folder, published, overwrite)


def _of_pieces(model: StaticModel) -> static_folder.StaticFolder:
    """The library counts the unknown piece, so a row of zeros stands for leaving it out."""
    assert model.pieces and model.piece_means
    means = model.piece_means
    table = np.array(model.pieces.storage.matrix())
    pooling = OwnPooling(rule="mean", unit=means.unit, prompts=means.prompts)
    if means.default_prompt:
        pooling["default_prompt"] = means.default_prompt
    if means.cut_columns is not None:
        pooling["truncate_dim"] = table.shape[1]
        table = np.hstack([table, means.cut_columns])
    if means.left_out is not None:
        table[means.left_out] = 0
    return static_folder.StaticFolder(model.pieces.definition, table, pooling, counts_unknown=True)


def _of_words(model: StaticModel) -> static_folder.StaticFolder:
    """Unknown words get zeros, and the mean gets length 1, so that they change nothing."""
    storage = require_dense(model.storage, "to export as a model")
    rows = {word: row for row, word in enumerate(model.vocabulary.words)}
    if model.tokenizer.phrases:
        rows = {_as_written(word, model.tokenizer): row for word, row in rows.items()} | rows
    chosen = np.fromiter(rows.values(), np.int64)
    table: Float32s = np.zeros((len(chosen) + 1, storage.dim), np.float32)
    table[:-1] = storage.rows(chosen)
    if model.pooler.weights is not None:
        table[:-1] *= model.pooler.weights[chosen, None]
    definition = _word_tokenizer(list(rows), model.tokenizer).to_str()
    return static_folder.StaticFolder(definition, table, OwnPooling(rule="mean", unit=True), counts_unknown=True)


def _as_written(phrase: str, splitter: Tokenizer) -> str:
    parts = phrase.split("_")
    return splitter.join(parts) if all(parts) else phrase


def _word_tokenizer(words: list[str], splitter: Tokenizer) -> tokenizers.Tokenizer:
    ids = {word: id for id, word in enumerate([*words, UNKNOWN])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, unk_token=UNKNOWN))
    steps = []
    if splitter.name != "whitespace":
        steps += [normalizers.Replace(tokenizers.Regex("[’‘ʼ]"), "'"), normalizers.NFKC()]
    if splitter.lowercase:
        steps.append(normalizers.Lowercase())
    tokenizer.normalizer = normalizers.Sequence(steps)
    pattern = _PATTERNS[splitter.name]
    tokenizer.pre_tokenizer = pre_tokenizers.Split(tokenizers.Regex(pattern), behavior="removed", invert=True)

    # The library finds added tokens, the longest first, before it splits the rest.
    is_one_token = regex.compile(pattern).fullmatch
    others = [word for word in words if not is_one_token(word) and any(map(str.isalnum, word))]
    tokenizer.add_tokens([tokenizers.AddedToken(word, single_word=not HAN.search(word)) for word in others])
    return tokenizer
