"""The labels of texts that may have several: a list, a cell with separators, or a column of 0 and 1 for each."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from firth.base.errors import brief, option, warn
from firth.data.labelled import label_names
from firth.data.labelled.columns import LABEL_SEPARATOR, MOST_LISTED_NAMES, Columns
from firth.data.labelled.records import LABEL, Record, as_label, as_list, as_number, is_list, is_missing
from firth.data.labelled.several_labels import split_cells

_FLAGS = {"true": True, "yes": True, "y": True, "x": True, "是": True}
_FLAGS |= {"false": False, "no": False, "n": False, "": False, "否": False}

LabelRows = list[list[str]]


def with_label_sets(records: list[Record], columns: Columns) -> list[Record]:
    """Each record's label becomes a sorted tuple."""
    rows = _from_columns(records, columns) if records[0].label_columns else _from_cells(records, columns)
    names = label_names.names_for(set(chain.from_iterable(rows)), records[0], columns)
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # a million records have few different sets
    relabelled = []
    for record, labels in zip(records, rows, strict=True):
        named = {label_names.named(record, label, names) for label in labels} if names else set(labels)
        in_order = tuple(sorted(named))
        relabelled.append(record.relabelled(shared.setdefault(in_order, in_order), names))
    return relabelled


def _from_cells(records: list[Record], columns: Columns) -> LabelRows:
    known = set(columns.known_labels)
    cells = [_cell(record, known) for record in records]
    if _are_flag_lists(cells):
        return [[str(number) for number, value in enumerate(cell) if _flag(value)] for cell in cells]

    (separator,) = columns.asked.get(LABEL_SEPARATOR) or columns.remembered.get(LABEL_SEPARATOR) or [""]
    texts = {cell for cell in cells if isinstance(cell, str)}
    has_lists = any(is_list(cell) and len(cell) > 0 for cell in cells)  # then a text is a list of one
    parts = {text: [text] for text in texts} if has_lists and not separator else split_cells(texts, known, separator)

    rows = []
    blank = []
    for record, cell in zip(records, cells, strict=True):
        if isinstance(cell, Mapping):
            rows.append(_flagged(record, cell))
            continue
        rows.append(parts[cell] if isinstance(cell, str) else list(map(record.checked_label, cell)))
        if not rows[-1]:
            blank.append(record)
    _warn_of_blank(blank, records, columns)
    return rows


def _warn_of_blank(blank: list[Record], records: list[Record], columns: Columns) -> None:
    """Only in training, where the labels are not known yet."""
    if blank and len(blank) < len(records) and not columns.known_labels:
        warn(
            f"{len(blank):,} example(s) have no label, and are learnt as texts to which none applies. If they are yet "
            f"to be labelled, remove them. First: {blank[0].place}."
        )


def _cell(record: Record, known: set[str]) -> str | Sequence[Any] | Mapping[Any, Any]:
    """A text is never empty."""
    value = record.values.get(LABEL)
    given = value if isinstance(value, str) and value in known else record.structure(LABEL)
    if is_list(given) or isinstance(given, Mapping):
        return given
    is_blank = given is None or not str(given).strip()
    return [] if is_blank else record.label()


def _are_flag_lists(cells: list[Any]) -> bool:
    """Such as `[0, 1, 0]`. As the numbers of labels, these would repeat, or be the same for every text."""
    if not all(map(is_list, cells)) or len(set(map(len, cells))) > 1 or len(cells[0]) < 2:
        return False
    return all(not isinstance(value, str) and value in (0, 1) for value in chain.from_iterable(cells))


def _from_columns(records: list[Record], columns: Columns) -> LabelRows:
    """Columns that the user did not name count only if they hold flags. Named ones may hold a label each."""
    cells = [dict(zip(record.label_columns, as_list(record.values[LABEL]), strict=False)) for record in records]
    names = list(dict.fromkeys(chain.from_iterable(cells)))
    of_flags = [name for name in names if _holds_flags([row.get(name) for row in cells], name in columns.known_labels)]
    are_named = LABEL in columns.asked or LABEL in columns.remembered
    rows = list(zip(records, cells, strict=True))
    if are_named and not of_flags:
        _warn_of_blank([record for record, row in rows if _are_blank(row.values())], records, columns)
        return [[record.checked_label(cell) for cell in row.values() if _text(cell)] for record, row in rows]
    if are_named:
        of_flags = names
    elif len(of_flags) < 2:
        listed = ", ".join(brief(name, 30) for name in names[:MOST_LISTED_NAMES])
        cure = f"Set {option('label_column')} to its name, or to several with commas between them: {listed}."
        raise records[0].fault(f"it is not clear which column holds the labels. {cure}")

    blank = [record for record, row in rows if _are_blank(map(row.get, of_flags))]
    if blank and any(_is_written_no(row.get(name)) for row in cells for name in of_flags):
        raise blank[0].fault("its labels are all blank, where other rows say no, as with 0. Mark or remove the row.")
    _warn_of_blank(blank, records, columns)
    return [_flagged(record, {name: row.get(name) for name in of_flags}) for record, row in rows]


def _are_blank(cells: Iterable[Any]) -> bool:
    return not any(map(_text, cells))


def _is_written_no(cell: Any) -> bool:
    return bool(_text(cell)) and _flag(cell) is False


def _holds_flags(cells: list[Any], is_known: bool) -> bool:
    """Most of its filled cells are flags, so that a slip among them is refused and does not hide the column."""
    filled = [cell for cell in cells if _text(cell)]
    flags = [cell for cell in filled if _flag(cell) is not None]
    return is_known or len(flags) > len(filled) / 2


def _flagged(record: Record, flags: Mapping[Any, Any]) -> list[str]:
    for name, value in flags.items():
        if _flag(value) is None:
            raise record.fault(f"the label {brief(name)} is marked by 1 or 0, not by {brief(value)}. Correct it.")
    return [record.checked_label(name) for name, value in flags.items() if _flag(value)]


def _flag(value: Any) -> bool | None:
    return _flag_in(_text(value))


@lru_cache(maxsize=64)
def _flag_in(text: str) -> bool | None:
    number = as_number(text)
    return number == 1 if number in (0, 1) else _FLAGS.get(text.lower())


def _text(value: Any) -> str:
    return "" if is_missing(value) else as_label(str(value))
