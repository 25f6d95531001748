"""SQuAD's articles, each with paragraphs and their questions."""

from collections.abc import Mapping
from typing import Any

from firth.base.errors import InvalidValueError, brief
from firth.data.labelled.columns import Columns
from firth.data.labelled.records import PlacedItems, is_list


def recognizes(item: Mapping[str, Any]) -> bool:
    paragraphs = item.get("paragraphs")
    return is_list(paragraphs) and all(isinstance(paragraph, Mapping) for paragraph in paragraphs)


def items(placed: PlacedItems, columns: Columns) -> PlacedItems:
    for place, article in placed:
        try:
            for paragraph in article["paragraphs"]:
                for question in paragraph["qas"]:
                    item = {
                        "id": question.get("id"),
                        "question": question["question"],
                        "context": paragraph["context"],
                        "answers": [] if question.get("is_impossible") is True else question.get("answers"),
                    }
                    yield f"{place}, question {brief(item['id'] or item['question'])}", item
        except (KeyError, TypeError, AttributeError) as error:
            raise InvalidValueError(f"{place}: this is not whole SQuAD data: {error} is missing or wrong.") from None
