"""Brings the labels of a whole file to one form. Some things show only in all of them together."""

from collections import Counter
from itertools import chain

from firth.base.errors import InvalidValueError, brief, option
from firth.data.labelled import label_names, spans
from firth.data.labelled.columns import Columns
from firth.data.labelled.label_sets import with_label_sets
from firth.data.labelled.records import LABEL, SECOND, Record, is_list, warn_of_left_out
from firth.data.labelled.several_labels import find_joined
from firth.data.labelled.tag_notations import usual_spellings
from firth.data.labelled.tagged import given_tags

NO_CONSENSUS = "-"
INFERENCES = {"entailment", "neutral", "contradiction"}
RARE_SHARE = 0.1


def with_plain_labels(records: list[Record], columns: Columns) -> list[Record]:
    if records and columns.layout.has_tags:
        return _with_usual_tags(records, columns)
    if records and columns.layout.has_label_sets:
        return with_label_sets(records, columns)
    if records and columns.layout.has_classes:
        return _with_one_class(records, columns)
    return records


def _with_usual_tags(records: list[Record], columns: Columns) -> list[Record]:
    rows = list(map(given_tags, records))
    spans.refuse_shifted([record for record, tags in zip(records, rows, strict=True) if tags is None])
    counts = Counter(chain.from_iterable(tags for tags in rows if tags))
    names = label_names.names_for(counts, records[0], columns)
    if names:
        rows = [
            tags and [label_names.named(record, tag, names) for tag in tags]
            for record, tags in zip(records, rows, strict=True)
        ]
        counts = Counter(chain.from_iterable(tags for tags in rows if tags))
    elif not columns.known_labels:
        label_names.refuse_nameless_tags(counts, records[0])
    spellings = usual_spellings(counts, columns.known_labels)
    if not names and not spellings:
        return records
    return [
        record.relabelled([spellings.get(tag, tag) for tag in tags], names) if tags else record
        for record, tags in zip(records, rows, strict=True)
    ]


def _with_one_class(records: list[Record], columns: Columns) -> list[Record]:
    labels = _one_class_each(records, columns)
    counts = Counter(label for label in labels if label is not None)
    names = label_names.names_for(counts, records[0], columns)
    no_label = label_names.NO_LABEL if names else _sign_of_no_label(counts, is_pair=SECOND in records[0].values)
    if no_label in columns.known_labels:
        no_label = None
    joined = find_joined({*counts, *columns.known_labels})

    kept = []
    left_out = []
    for record, label in zip(records, labels, strict=True):
        if label is None or label == no_label:
            left_out.append(record.place)
        elif label in joined and label not in columns.known_labels:
            raise _several(record, joined[label], f" If {brief(label)} is one label, rename it.")
        else:
            kept.append(record.relabelled(label_names.named(record, label, names) if names else label, names))
    sign = f", or {brief(no_label)} for none that was agreed on" if no_label in counts else ""
    warn_of_left_out(left_out, f"example(s) have no label{sign}")
    return kept


def _one_class_each(records: list[Record], columns: Columns) -> list[str | None]:
    """A cell that recurs is read once."""
    of_cell: dict[str, str | None] = {}
    labels = []
    for record in records:
        cell = record.values.get(LABEL)
        if not isinstance(cell, str):
            labels.append(_one_class(record, columns))
            continue
        if cell not in of_cell:
            of_cell[cell] = _one_class(record, columns)
        labels.append(of_cell[cell])
    return labels


def _one_class(record: Record, columns: Columns) -> str | None:
    """A tool that allows several labels writes a list, which is empty until somebody has labelled the text."""
    cell = record.values.get(LABEL)
    given = cell if isinstance(cell, str) and cell in columns.known_labels else record.structure(LABEL)
    if not is_list(given):
        return record.label()
    labels = list(dict.fromkeys(map(record.checked_label, given)))
    if len(labels) > 1:
        raise _several(record, labels)
    return labels[0] if labels else None


def _sign_of_no_label(counts: Counter[str], is_pair: bool) -> str | None:
    """SNLI and its like write `-` where people disagreed, and Hugging Face -1. Elsewhere both may be classes."""
    others = {label.lower() for label in counts} - {NO_CONSENSUS}
    may_lack_consensus = others <= INFERENCES or (is_pair and len(others) > 1 and "+" not in others)
    if may_lack_consensus and NO_CONSENSUS in counts:
        return NO_CONSENSUS
    is_rare = counts[label_names.NO_LABEL] < RARE_SHARE * counts.total()
    if is_pair and is_rare and others == {label_names.NO_LABEL, "0", "1", "2"}:
        return label_names.NO_LABEL
    return None


def _several(record: Record, labels: list[str], more: str = "") -> InvalidValueError:
    cause = f"this text has several labels, {brief(labels)}, and this model learns one for each text"
    cure = (
        "train a model for each label" if SECOND in record.values else f"train or compare with {option('multi_label')}"
    )
    return record.fault(f"{cause}. Keep one, or {cure}.{more}")
