"""The ids of many texts' pieces. BERT's tokenizer reads each word by itself, so it need see each only once.

    text → chunks between spaces → words, signs and Han characters → pieces

The first two steps are those of the corpus reader. Any other tokenizer reads every text whole.
"""

import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from firth.base.arrays import Flags, Int32s, Int64s
from firth.base.collector import collector_paused
from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.text.code_points import as_codes, as_text

BLOCKS_AHEAD = 32  # that are read to see whether there are many texts
_COMMON_HAN = slice(0x4E00, 0xA000)
_DELETE = 0x7F
# The kernels would cut at these, where BERT's normalizer drops them. It drops the one in their place too.
_CONTROLS = bytes(byte for byte in range(ord(" ")) if chr(byte) not in "\t\n\r")
_CONTROLS_AS_DELETE = bytes.maketrans(_CONTROLS, bytes([_DELETE] * len(_CONTROLS)))


class PieceIds(NamedTuple):
    ids: Int32s
    starts: Int64s  # text `i` has `ids[starts[i]:starts[i + 1]]`


class BulkTokenizer:
    def __init__(self, definition: str) -> None:
        self._library = Tokenizer.from_str(definition)
        self._rules = _word_rules(self._library)

    def split(self, blocks: Iterable[list[str]]) -> Iterator[PieceIds]:
        """The texts must have no lone surrogate."""
        remaining = iter(blocks)
        while ahead := list(islice(remaining, BLOCKS_AHEAD)):
            if self._rules and KERNEL_CHOICE.is_worth_it(map("".join, ahead)):
                yield from self._split_by_words(self._rules, chain(ahead, remaining))
            else:
                yield from map(self._split_whole, ahead)

    @collector_paused()
    def _split_whole(self, texts: list[str]) -> PieceIds:
        ids = [text.ids for text in self._library.encode_batch_fast(texts, add_special_tokens=False)]
        starts = np.cumsum([0, *map(len, ids)])
        return PieceIds(np.fromiter(chain.from_iterable(ids), np.int32, starts[-1]), starts)

    def _split_by_words(self, rules: "_WordRules", blocks: Iterable[list[str]]) -> Iterator[PieceIds]:
        from firth.data.corpus.chunk_words import ChunkWords  # loads Numba
        from firth.data.corpus.splitter import Splitter

        splitter = Splitter(rules)
        for texts in blocks:
            lines = [text.replace("\n", " ") for text in texts]
            words = splitter.split("\n".join([*lines, ""]), generation=0)
            if words.known_words == 0:
                pieces_of_words = ChunkWords()
            new = self._split_whole(words.new_words)
            pieces_of_words.add(new.ids, new.starts[1:].astype(np.int32))
            ids, ends = pieces_of_words.expand(words.ids, words.line_ends.astype(np.int32))
            yield PieceIds(ids, np.append(0, ends))


@dataclass(frozen=True)
class _WordRules:
    """Cuts a text only where BERT's tokenizer does. The library cuts the words further."""

    stands_alone: Flags  # by code point. The last stands for all higher ones

    def as_bytes(self, text: str) -> bytes:
        return text.encode().translate(_CONTROLS_AS_DELETE)

    def space_words(self, chunks: str) -> str:
        codes = as_codes(chunks)
        is_alone = self.stands_alone.take(codes, mode="clip")
        places = np.arange(len(codes)) + 2 * is_alone.cumsum() - is_alone
        spaced = np.full(len(codes) + 2 * np.count_nonzero(is_alone), ord(" "), np.uint32)
        spaced[places] = codes
        return as_text(spaced)

    def byte_rules(self) -> None:
        return None


def _word_rules(library: Tokenizer) -> _WordRules | None:
    """None, if a word's pieces may depend on its neighbours. No cut may fall inside an added token."""
    normalizer = library.normalizer
    is_bert = (
        isinstance(normalizer, normalizers.BertNormalizer)
        and isinstance(library.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        and isinstance(library.model, models.WordPiece)
    )
    if not (is_bert and normalizer.clean_text):
        return None
    added = library.get_added_tokens_decoder().values()
    in_added = "".join(token.content + normalizer.normalize_str(token.content) for token in added)
    if " " in in_added or not in_added.isprintable() or any(token.single_word for token in added):
        return None
    stands_alone = np.zeros(_COMMON_HAN.stop + 1, bool)
    stands_alone[as_codes(string.punctuation)] = True
    stands_alone[_COMMON_HAN] = normalizer.handle_chinese_chars
    stands_alone.put(as_codes(in_added), False, mode="clip")
    return _WordRules(stands_alone)
