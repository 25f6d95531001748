"""Word pieces, by the `tokenizers` library: WordPiece, byte-pair encoding, or SentencePiece's unigram model."""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer, models, normalizers

from firth.base.arrays import Flags, Int64s
from firth.base.collector import collector_paused
from firth.base.errors import brief, option, warn
from firth.data.text.chinese import HAN

MASK = "[MASK]"
UNKNOWN = "[UNK]"
SPECIALS = ["[PAD]", UNKNOWN, "[CLS]", "[SEP]", MASK]
CONTINUATION = "##"  # begins each piece of WordPiece that does not begin a word
WORD_START = "▁"  # SentencePiece's mark for the space before a word
LINE_ENDS = ("Ċ", "\n</w>", "[SEP]")  # in GPT-2's, GPT-1's and BERT's vocabulary
MANY_UNKNOWN = 0.03  # of the pieces


class Pieced(NamedTuple):
    ids: Int64s
    offsets: list[tuple[int, int]]


class PieceTokenizer:
    """Special pieces are never read from text: a literal `[SEP]` is a word in brackets."""

    def __init__(self, definition: str, lowercase: bool | None = None) -> None:
        library = Tokenizer.from_str(definition)
        library.no_padding()
        library.no_truncation()
        if isinstance(library.normalizer, normalizers.BertNormalizer) and lowercase is not None:
            library.normalizer.lowercase = lowercase
        elif lowercase:
            earlier_steps = [library.normalizer] if library.normalizer else []
            library.normalizer = normalizers.Sequence([*earlier_steps, normalizers.Lowercase()])
        library.encode_special_tokens = True  # which means that it splits them as any other text
        self._library = library
        is_unigram = isinstance(library.model, models.Unigram)
        self.unknown = _unknown_id(library, definition)
        self._space = self.id_of(WORD_START) if is_unigram else None  # before a word that has no piece with it
        # A unigram model has the special pieces among its own, and so finds them in a text all the same.
        self._to_respell = set(self._added_specials) - {self.unknown} if is_unigram else set()

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._library.encode_special_tokens = True  # the library's own pickle leaves it out

    def __len__(self) -> int:
        return self._library.get_vocab_size()

    @property
    def vocabulary_size(self) -> int:
        """Without the pieces that were added behind it."""
        return self._library.get_vocab_size(with_added_tokens=False)

    @property
    def definition(self) -> str:
        """The content of a `tokenizer.json`."""
        return self._library.to_str()

    @property
    def lowercase(self) -> bool:
        return self._library.normalizer is not None and self._library.normalizer.normalize_str("A") == "a"

    @property
    def takes_terms(self) -> bool:
        """Whether `piece_learning.with_terms` can add to its pieces."""
        return isinstance(self._library.model, models.WordPiece | models.BPE | models.Unigram)

    @cached_property
    def words(self) -> list[str]:
        return list(self.whole_words())

    @collector_paused()
    def whole_words(self) -> dict[str, int]:
        """The id of each word that is one piece, in the vocabulary's order."""
        decoded = self._library.decode_batch([[id] for id in range(len(self))])
        spelled = (text.strip().lstrip(WORD_START) for text in decoded)  # without a decoder, pieces keep their marks
        words = list(dict.fromkeys(filter(str.isalnum, spelled)))
        found = zip(words, self.split_words(words), strict=True)
        return {word: int(ids[0]) for word, ids in found if len(ids) == 1}

    @cached_property
    def is_special(self) -> Flags:
        in_vocabulary = [id for id in map(self.id_of, SPECIALS) if id is not None]
        return np.isin(np.arange(len(self)), self._added_specials + in_vocabulary)

    @cached_property
    def continues_word(self) -> Flags:
        """For each piece of WordPiece, whether it belongs to the word of the piece before it."""
        if not self._is_word_piece:
            return np.zeros(len(self), bool)
        return np.array([self.piece(id).startswith(CONTINUATION) for id in range(len(self))])

    @property
    def line_end(self) -> int | None:
        return next((id for id in map(self.id_of, LINE_ENDS) if id is not None), None)

    def id_of(self, piece: str) -> int | None:
        return self._library.token_to_id(piece)

    def piece(self, id: int) -> str:
        return self._library.id_to_token(id) or f"[{id}]"

    def knows(self, ids: Int64s) -> Flags:
        """For each piece, whether it tells anything of its word."""
        return (ids != self.unknown) & (ids != self._space)

    def spelling(self, id: int) -> str:
        """As a reader knows it: `Paris` for `ĠParis`. A part of a character stays as the vocabulary has it."""
        text = "" if self._is_word_piece else self.join([id]).strip()
        return text if text and "\N{REPLACEMENT CHARACTER}" not in text else self.piece(id)

    def split(self, texts: list[str]) -> list[Pieced]:
        found = self._library.encode_batch(_valid(texts), add_special_tokens=False)
        return [self._pieced(text.ids, text.offsets) for text in found]

    def split_words(self, words: list[str]) -> list[Int64s]:
        """The pieces that each word would have within a sentence."""
        found = [pieced.ids for pieced in self.split_quickly([_as_in_sentence(word) for word in words])]
        space = self._space
        if space is None:
            return found
        # SentencePiece puts a space before every text, where Chinese has none.
        return [ids[ids != space] if HAN.search(word) else ids for word, ids in zip(words, found, strict=True)]

    def split_quickly(self, texts: list[str]) -> list[Pieced]:
        """Only a text with an unknown piece gets offsets, which `UnknownTally` needs."""
        found = self._library.encode_batch_fast(_valid(texts), add_special_tokens=False)
        results = []
        for text, encoding in zip(texts, found, strict=True):
            ids = encoding.ids
            if self.unknown in ids or not self._to_respell.isdisjoint(ids):
                results += self.split([text])
            else:
                results.append(Pieced(np.array(ids, np.int64), offsets=[]))
        return results

    def join(self, ids: list[int]) -> str:
        return self._library.decode(ids)

    @property
    def _is_word_piece(self) -> bool:
        return isinstance(self._library.model, models.WordPiece)

    @property
    def _added_specials(self) -> list[int]:
        return [id for id, token in self._library.get_added_tokens_decoder().items() if token.special]

    def _pieced(self, ids: list[int], offsets: list[tuple[int, int]]) -> Pieced:
        if not self._to_respell or self._to_respell.isdisjoint(ids):
            return Pieced(np.array(ids, np.int64), offsets)
        plain_ids = []
        plain_offsets = []
        for id, offset in zip(ids, offsets, strict=True):
            parts = self._respelled(id) if id in self._to_respell else [id]
            plain_ids += parts
            plain_offsets += [offset] * len(parts)
        return Pieced(np.array(plain_ids, np.int64), plain_offsets)

    def _respelled(self, special: int) -> list[int]:
        """Without its first character, a special piece is ordinary text."""
        piece = self.piece(special)
        return [token.id for part in (piece[0], piece[1:]) for token in self._library.model.tokenize(part)]


