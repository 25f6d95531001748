"""Word pieces learnt from a corpus, and a corpus's terms added to a model's pieces."""

import json
import string
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from firth.base.errors import InvalidValueError, option
from firth.data.pieces.piece_tokenizer import CONTINUATION, SPECIALS, UNKNOWN, WORD_START, PieceTokenizer
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer as WordTokenizer

COVERAGE = 0.9999  # of the text's characters, by WordPiece's alphabet
LEAST_TERM_COUNT = 5

# By default a vocabulary has so many pieces, times the square root of the text's words.
WORD_PIECES = 4
BYTE_PAIRS = 20  # GPT samples its softmax, so its pieces cost little
MOST_USUAL_PIECES = 32_000
LEAST_USUAL_MERGES = 256


def learn_word_pieces(lines: list[str], words: int, pieces: int | None, splitting: WordTokenizer) -> PieceTokenizer:
    """BERT's WordPiece, from some lines of a text of so many words. Each Han character is a piece."""
    tokenizer = _untrained_word_pieces(splitting)
    alphabet = _alphabet(lines, tokenizer)
    continuations = [CONTINUATION + letter for letter in alphabet if _continues_word(tokenizer, letter)]
    least = len(SPECIALS) + len(alphabet) + len(continuations)
    trainer = trainers.WordPieceTrainer(
        vocab_size=_vocabulary_size(pieces, usual=WORD_PIECES * words**0.5, least=least),
        special_tokens=SPECIALS + continuations,  # or the library would number these, and so break ties, at random
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    tokenizer.train_from_iterator(lines, trainer)
    tokenizer.decoder = decoders.WordPiece()
    separator = ("[SEP]", SPECIALS.index("[SEP]"))
    start = ("[CLS]", SPECIALS.index("[CLS]"))
    tokenizer.post_processor = processors.BertProcessing(separator, start)

    # The continuations were special only for the training.
    definition = json.loads(tokenizer.to_str())
    definition["added_tokens"] = [token for token in definition["added_tokens"] if token["content"] in SPECIALS]
    return PieceTokenizer(json.dumps(definition))


def learn_byte_pairs(lines: list[str], words: int, pieces: int | None, splitting: WordTokenizer) -> PieceTokenizer:
    """GPT-2's byte pairs. Each Han character stands alone, so that no piece holds parts of two characters or words."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Lowercase() if splitting.lowercase else None
    if splitting.name == "whitespace":
        steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.ByteLevel(add_prefix_space=True, use_regex=False)]
    else:
        alone = Regex("." if splitting.name == "characters" else r"\p{Han}")
        steps = [pre_tokenizers.Split(alone, "isolated"), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    size = _vocabulary_size(pieces, usual=BYTE_PAIRS * words**0.5, least=len(alphabet))
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(lines, trainer)
    return PieceTokenizer(tokenizer.to_str())


def with_terms(tokenizer: PieceTokenizer, words: Iterable[str], most: int) -> tuple[PieceTokenizer, list[list[int]]]:
    """The first of `words` that are split get a piece each. Also returns the old pieces behind each new one."""
    vocabulary = _GrowingVocabulary(tokenizer)
    for word, parts in islice(_words_that_split(tokenizer, words), most):
        vocabulary.add_word(word, parts)
    return vocabulary.tokenizer(), vocabulary.origins


class _GrowingVocabulary:
    def __init__(self, tokenizer: PieceTokenizer) -> None:
        self.origins: list[list[int]] = []  # for each new piece, the old ones that it is made of
        self._old_size = len(tokenizer)
        self._definition = json.loads(tokenizer.definition)
        self._model = self._definition["model"]
        self._is_unigram = self._model["type"] == "Unigram"  # whose vocabulary is a list of pieces with their scores
        vocabulary = self._model["vocab"]
        self._scores = dict(vocabulary) if self._is_unigram else {}
        self._ids: dict[str, int] = vocabulary
        if self._is_unigram:
            self._ids = {piece: id for id, (piece, _) in enumerate(vocabulary)}
        self._ids |= {token["content"]: token["id"] for token in self._definition["added_tokens"]}
        self._merge_ranks: dict[tuple[str, str], int] = {}  # of the new merges

    def add_word(self, word: str, parts: list[str]) -> None:
        if self._is_unigram:
            self._add_unigram(word, parts)
        elif HAN.search(word):  # its characters are cut apart before the vocabulary is asked
            self._add_piece(word, parts)
            flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
            self._definition["added_tokens"].append({"id": self._ids[word], "content": word, **flags})
        elif self._model["type"] == "WordPiece":
            self._add_piece("".join(part.removeprefix(CONTINUATION) for part in parts), parts)
        else:
            self._add_merges(parts)

    def tokenizer(self) -> PieceTokenizer:
        for pair in self._merge_ranks:
            self._model["merges"].append(list(pair))
        if self._is_unigram:
            vocabulary = self._model["vocab"]
            least = min(self._scores.values())
            unlisted = [piece for piece, id in self._ids.items() if id >= len(vocabulary)]
            vocabulary += [
                [piece, self._scores.get(piece, least)] for piece in sorted(unlisted, key=self._ids.__getitem__)
            ]
        return PieceTokenizer(json.dumps(self._definition))

    def _add_unigram(self, word: str, parts: list[str]) -> None:
        """It is as likely as its rarest part, and so likelier than all of them in a row."""
        piece = "".join(parts)
        if HAN.search(word):
            piece = piece.removeprefix(WORD_START)
        self._scores.setdefault(piece, min(self._scores.get(part, 0.0) for part in parts))
        self._add_piece(piece, parts)

    def _add_merges(self, parts: list[str]) -> None:
        """Merge the parts in the order in which the tokenizer will: by the pairs of earlier terms first."""
        ranks = self._merge_ranks
        while len(parts) > 1:
            pair_ranks = [ranks.get(pair, len(ranks)) for pair in pairwise(parts)]
            place = pair_ranks.index(min(pair_ranks))
            left, right = parts[place : place + 2]
            ranks.setdefault((left, right), len(ranks))
            self._add_piece(left + right, [left, right])
            parts[place : place + 2] = [left + right]

    def _add_piece(self, piece: str, parts: list[str]) -> None:
        if piece in self._ids:
            return
        self._ids[piece] = self._old_size + len(self.origins)
        origins = []
        for part in parts:
            id = self._ids[part]
            origins += [id] if id < self._old_size else self.origins[id - self._old_size]
        self.origins.append(origins)


def _words_that_split(tokenizer: PieceTokenizer, words: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    for word in filter(str.isalpha, words):
        ids = tokenizer.split_words([word])[0].tolist()
        if len(ids) > 1 and tokenizer.unknown not in ids:
            yield word, [tokenizer.piece(id) for id in ids]


def _vocabulary_size(asked: int | None, usual: float, least: int) -> int:
    if asked is not None and asked < least:
        raise InvalidValueError(f"This text's characters alone take {least:,} pieces. Raise {option('pieces')}.")
    return asked or max(min(round(usual), MOST_USUAL_PIECES), least + LEAST_USUAL_MERGES)


def _untrained_word_pieces(splitting: WordTokenizer) -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(unk_token=UNKNOWN))
    if splitting.name == "whitespace":
        tokenizer.normalizer = normalizers.Lowercase() if splitting.lowercase else None
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        return tokenizer
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=splitting.lowercase)
    into_words = pre_tokenizers.BertPreTokenizer()
    if splitting.name == "characters":
        into_characters = pre_tokenizers.Split(Regex("."), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([into_words, into_characters])
    else:
        tokenizer.pre_tokenizer = into_words
    return tokenizer


def _continues_word(tokenizer: Tokenizer, letter: str) -> bool:
    return len(_pre_tokenized(tokenizer, f"a{letter}")) == 1


def _pre_tokenized(tokenizer: Tokenizer, text: str) -> list[str]:
    normalized = tokenizer.normalizer.normalize_str(text) if tokenizer.normalizer else text
    return [word for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(normalized)]


def _alphabet(lines: list[str], tokenizer: Tokenizer) -> list[str]:
    """ASCII, and the commonest other characters. The rarest would fill a small vocabulary."""
    code_points = np.frombuffer("".join(lines).encode("utf-32-le", "replace"), np.uint32)
    written_counts = np.bincount(code_points)
    counts = Counter[str]()
    for point in np.flatnonzero(written_counts).tolist():
        normalized = "".join(_pre_tokenized(tokenizer, chr(point)))
        counts.update(dict.fromkeys(normalized, int(written_counts[point])))

    ranked = counts.most_common()
    covered = np.cumsum([count for _, count in ranked])
    enough = covered.searchsorted(COVERAGE * counts.total()) + 1
    common = {letter for letter, _ in ranked[:enough]}
    printable = set("".join(_pre_tokenized(tokenizer, string.printable)))
    return sorted(common | printable)
