"""How the pieces of a text, or of two, become the sequence that a network reads."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from firth.base.arrays import Int64s
from firth.formats.huggingface.families import BERT, GPT2

if TYPE_CHECKING:
    from firth.data.pieces.piece_tokenizer import PieceTokenizer

FIRST_VERSION = 1
VERSION = 2
END_OF_TEXT = GPT2.special_tokens["eos_token"]


@dataclass(frozen=True)
class Frame:
    """The special pieces around one text, or around two."""

    before: list[int]
    between: list[int]
    after: list[int]
    segments: list[int]  # of each of those pieces and of each text, in the order of the sequence

    @staticmethod
    def of_one(before: list[int], after: list[int]) -> "Frame":
        items = len(before) + 1 + len(after)
        return Frame(before=before, between=[], after=after, segments=[0] * items)

    @staticmethod
    def of_two(before: list[int], after: list[int], before_second: list[int]) -> "Frame":
        """`after` follows each text."""
        first_items = len(before) + 1 + len(after)
        second_items = len(before_second) + 1 + len(after)
        segments = [0] * first_items + [1] * second_items
        return Frame(before=before, between=after + before_second, after=after, segments=segments)

    @property
    def special_ids(self) -> list[int]:
        return self.before + self.between + self.after

    @property
    def size(self) -> int:
        return len(self.before) + len(self.between) + len(self.after)

    def ids(self, first: Int64s, *second: Int64s) -> Int64s:
        parts = [self.before, first, self.between, *second, self.after]
        return np.concatenate([np.asarray(part, np.int64) for part in parts])

    def segment_ids(self, first: Int64s, *second: Int64s) -> Int64s:
        """The segment of each of `ids`."""
        lengths = [1] * len(self.before)
        lengths.append(len(first))
        lengths += [1] * len(self.between)
        lengths += [len(text) for text in second]
        lengths += [1] * len(self.after)
        return np.repeat(self.segments, lengths)


@dataclass(frozen=True)
class Template:
    """A model keeps the one that it was trained with.

    In the first version an empty text reads as a line end, and of two texts that are equally too long the first keeps
    the odd piece. Later ones do as transformers does.
    """

    single: Frame
    pair: Frame
    has_segments: bool  # whether the network is told each token's segment
    names: dict[str, str]  # of the special pieces, by transformers' roles such as `pad_token`
    stops: list[int]  # the pieces that end a generated text
    cuts_start: bool = False  # whether a task cuts the start of a text that is too long, or else its end
    padding: int | None = None  # a published GPT classifier is summed up by its last piece other than this
    version: int = VERSION

    @staticmethod
    def usual(tokenizer: "PieceTokenizer", is_causal: bool, has_segments: bool, version: int = VERSION) -> "Template":
        """Of the models that firth makes: `[CLS] first [SEP] second [SEP]`, or the texts with a line end between."""
        template = _usual_of_gpt(tokenizer) if is_causal else _usual_of_bert(tokenizer, has_segments)
        return replace(template, version=version)

    @staticmethod
    def restore(stored: dict[str, Any]) -> "Template":
        frames: dict[str, Any] = {name: Frame(**stored[name]) for name in ("single", "pair")}
        return Template(**stored | frames)

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    def frame(self, texts: int) -> Frame:
        return self.pair if texts > 1 else self.single

    def with_separator(self, piece: int | None) -> "Template":
        """GPT-2's tokenizer runs two texts together, so that a head could not learn where the second begins."""
        if self.pair.between or piece is None:
            return self
        segments = self.pair.segments.copy()
        first_text = len(self.pair.before)
        segments.insert(first_text, segments[first_text])  # the separator is in the first text's segment
        return replace(self, pair=replace(self.pair, between=[piece], segments=segments))


def _usual_of_bert(tokenizer: "PieceTokenizer", has_segments: bool) -> Template:
    start = tokenizer.id_of(BERT.special_tokens["cls_token"])
    separator = tokenizer.id_of(BERT.special_tokens["sep_token"])
    if start is None or separator is None:
        raise ValueError("the vocabulary lacks [CLS] or [SEP]")
    return Template(
        single=Frame.of_one([start], [separator]),
        pair=Frame.of_two([start], [separator], before_second=[]),
        has_segments=has_segments,
        names={role: piece for role, piece in BERT.special_tokens.items() if tokenizer.id_of(piece) is not None},
        stops=[],
    )


def _usual_of_gpt(tokenizer: "PieceTokenizer") -> Template:
    end = tokenizer.id_of(END_OF_TEXT)
    bare = Template(
        single=Frame.of_one([], []),
        pair=Frame.of_two([], [], before_second=[]),
        has_segments=False,
        names={} if end is None else {"bos_token": END_OF_TEXT, "eos_token": END_OF_TEXT},
        stops=[] if end is None else [end],
    )
    return bare.with_separator(tokenizer.line_end)