class UnknownTally:
    """Counts words that became the unknown piece, to warn once if there are many."""

    def __init__(self, tokenizer: PieceTokenizer) -> None:
        self._tokenizer = tokenizer
        self._pieces = 0
        self._unknown = 0
        self._example = ""  # one with a capital is kept, because lower-casing may be the cure

    def split(self, texts: list[str]) -> list[Pieced]:
        """Split the texts, and count them."""
        pieced_texts = self._tokenizer.split(texts)
        for text, pieced in zip(texts, pieced_texts, strict=True):
            self.add(text, pieced)
        return pieced_texts

    def add(self, text: str, pieced: Pieced) -> None:
        self._pieces += len(pieced.ids)
        for place in np.flatnonzero(pieced.ids == self._tokenizer.unknown).tolist():
            start, end = pieced.offsets[place]
            word = text[start:end]
            if word.isalnum():
                self._unknown += 1
                if not _has_capital(self._example):
                    self._example = word

    def report(self) -> None:
        if self._unknown <= MANY_UNKNOWN * self._pieces:
            return
        if _has_capital(self._example) and not self._tokenizer.lowercase:
            cure = f"Load it with {option('lowercase')}."
        else:
            cure = "Is it a model for this language?"
        piece = self._tokenizer.piece(self._tokenizer.unknown or 0)
        warn(f"The model reads {self._unknown:,} word(s) as {piece}, such as {brief(self._example)}. {cure}")


def valid_text(text: str) -> str:
    """The library refuses a lone surrogate. A question mark in its place keeps the offsets."""
    return text.encode(errors="replace").decode()


def _unknown_id(library: Tokenizer, definition: str) -> int | None:
    if isinstance(library.model, models.Unigram):  # which does not tell it, and whose definition is slow to parse
        stated = re.search(r'"unk_id"\s*:\s*(\d+)', definition)
        return int(stated[1]) if stated else None
    piece = getattr(library.model, "unk_token", None)
    return library.token_to_id(piece) if piece else None


def _valid(texts: list[str]) -> list[str]:
    return list(map(valid_text, texts))


def _as_in_sentence(word: str) -> str:
    """Byte pairs hold the space before a word, and Chinese has none."""
    if not word.strip():
        return ""
    return word if HAN.search(word) else f" {word}"


def _has_capital(word: str) -> bool:
    return word.lower() != word
