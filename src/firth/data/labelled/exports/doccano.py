"""doccano's JSON. Its versions differ in the keys of the text and the labels."""

from collections.abc import Mapping
from typing import Any

from firth.data.labelled.columns import Columns
from firth.data.labelled.records import PlacedItems, is_list

_LIST_KEYS = ("label", "labels", "annotations", "entities", "cats")


def recognizes(item: Mapping[str, Any]) -> bool:
    has_text = isinstance(item.get("text", item.get("data")), str)
    return has_text and any(is_list(item.get(key)) for key in _LIST_KEYS)


def items(placed: PlacedItems, columns: Columns) -> PlacedItems:
    for place, item in placed:
        yield place, _with_usual_keys(item, columns) if isinstance(item, Mapping) else item


def _with_usual_keys(item: Mapping[str, Any], columns: Columns) -> dict[str, Any]:
    usual = dict(item)
    if "text" not in item and "data" in item:
        usual["text"] = item["data"]
    if not any(map(columns.is_label_name, item)):
        key = "annotations" if "annotations" in item or columns.layout.has_tags else "cats"
        if is_list(item.get(key)):
            usual["label"] = list(map(_label_or_span, item[key]))
    return usual


def _label_or_span(annotation: Any) -> Any:
    """The first versions write a text's class as an object, with its user."""
    if not isinstance(annotation, Mapping) or "start_offset" in annotation or "start" in annotation:
        return annotation
    return annotation.get("label", annotation)
