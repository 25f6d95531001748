"""A record's labelled spans, checked against its text. Tools count their offsets in several ways."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import regex

from firth.base.errors import brief
from firth.data.labelled.exports import clue
from firth.data.labelled.records import LABEL, TEXT, Record, as_list, is_list

LEAST_TO_JUDGE = 4  # spans; fewer may all cut a word on purpose

# The keys under which labelling tools export a span.
_START_KEYS = ("start", "start_offset")
_END_KEYS = ("end", "end_offset")
_LABEL_KEYS = ("label", "labels", "type", "entity", "tag")

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")  # of UTF-16
_LINE_END = re.compile("\r\n")
_WITHIN_WORD = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}\d]{2}")  # in other scripts, names often have affixes
_SPACE = re.compile(r"\s|\\n")  # Label Studio writes a line end as two characters


class LabelledSpan(NamedTuple):
    start: int
    end: int
    label: str


class _GivenSpan(NamedTuple):
    start: int
    end: int
    label: str
    text: str  # empty if the tool does not give it


def spans_of(record: Record) -> list[LabelledSpan]:
    text = record.text(TEXT)
    return sorted({_placed(record, text, span) for span in _given_spans(record)})


def refuse_shifted(records: list[Record]) -> None:
    """Spans that lack their own text can only be judged together, by whether they begin and end with words."""
    count = 0
    cutting = []
    count_after_emoji = 0
    shifted_by_emoji = []
    for record in records:
        text = record.text(TEXT)
        for span in _given_spans(record):
            if span.text:
                continue
            count += 1
            if _cuts_word(text, span.start, span.end):
                cutting.append((record, span))
            as_units = (_from_utf16(text, span.start), _from_utf16(text, span.end))
            if as_units != (span.start, span.end):
                count_after_emoji += 1
                if _is_whole(text, *as_units) and not _is_whole(text, span.start, span.end):
                    shifted_by_emoji.append((record, span))
    if len(shifted_by_emoji) > count_after_emoji / 2:
        _refuse(*shifted_by_emoji[0], "Its offsets count UTF-16 units, in which an emoji is two.")
    if count >= LEAST_TO_JUDGE and len(cutting) > count / 2:
        _refuse(*cutting[0], f"{len(cutting):,} of the {count:,} spans do, so the offsets seem to be shifted.")


def _refuse(record: Record, span: _GivenSpan, cause: str) -> None:
    found = record.text(TEXT)[span.start : span.end]
    cure = "Count characters from 0, with the end just past the span; or give each span its `text`."
    raise record.fault(f"the span {brief(found)} at {span.start} cuts a word. {cause} {cure}")


def _cuts_word(text: str, start: int, end: int) -> bool:
    return any(place > 0 and _WITHIN_WORD.match(text, place - 1) for place in (start, end))


def _is_whole(text: str, start: int, end: int) -> bool:
    found = text[start:end]
    return end <= len(text) and found == found.strip() and not _cuts_word(text, start, end)


def _given_spans(record: Record) -> list[_GivenSpan]:
    given = record.structure(LABEL) or []
    if isinstance(given, dict):
        given = clue.spans(record, given) if clue.are_spans(given) else given.get("entities", [given])
    return [_one_span(record, span) for span in as_list(given)]


def _one_span(record: Record, span: Any) -> _GivenSpan:
    parts = []
    own_text = None
    if isinstance(span, dict):
        parts = [_first_value(span, keys) for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS)]
        own_text = span.get("text")
    elif is_list(span):
        parts = list(span)
    match [_plain(part) for part in parts]:
        case [int(start), int(end), [label] | label] if 0 <= start < end:
            return _GivenSpan(start, end, record.checked_label(label), own_text if isinstance(own_text, str) else "")
    raise record.fault(f"a span is [start, end, label], with one label, not {brief(span)}.")


def _plain(part: Any) -> Any:
    """A frame holds NumPy's numbers and arrays."""
    return part.tolist() if hasattr(part, "tolist") else part


def _first_value(mapping: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((mapping[key] for key in keys if key in mapping), None)


def _placed(record: Record, text: str, span: _GivenSpan) -> LabelledSpan:
    if not span.text:
        if span.end > len(text):
            form = f"a span is [start, end, label] within the text's {len(text):,} characters"
            raise record.fault(f"{form}, not {brief([span.start, span.end, span.label])}.")
        return LabelledSpan(span.start, span.end, span.label)

    wanted = _without_spaces(span.text)
    for start, end in _readings(text, span):
        if end <= len(text) and _without_spaces(text[start:end]) == wanted:
            return LabelledSpan(start, end, span.label)
    found = brief(text[span.start : span.end])
    cure = "Mend its offsets, or export the text as it was labelled."
    raise record.fault(f"the span {brief(span.text)} is not at {span.start}, where the text has {found}. {cure}")


def _readings(text: str, span: _GivenSpan) -> Iterator[tuple[int, int]]:
    """Where the span may be meant to stand, the likeliest first."""
    yield span.start, span.end
    countings: list[Callable[[str, int], int]] = [_from_utf16, _from_short_line_ends, _from_long_line_ends, _from_utf8]
    for counting in countings:
        yield counting(text, span.start), counting(text, span.end)
    yield span.start, span.end + 1
    if text.count(span.text) == 1:
        start = text.index(span.text)
        yield start, start + len(span.text)


def _without_spaces(text: str) -> str:
    return _SPACE.sub("", text).casefold()


def _from_utf16(text: str, offset: int) -> int:
    """As JavaScript counts."""
    return _without_doubles(_TWO_UNITS, text, offset)


def _from_long_line_ends(text: str, offset: int) -> int:
    """The text was labelled with CRLF, and has LF now."""
    return _without_doubles(re.compile("\n"), text, offset)


def _without_doubles(counted_twice: re.Pattern[str], text: str, offset: int) -> int:
    for match in counted_twice.finditer(text, 0, offset):
        if match.start() < offset:
            offset -= 1
    return offset


def _from_short_line_ends(text: str, offset: int) -> int:
    """As a browser counts, for which CRLF is one character."""
    for match in _LINE_END.finditer(text):
        if match.start() >= offset:
            break
        offset += 1
    return offset


def _from_utf8(text: str, offset: int) -> int:
    return len(text.encode(errors="replace")[:offset].decode(errors="ignore"))
