"""A record's words and tags, from tokens with a tag each or from a text with labelled spans."""

from itertools import accumulate
from typing import Any, NamedTuple

from firth.base.errors import brief
from firth.data.labelled.entities import Chunk, tags_of
from firth.data.labelled.records import LABEL, TEXT, Record, is_list
from firth.data.labelled.word_offsets import Offsets, character_offsets, cut_at, plain_words, word_offsets
from firth.data.text.chinese import HAN


class Tagged(NamedTuple):
    text: str
    offsets: Offsets
    tags: list[str] | None

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.offsets]


def unit_of(records: list[Record]) -> str:
    """Characters, if that is what the tokens are, or if spans lie in Chinese, where a segmenter would cut them."""
    votes = total = 0
    for record in records[:2000]:
        if (tokens := _tokens(record, _tags(record))) is None:
            text = "".join(record.text(TEXT).split())
            votes, total = votes + 3 * len(HAN.findall(text)), total + len(text)
        else:
            votes, total = votes + sum(len(token) == 1 for token in tokens), total + len(tokens)
    return "characters" if votes > 0.9 * total else "words"


def read(record: Record, unit: str, rules: int, labelled: bool) -> Tagged:
    tags = _tags(record) if labelled else None
    if (tokens := _tokens(record, tags)) is not None:
        gap = "" if unit == "characters" else " "
        starts = accumulate((len(token) + len(gap) for token in tokens), initial=0)
        offsets = [(start, start + len(token)) for start, token in zip(starts, tokens, strict=False)]
        found = Tagged(gap.join(tokens), offsets, tags)
    else:
        text = record.text(TEXT)
        offsets = character_offsets(text) if unit == "characters" else word_offsets(text, plain_words(rules))
        found = Tagged(text, offsets, None)
    if tags is not None and len(tags) != len(found.offsets):
        raise record.fault(f"there are {len(found.offsets):,} words and {len(tags):,} tags. Give each word one.")
    return _with_spans(record, found) if labelled and tags is None else found


def _tags(record: Record) -> list[str] | None:
    """None if the record has spans."""
    given = record.structure(LABEL)
    given = given.split() if isinstance(given, str) else given
    if not (is_list(given) and given) or any(is_list(tag) or isinstance(tag, dict) for tag in given):
        return None
    return [record._replace(values={LABEL: tag}).label() for tag in given]


def _tokens(record: Record, tags: list[str] | None) -> list[str] | None:
    """None for a raw text."""
    given = record.structure(TEXT) if tags else record.values.get(TEXT)
    if is_list(given):
        return list(map(str, given))
    if not tags:
        return None
    tokens, characters = record.text(TEXT).split(), list("".join(record.text(TEXT).split()))
    return characters if len(tokens) != len(tags) == len(characters) else tokens


def _with_spans(record: Record, plain: Tagged) -> Tagged:
    given = record.structure(LABEL) or []
    given = given.get("entities", [given]) if isinstance(given, dict) else given
    spans = sorted({_span(record, span, len(plain.text)) for span in (given if is_list(given) else [given])})
    offsets, chunks = cut_at(plain.offsets, [place for *places, _ in spans for place in places]), list[Chunk]()
    for start, end, label in spans:
        inside = [number for number, (first, last) in enumerate(offsets) if start <= first and last <= end]
        if not inside or (chunks and inside[0] < chunks[-1].end):
            cause = "overlaps another" if inside else "holds no word"
            raise record.fault(f"the span {brief(plain.text[start:end])} at {start} {cause}. Mend or remove it.")
        chunks.append(Chunk(inside[0], inside[-1] + 1, label))
    return Tagged(plain.text, offsets, tags_of(chunks, len(offsets)))


def _span(record: Record, span: Any, size: int) -> tuple[int, int, str]:
    parts = span
    if isinstance(span, dict):
        names = ("start", "start_offset"), ("end", "end_offset"), ("label", "labels", "type", "entity", "tag")
        parts = [next((span[name] for name in some if name in span), None) for some in names]
    match list(parts) if is_list(parts) else None:
        case [int(start), int(end), [label] | label] if 0 <= start < end <= size:
            return start, end, record._replace(values={LABEL: label}).label()
    raise record.fault(f"a span is [start, end, label] within the text's {size:,} characters, not {brief(span)}.")
