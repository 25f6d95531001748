"""A record's answers, and where they stand in its passage."""

import re
from typing import Any, NamedTuple

from firth.base.errors import brief
from firth.data.labelled.records import LABEL, Record, as_list, as_number, is_list

START = "start"  # the role of a column of offsets


class GivenAnswer(NamedTuple):
    text: str
    start: float  # where it is said to start, or 0


def answers_of(record: Record) -> list[GivenAnswer]:
    """Empty answers are left out."""
    given = record.structure(LABEL)
    if isinstance(given, dict) and is_list(given.get("text")):
        given = _from_parallel_lists(given)
    answers = [_one_answer(record, answer) for answer in as_list(given)]
    return [answer for answer in answers if answer.text]


def is_unanswerable(record: Record) -> bool:
    """An empty list says so, as in SQuAD 2.0. A blank cell may only be waiting for its answer."""
    given = record.structure(LABEL)
    answers = given.get("text") if isinstance(given, dict) else given
    return is_list(answers) and len(answers) == 0


def locate_first(passage: str, answers: list[GivenAnswer]) -> tuple[int, int] | None:
    """The start and the end of the first answer that the passage has."""
    for answer in answers:
        span = _locate(passage, answer)
        if span:
            return span
    return None


def _from_parallel_lists(given: dict[str, Any]) -> list[dict[str, Any]]:
    """Hugging Face's data sets have a list of texts and a list of starts, which may be the shorter one."""
    texts = given["text"]
    starts = list(given.get("answer_start", ())) + [0] * len(texts)
    return [{"text": text, "answer_start": start} for text, start in zip(texts, starts, strict=False)]


def _one_answer(record: Record, answer: Any) -> GivenAnswer:
    if isinstance(answer, dict):
        if "text" not in answer:
            raise record.fault(f"an answer has a text and an answer_start, and this is {brief(answer)}.")
        text = answer["text"]
        start = answer.get("answer_start", answer.get("start"))
    else:
        text = answer
        start = record.values.get(START)
    return GivenAnswer("" if text is None else str(text).strip(), as_number(str(start)) or 0)


def _locate(passage: str, answer: GivenAnswer) -> tuple[int, int] | None:
    """The nearest place with the answer's text: if possible as it is written, and not inside a word."""
    start = int(answer.start)
    if answer.start > 0 and passage.startswith(answer.text, start):
        return start, start + len(answer.text)
    as_written = r"\s+".join(map(re.escape, answer.text.split()))
    as_whole_words = rf"(?<![A-Za-z0-9]){as_written}(?![A-Za-z0-9])"
    in_any_case = f"(?i){as_written}"
    for pattern in (as_whole_words, as_written, in_any_case):
        spans = [match.span() for match in re.finditer(pattern, passage)]
        if spans:
            return min(spans, key=lambda span: abs(span[0] - answer.start))
    return None
