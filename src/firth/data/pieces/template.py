"""How the pieces of a text, or of two, become the sequence that a network reads."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from firth.base.arrays import Int64s

if TYPE_CHECKING:
    from firth.data.pieces.piece_tokenizer import PieceTokenizer

FIRST_VERSION, VERSION = 1, 2
END_OF_TEXT = "<|endoftext|>"
BERT_NAMES = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}


@dataclass(frozen=True)
class Frame:
    """The special pieces around one text, or around two."""

    before: list[int]
    between: list[int]
    after: list[int]
    segments: list[int]  # of each of those pieces and of each text, in the order of the sequence

    @staticmethod
    def of_one(before: list[int], after: list[int]) -> "Frame":
        return Frame(before, [], after, [0] * (len(before) + 1 + len(after)))

    @staticmethod
    def of_two(before: list[int], after: list[int], before_second: list[int]) -> "Frame":
        """`after` follows each text."""
        segments = [0] * (len(before) + 1 + len(after)) + [1] * (len(before_second) + 1 + len(after))
        return Frame(before, after + before_second, after, segments)

    @property
    def size(self) -> int:
        return len(self.before) + len(self.between) + len(self.after)

    def ids(self, first: Int64s, *second: Int64s) -> Int64s:
        parts = [self.before, first, self.between, *second, self.after]
        return np.concatenate([np.asarray(part, np.int64) for part in parts])

    def segment_ids(self, first: Int64s, *second: Int64s) -> Int64s:
        up_to_second = [1] * len(self.before) + [len(first)] + [1] * len(self.between)
        return np.repeat(self.segments, up_to_second + [len(text) for text in second] + [1] * len(self.after))


@dataclass(frozen=True)
class Template:
    """A model keeps the one that it was trained with.

    In the first version an empty text reads as a line end, and of two texts that are equally too long the first keeps
    the odd piece. Later ones do as transformers does.
    """

    single: Frame
    pair: Frame
    has_segments: bool  # whether the network is told them
    names: dict[str, str]  # of the special pieces, by transformers' roles such as `pad_token`
    stops: list[int]  # the pieces that end a generated text
    cuts_start: bool = False  # of a text that is too long, and not its end
    padding: int | None = None  # a published GPT classifier is summed up by its last piece other than this
    version: int = VERSION

    @staticmethod
    def usual(tokenizer: "PieceTokenizer", is_causal: bool, has_segments: bool, version: int = VERSION) -> "Template":
        """Of the models that firth makes: `[CLS] first [SEP] second [SEP]`, or the texts with a line end between."""
        ids = {role: id for role, piece in BERT_NAMES.items() if (id := tokenizer.id_of(piece)) is not None}
        if not is_causal:
            if not {"cls_token", "sep_token"} <= ids.keys():
                raise ValueError("the vocabulary lacks [CLS] or [SEP]")
            before, after = [ids["cls_token"]], [ids["sep_token"]]
            names = {role: BERT_NAMES[role] for role in ids}
            frames = Frame.of_one(before, after), Frame.of_two(before, after, [])
            return Template(*frames, has_segments, names, stops=[], version=version)
        end = tokenizer.id_of(END_OF_TEXT)
        names = {} if end is None else {"bos_token": END_OF_TEXT, "eos_token": END_OF_TEXT}
        stops = [] if end is None else [end]
        bare = Template(Frame.of_one([], []), Frame.of_two([], [], []), False, names, stops, version=version)
        return bare.with_separator(tokenizer.line_end)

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
        segments.insert(len(self.pair.before), segments[len(self.pair.before)])
        return replace(self, pair=replace(self.pair, between=[piece], segments=segments))
