"""A record's words and tags, from tokens with a tag each or from a text with labelled spans."""

import re
from itertools import pairwise
from typing import Literal, NamedTuple

from firth.base.errors import brief
from firth.data.labelled.entities import Chunk, tags_of
from firth.data.labelled.records import LABEL, TEXT, Record, is_list
from firth.data.labelled.spans import spans_of
from firth.data.labelled.word_offsets import Offsets, character_offsets, cut_at, plain_words, word_offsets
from firth.data.text.chinese import HAN

TaggedUnit = Literal["words", "characters"]

UNIT_SAMPLE = 2000  # records
NEARLY_ALL = 0.9
HAN_VOTES = 3  # so that a raw text counts as Chinese if a third of it is

_LINE_BREAK = re.compile(r"[\n\r\v\f\x85\u2028\u2029]")


class Tagged(NamedTuple):
    """A checkpoint holds a digest of its `repr`, so a new name for it or for a field would refuse every resume."""

    text: str
    offsets: Offsets
    tags: list[str] | None

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.offsets]

    @property
    def lines(self) -> list[slice]:
        """The words of each line that has any. Tokens that were given as such are one line."""
        starts = [0]
        if _LINE_BREAK.search(self.text):
            for number, ((_, gap_start), (gap_end, _)) in enumerate(pairwise(self.offsets), start=1):
                if _LINE_BREAK.search(self.text, gap_start, gap_end):
                    starts.append(number)
        return [slice(start, stop) for start, stop in pairwise([*starts, len(self.offsets)])]


def unit_of(records: list[Record]) -> TaggedUnit:
    """Characters are tagged if the tokens are such, or if spans lie in Chinese, where a segmenter would cut them."""
    votes = 0
    total = 0
    for record in records[:UNIT_SAMPLE]:
        tokens = _given_tokens(record, given_tags(record))
        if tokens is None:
            characters = "".join(record.text(TEXT).split())
            votes += HAN_VOTES * len(HAN.findall(characters))
            total += len(characters)
        else:
            votes += len([token for token in tokens if len(token) == 1])
            total += len(tokens)
    return "characters" if votes > NEARLY_ALL * total else "words"


def read(record: Record, unit: str, rules: int, labelled: bool) -> Tagged:
    tags = given_tags(record) if labelled else None
    tokens = _given_tokens(record, tags)
    if tokens is None:
        found = _split(record.text(TEXT), unit, rules)
    else:
        found = _join(tokens, tags, gap="" if unit == "characters" else " ")
    if tags is None:
        return _tag_spans(record, found) if labelled else found
    if len(tags) != len(found.offsets):
        raise record.fault(f"there are {len(found.offsets):,} words and {len(tags):,} tags. Give each word one.")
    return found


def given_tags(record: Record) -> list[str] | None:
    """It is None if the record has spans."""
    given = record.structure(LABEL)
    if isinstance(given, str):
        given = given.split()
    if not is_list(given) or not given:
        return None
    if any(is_list(tag) or isinstance(tag, dict) for tag in given):
        return None
    return [record.checked_label(tag) for tag in given]


def _given_tokens(record: Record, tags: list[str] | None) -> list[str] | None:
    """It is None for a raw text. A text beside tags is split at its spaces, or else into characters."""
    given = record.structure(TEXT) if tags else record.values.get(TEXT)
    if is_list(given):
        return [str(token) for token in given]
    if not tags:
        return None
    tokens = record.text(TEXT).split()
    characters = list("".join(tokens))
    if len(tokens) != len(tags) and len(characters) == len(tags):
        return characters
    return tokens


def _split(text: str, unit: str, rules: int) -> Tagged:
    offsets = character_offsets(text) if unit == "characters" else word_offsets(text, plain_words(rules))
    return Tagged(text, offsets, None)


def _join(tokens: list[str], tags: list[str] | None, gap: str) -> Tagged:
    offsets = []
    start = 0
    for token in tokens:
        offsets.append((start, start + len(token)))
        start += len(token) + len(gap)
    return Tagged(gap.join(tokens), offsets, tags)


def _tag_spans(record: Record, untagged: Tagged) -> Tagged:
    """A word is cut where a span begins or ends within it."""
    text = untagged.text
    spans = spans_of(record)
    offsets = cut_at(untagged.offsets, [span.start for span in spans] + [span.end for span in spans])
    chunks: list[Chunk] = []
    for start, end, label in spans:
        inside = [number for number, (first, last) in enumerate(offsets) if start <= first and last <= end]
        if not inside or (chunks and inside[0] < chunks[-1].end):
            cause = "overlaps another" if inside else "holds no word"
            raise record.fault(f"the span {brief(text[start:end])} at {start} {cause}. Mend or remove it.")
        chunks.append(Chunk(inside[0], inside[-1] + 1, label))
    return Tagged(text, offsets, tags_of(chunks, len(offsets)))
