"""CLUE's JSON: the passages of CMRC, and the spans of CLUENER. Its other tasks have the usual keys."""

from collections.abc import Mapping
from typing import Any

from firth.base.errors import InvalidValueError, brief
from firth.data.labelled.columns import Columns
from firth.data.labelled.records import PlacedItems, Record


def recognizes(item: Mapping[str, Any]) -> bool:
    return "context_text" in item and "qas" in item


def items(placed: PlacedItems, columns: Columns) -> PlacedItems:
    for place, passage in placed:
        try:
            for question in passage["qas"]:
                item = {
                    "id": question.get("query_id"),
                    "query_id": question.get("query_id"),
                    "question": question["query_text"],
                    "context": passage["context_text"],
                    "answers": list(map(_as_written, question.get("answers") or [])),
                }
                yield f"{place}, question {brief(item['id'] or item['question'])}", item
        except (KeyError, TypeError, AttributeError) as error:
            raise InvalidValueError(f"{place}: this is not whole CMRC data: {error} is missing or wrong.") from None


def _as_written(answer: Any) -> Any:
    """An answer of digits may have been saved as a number, such as 147.0."""
    return int(answer) if isinstance(answer, float) and answer.is_integer() else answer


def are_spans(given: Mapping[str, Any]) -> bool:
    return all(isinstance(mentions, Mapping) for mentions in given.values())


def spans(record: Record, given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """From `{label: {text: [[first, last]]}}`, where `last` belongs to the span."""
    try:
        return [
            {"start": first, "end": last + 1, "label": label, "text": text}
            for label, mentions in given.items()
            for text, places in mentions.items()
            for first, last in places
        ]
    except (TypeError, ValueError):
        raise record.fault(f"CLUENER's spans are {{label: {{text: [[first, last]]}}}}, not {brief(given)}.") from None
