"""Word pieces learnt from a corpus, and a corpus's terms added to a model's pieces."""

import json
import string
from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from firth.base.errors import InvalidValueError, option
from firth.data.pieces.piece_tokenizer import SPECIALS, UNKNOWN, PieceTokenizer
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer as WordTokenizer

COVERAGE = 0.9999  # of the text's characters, by WordPiece's alphabet
WORD_PIECES, BYTE_PAIRS = 4, 20  # times the root of the words. GPT samples its softmax, so its pieces cost little
MOST_USUAL_PIECES = 32_000
LEAST_TERM_COUNT = 5


def learn_word_pieces(lines: list[str], words: int, pieces: int | None, splitting: WordTokenizer) -> PieceTokenizer:
    """BERT's, from a sample of a text of so many words. Each Han character is a piece."""
    tokenizer = Tokenizer(models.WordPiece(unk_token=UNKNOWN))
    if splitting.name == "whitespace":
        tokenizer.normalizer = normalizers.Lowercase() if splitting.lowercase else None
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    else:
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=splitting.lowercase)
        tokenizer.pre_tokenizer = _or_characters(pre_tokenizers.BertPreTokenizer(), splitting)
    alphabet = _alphabet(lines, tokenizer)
    inner = [f"##{c}" for c in alphabet if len(_pre_split(tokenizer, f"a{c}")) == 1]
    trainer = trainers.WordPieceTrainer(
        vocab_size=_size(pieces, WORD_PIECES * words**0.5, len(SPECIALS) + len(alphabet) + len(inner)),
        special_tokens=SPECIALS + inner,  # or the library would number these, and so break ties, at random
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    tokenizer.train_from_iterator(lines, trainer)
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.post_processor = processors.BertProcessing(*((name, SPECIALS.index(name)) for name in ("[SEP]", "[CLS]")))
    definition = json.loads(tokenizer.to_str())
    definition["added_tokens"] = [token for token in definition["added_tokens"] if token["content"] in SPECIALS]
    return PieceTokenizer(json.dumps(definition))


def learn_byte_pairs(lines: list[str], words: int, pieces: int | None, splitting: WordTokenizer) -> PieceTokenizer:
    """GPT-2's. Each Han character stands alone, so that no piece holds parts of two characters or two words."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Lowercase() if splitting.lowercase else None
    if splitting.name == "whitespace":
        steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.ByteLevel(add_prefix_space=True, use_regex=False)]
    else:
        alone = Regex("." if splitting.name == "characters" else r"\p{Han}")
        steps = [pre_tokenizers.Split(alone, "isolated"), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    size = _size(pieces, BYTE_PAIRS * words**0.5, len(alphabet))
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(lines, trainer)
    return PieceTokenizer(tokenizer.to_str())


def with_terms(tokenizer: PieceTokenizer, words: Iterable[str], most: int) -> tuple[PieceTokenizer, list[list[int]]]:
    """The first of `words` that are split get a piece each. Also returns the old pieces behind each new one."""
    definition, origins = json.loads(tokenizer.definition), list[list[int]]()
    model, size = definition["model"], len(tokenizer)
    vocabulary = model["vocab"]
    vocabulary |= {token["content"]: token["id"] for token in definition["added_tokens"]}
    new_merges: dict[tuple[str, str], int] = {}

    def add(piece: str, *parts: str) -> None:
        if piece not in vocabulary:
            vocabulary[piece] = size + len(origins)
            ids = [vocabulary[part] for part in parts]
            origins.append([old for id in ids for old in (origins[id - size] if id >= size else [id])])

    for word, parts in islice(_split_words(tokenizer, words), most):
        if HAN.search(word):  # its characters are cut apart before the vocabulary is asked
            add(word, *parts)
            flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
            definition["added_tokens"].append({"id": vocabulary[word], "content": word, **flags})
        elif model["type"] == "WordPiece":
            add("".join(part.removeprefix("##") for part in parts), *parts)
        else:
            while len(parts) > 1:  # as the model will merge: by earlier terms' pairs first
                pairs = list(pairwise(parts))
                at = min(range(len(pairs)), key=lambda i: new_merges.get(pairs[i], len(new_merges)))
                new_merges.setdefault(pairs[at], len(new_merges))
                add("".join(pairs[at]), *pairs[at])
                parts[at : at + 2] = ["".join(pairs[at])]
    if new_merges:
        model["merges"] += map(list, new_merges)
    return PieceTokenizer(json.dumps(definition)), origins


def _split_words(tokenizer: PieceTokenizer, words: Iterable[str]) -> Iterable[tuple[str, list[str]]]:
    for word in filter(str.isalpha, words):
        ids = tokenizer.split_words([word])[0].tolist()
        if len(ids) > 1 and tokenizer.unknown not in ids:
            yield word, [tokenizer.piece(id) for id in ids]


def _size(asked: int | None, usual: float, alphabet: int) -> int:
    if asked is not None and asked < alphabet:
        raise InvalidValueError(f"This text's characters alone take {alphabet:,} pieces. Raise {option('pieces')}.")
    return asked or max(min(round(usual), MOST_USUAL_PIECES), alphabet + 256)


def _or_characters(usual: Any, splitting: WordTokenizer) -> Any:
    if splitting.name != "characters":
        return usual
    return pre_tokenizers.Sequence([usual, pre_tokenizers.Split(Regex("."), "isolated")])


def _pre_split(tokenizer: Tokenizer, text: str) -> list[str]:
    normal = tokenizer.normalizer.normalize_str(text) if tokenizer.normalizer else text
    return [word for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(normal)]


def _alphabet(lines: list[str], tokenizer: Tokenizer) -> list[str]:
    """ASCII, and the commonest other characters. The rarest would fill a small vocabulary."""
    seen = np.bincount(np.frombuffer("".join(lines).encode("utf-32-le", "replace"), np.uint32))
    counts = Counter[str]()
    for point in np.flatnonzero(seen).tolist():
        counts.update(dict.fromkeys("".join(_pre_split(tokenizer, chr(point))), int(seen[point])))
    ranked = counts.most_common()
    enough = np.cumsum([count for _, count in ranked]).searchsorted(COVERAGE * counts.total()) + 1
    return sorted({*dict(ranked[:enough]), *"".join(_pre_split(tokenizer, string.printable))})
