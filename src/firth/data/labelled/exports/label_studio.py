"""Label Studio's exports. Its JSON has a task with all its annotations; JSON-MIN and CSV have a row for each one."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from firth.base.errors import InvalidValueError, brief, option
from firth.data.labelled.columns import Columns, name_key
from firth.data.labelled.records import LABEL, PlacedItems, Record, as_list, is_list, is_missing, warn_of_left_out

_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "was_cancelled", "agreement")
_SPAN_TYPES = ("labels",)
_WHOLE_TEXT_TYPES = ("choices", "rating", "number")


@dataclass
class _AnnotatedTask:
    place: str
    fields: dict[str, Any]
    votes: list[Any] = field(default_factory=list)  # each annotation's label, or its spans


def recognizes(item: Mapping[str, Any]) -> bool:
    return _is_task(item) or has_own_columns(item)


def has_own_columns(names: Iterable[str]) -> bool:
    return {"annotationid", "annotator"} <= set(map(name_key, names))


def items(placed: PlacedItems, columns: Columns) -> PlacedItems:
    """Without labels, each task or row is an item. With them, each task whose annotations have a majority."""
    checked = (_checked(place, item) for place, item in placed)
    if not columns.labelled:
        return ((place, _fields(item)) for place, item in checked)
    rows = list(checked)
    read = _from_tasks if _is_task(rows[0][1]) else _from_rows
    label_name, tasks = read(rows, columns)
    return _settled(tasks, label_name)


def _is_task(item: Mapping[str, Any]) -> bool:
    """A task that is yet to be imported has only its data."""
    has_annotations = is_list(item.get("annotations", item.get("completions")))
    return isinstance(item.get("data"), Mapping) and (has_annotations or set(item) <= {"id", "data", "predictions"})


def _checked(place: str, item: Any) -> tuple[str, Mapping[str, Any]]:
    if not isinstance(item, Mapping):
        raise InvalidValueError(f"{place}: expected a task of Label Studio like those before it, not {brief(item)}.")
    return place, item


def _fields(item: Mapping[str, Any]) -> dict[str, Any]:
    if _is_task(item):
        return {"id": item.get("id"), **item["data"]}
    return {name: value for name, value in item.items() if str(name).lower() not in _BOOKKEEPING}


def _from_tasks(rows: list[tuple[str, Mapping[str, Any]]], columns: Columns) -> tuple[str, list[_AnnotatedTask]]:
    annotations = [_annotations(place, item) for place, item in rows]
    types = _SPAN_TYPES if columns.layout.has_spans else _WHOLE_TEXT_TYPES
    results = [result for of_task in annotations for annotation in of_task for result in annotation]
    controls = sorted({result["from_name"] for result in results if result["type"] in types})
    control = _chosen_control(rows[0][0], controls, columns)

    tasks = []
    for (place, item), of_task in zip(rows, annotations, strict=True):
        votes = [_vote(annotation, control, columns) for annotation in of_task]
        tasks.append(_AnnotatedTask(place, _fields(item), [vote for vote in votes if vote is not None]))
    label_name, *_ = columns.asked.get(LABEL) or columns.remembered.get(LABEL) or columns.layout.usual_names[LABEL]
    return label_name, tasks


def _annotations(place: str, task: Mapping[str, Any]) -> list[list[dict[str, Any]]]:
    """The results of each annotation that counts. One that is marked as the ground truth overrules the others."""
    try:
        given = task.get("annotations", task.get("completions", []))
        done = [one for one in given if not one.get("was_cancelled") and not one.get("skipped")]
        counted = [one for one in done if one.get("ground_truth")] or done
        return [[_result(result) for result in one["result"] if "value" in result] for one in counted]
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"this is no whole task of Label Studio: {error} is missing or wrong"
        raise InvalidValueError(f"{place}: {cause}. Export it again as JSON.") from None


def _result(result: Mapping[str, Any]) -> dict[str, Any]:
    """A choice that belongs to one span is no label of the text."""
    value = {**result["value"]}
    is_of_span = "start" in value and result["type"] not in _SPAN_TYPES
    return {"from_name": str(result.get("from_name")), "type": None if is_of_span else result["type"], "value": value}


def _chosen_control(place: str, controls: list[str], columns: Columns) -> str:
    """A project may ask several things about a text. Each has a control, with a name."""
    named = columns.asked.get(LABEL) or columns.remembered.get(LABEL) or []
    matching = [control for control in controls if name_key(control) in map(name_key, named)]
    if matching:
        return matching[0]
    if len(controls) == 1 and LABEL not in columns.asked:
        return controls[0]
    if not controls:
        wanted = "spans" if columns.layout.has_spans else "a choice or a rating"
        cure = "Annotate some tasks, or check that the project is one of this task."
        raise InvalidValueError(f"{place}: no annotation of this export has {wanted}. {cure}")
    cure = f"Set {option('label_column')} to one of: {', '.join(map(brief, controls))}."
    raise InvalidValueError(f"{place}: it is not clear which annotations are the labels. {cure}")


def _vote(results: list[dict[str, Any]], control: str, columns: Columns) -> Any:
    """An annotation without spans says that there are none. One without a choice says nothing, if one is due."""
    own = [result for result in results if result["from_name"] == control and result["type"]]
    if columns.layout.has_spans:
        return [result["value"] for result in own]
    if columns.layout.has_label_sets:
        return [label for result in own for label in as_list(result["value"].get(result["type"]))]
    if not own:
        return None
    label = own[0]["value"].get(own[0]["type"])
    return label[0] if is_list(label) and len(label) == 1 else label


def _from_rows(rows: list[tuple[str, Mapping[str, Any]]], columns: Columns) -> tuple[str, list[_AnnotatedTask]]:
    names = list(dict.fromkeys(name for _, item in rows for name in _fields(item)))
    places = columns.by_name(rows[0][0], list(map(str, names)))
    label_name = names[places[LABEL][0]]

    tasks: dict[str, _AnnotatedTask] = {}
    for place, item in rows:
        fields = _fields(item)
        vote = _row_vote(place, fields.pop(label_name, None), columns)
        texts = [fields.get(names[column]) for role in columns.layout.roles(labelled=False) for column in places[role]]
        task_id = next((value for name, value in fields.items() if name_key(name) == "id"), place)
        task = tasks.setdefault(repr([task_id, texts]), _AnnotatedTask(place, fields))  # joined exports repeat ids
        if vote is not None and _is_done(item):
            task.votes.append(vote)
    return label_name, list(tasks.values())


def _row_vote(place: str, cell: Any, columns: Columns) -> Any:
    if _is_blank(cell):
        return [] if columns.layout.has_spans or columns.layout.has_label_sets else None
    vote = Record(place, {LABEL: cell}).structure(LABEL)
    match vote:
        case {"choices": labels} | [{"rating": labels}] | [{"number": labels}]:
            return labels
        case str() if columns.layout.has_label_sets:
            return [vote]
    return vote


def _is_done(row: Mapping[str, Any]) -> bool:
    """A task that nobody has annotated has a row too."""
    cells = {name_key(name): value for name, value in row.items()}
    is_cancelled = str(cells.get("wascancelled")).strip().lower() in ("true", "1")
    return not is_cancelled and not _is_blank(cells.get("annotationid"))


def _is_blank(cell: Any) -> bool:
    return is_missing(cell) or (isinstance(cell, str) and not cell.strip())


def _settled(tasks: list[_AnnotatedTask], label_name: str) -> PlacedItems:
    unannotated = []
    disputed = []
    for task in tasks:
        keys = list(map(_vote_key, task.votes))
        leaders = Counter(keys).most_common(2)
        if not leaders:
            unannotated.append(task.place)
        elif len(leaders) == 2 and leaders[0][1] == leaders[1][1]:
            disputed.append(task.place)
        else:
            others = {name: value for name, value in task.fields.items() if name_key(name) != name_key(label_name)}
            yield task.place, others | {label_name: task.votes[keys.index(leaders[0][0])]}
    warn_of_left_out(unannotated, "task(s) were cancelled or have no annotation")
    warn_of_left_out(disputed, "task(s) have annotations that differ, with no majority")


def _vote_key(vote: Any) -> str:
    """The same spans may have been marked in another order."""
    parts = vote if is_list(vote) else [vote]
    return str(sorted(json.dumps(part, sort_keys=True, default=str) for part in parts))
