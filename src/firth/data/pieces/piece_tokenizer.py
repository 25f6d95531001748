"""Word pieces, by the `tokenizers` library: WordPiece for BERT and byte-pair encoding for GPT."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer, models, normalizers

from firth.base.arrays import Flags, Int64s
from firth.base.errors import brief, option, warn
from firth.data.text.chinese import HAN

MASK, UNKNOWN = "[MASK]", "[UNK]"
SPECIALS = ["[PAD]", UNKNOWN, "[CLS]", "[SEP]", MASK]
LINE_ENDS = ("Ċ", "\n</w>", "[SEP]")  # in GPT-2's, GPT-1's and BERT's vocabulary
MANY_UNKNOWN = 0.03  # of the pieces


class Pieced(NamedTuple):
    ids: Int64s
    offsets: list[tuple[int, int]]


class PieceTokenizer:
    """Special pieces are never read from text: a literal `[SEP]` is a word in brackets."""

    def __init__(self, definition: str, lowercase: bool | None = None) -> None:
        self._library = library = Tokenizer.from_str(definition)
        library.no_padding()
        library.no_truncation()
        if isinstance(library.normalizer, normalizers.BertNormalizer) and lowercase is not None:
            library.normalizer.lowercase = lowercase
        elif lowercase:
            library.normalizer = normalizers.Sequence([*filter(None, [library.normalizer]), normalizers.Lowercase()])
        library.encode_special_tokens = True
        is_unigram = isinstance(library.model, models.Unigram)  # which does not tell its unknown piece
        unknown = "<unk>" if is_unigram else getattr(library.model, "unk_token", None)
        self.unknown = self.id_of(unknown) if unknown else None

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._library.encode_special_tokens = True  # the library's own pickle leaves it out

    def __len__(self) -> int:
        return self._library.get_vocab_size()

    @property
    def definition(self) -> str:
        """The content of a `tokenizer.json`."""
        return self._library.to_str()

    @property
    def lowercase(self) -> bool:
        return self._library.normalizer is not None and self._library.normalizer.normalize_str("A") == "a"

    @property
    def takes_terms(self) -> bool:
        return isinstance(self._library.model, models.WordPiece | models.BPE)

    @cached_property
    def words(self) -> list[str]:
        """The pieces that are whole words, in the vocabulary's order."""
        spelled = [text.strip() for text in self._library.decode_batch([[id] for id in range(len(self))])]
        words = list(dict.fromkeys(filter(str.isalnum, spelled)))
        return [word for word, ids in zip(words, self.split_words(words), strict=True) if len(ids) == 1]

    @cached_property
    def is_special(self) -> Flags:
        added = [id for id, token in self._library.get_added_tokens_decoder().items() if token.special]
        return np.isin(np.arange(len(self)), added + [id for id in map(self.id_of, SPECIALS) if id is not None])

    @cached_property
    def continues_word(self) -> Flags:
        """Of WordPiece's pieces."""
        return np.array([self.piece(id).startswith("##") for id in range(len(self))])

    @property
    def line_end(self) -> int | None:
        return next((id for id in map(self.id_of, LINE_ENDS) if id is not None), None)

    def id_of(self, piece: str) -> int | None:
        return self._library.token_to_id(piece)

    def piece(self, id: int) -> str:
        return self._library.id_to_token(id) or f"[{id}]"

    def split(self, texts: list[str]) -> list[Pieced]:
        found = self._library.encode_batch(_valid(texts), add_special_tokens=False)
        return [Pieced(np.array(text.ids, np.int64), text.offsets) for text in found]

    def split_words(self, words: list[str]) -> list[Int64s]:
        """Each as within a sentence: byte pairs hold the space before a word, and Chinese has none."""
        spaced = ["" if not word.strip() else word if HAN.search(word) else f" {word}" for word in words]
        return [found.ids for found in self.split(spaced)]

    def split_quickly(self, texts: list[str]) -> list[Pieced]:
        """Only a text with an unknown piece gets offsets, which `UnknownTally` needs."""
        found = (text.ids for text in self._library.encode_batch_fast(_valid(texts), add_special_tokens=False))
        return [
            self.split([text])[0] if self.unknown in ids else Pieced(np.array(ids, np.int64), [])
            for text, ids in zip(texts, found, strict=True)
        ]

    def join(self, ids: list[int]) -> str:
        return self._library.decode(ids)


class UnknownTally:
    """Counts words that became the unknown piece, to warn once if there are many."""

    def __init__(self, tokenizer: PieceTokenizer) -> None:
        self._tokenizer, self._pieces, self._unknown, self._example = tokenizer, 0, 0, ""

    def add(self, text: str, pieced: Pieced) -> None:
        self._pieces += len(pieced.ids)
        for place in np.flatnonzero(pieced.ids == self._tokenizer.unknown).tolist():
            if (word := text[slice(*pieced.offsets[place])]).isalnum():
                self._unknown += 1
                self._example = self._example if self._example.lower() != self._example else word

    def report(self) -> None:
        if self._unknown > MANY_UNKNOWN * self._pieces:
            has_capital = self._example.lower() != self._example and not self._tokenizer.lowercase
            cure = f"Load it with {option('lowercase')}." if has_capital else "Is it a model for this language?"
            piece = self._tokenizer.piece(self._tokenizer.unknown or 0)
            warn(f"The model reads {self._unknown:,} word(s) as {piece}, such as {brief(self._example)}. {cure}")


def valid_text(text: str) -> str:
    """The library refuses a lone surrogate. A question mark in its place keeps the offsets."""
    return text.encode(errors="replace").decode()


def _valid(texts: list[str]) -> list[str]:
    return list(map(valid_text, texts))
