"""Finds the column of each role: by the user's word, by a usual name, or by content in a table without names."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import mean
from typing import Any

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import as_path, read_lines
from firth.data.labelled.records import (
    ID,
    LABEL,
    OPTIONS,
    SECOND,
    TEXT,
    ColumnLayout,
    Record,
    as_label,
    as_list,
    as_number,
)
from firth.data.labelled.several_labels import ANY_JOINER
from firth.data.labelled.unknown_headers import begins_with_name, may_be_header
from firth.data.records.marked_lines import LABEL_PREFIX

KEYWORDS = {TEXT: "column", SECOND: "second_column", OPTIONS: "option_columns", LABEL: "label_column", ID: "id_column"}
LABEL_NAMES = "label_names"  # its keyword, and its key beside the roles
LABEL_SEPARATOR = "label_separator"  # the same
ID_NAMES = ("id", "idx", "index")
SAMPLE = 1000  # rows
NUMBER_SAMPLE = 20  # cells that must all be numbers in a column of scores
MOST_LISTED_NAMES = 40  # in a message

_OPTION_NAME = re.compile(r"(choice|option|ending|alternative|answer|sol|a)?(\d|[a-h])")

Places = dict[str, list[int]]
"""The columns of each role, counted from 0. Only the options, and several labels, have more than one."""

NamedColumns = dict[str, list[str]]
"""The names, or the numbers from 1, that the user gave for some roles; and the labels' names and separator."""


def name_key(name: object) -> str:
    """Names match in any letter case, and without their spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


@dataclass(frozen=True)
class Columns:
    """What a reader looks for in task data."""

    layout: ColumnLayout
    labelled: bool
    asked: NamedColumns
    remembered: NamedColumns = field(default_factory=dict)  # as they were asked for in training
    known_labels: Sequence[str] = ()  # those of the model, once there is one

    @staticmethod
    def asked_for(**keywords: Any) -> NamedColumns:
        asked = {}
        for role, keyword in KEYWORDS.items():
            given = keywords.get(keyword)
            if given is not None:
                asked[role] = [str(name) for name in as_list(given)]
        if keywords.get(LABEL_NAMES) is not None:
            asked[LABEL_NAMES] = _checked_label_names(keywords[LABEL_NAMES])
        if keywords.get(LABEL_SEPARATOR) is not None:
            asked[LABEL_SEPARATOR] = [_checked_separator(keywords[LABEL_SEPARATOR])]
        return asked

    def __post_init__(self) -> None:
        taken = [*self.layout.needed, ID]
        if self.layout.has_classes or self.layout.has_tags:
            taken.append(LABEL_NAMES)
        if self.layout.has_label_sets:
            taken.append(LABEL_SEPARATOR)
        elif LABEL_SEPARATOR in self.asked:
            raise InvalidValueError(f"{option(LABEL_SEPARATOR)} is for {option('multi_label')}. Leave it out.")
        unused = [KEYWORDS.get(key, key) for key in self.asked if key not in taken]
        if unused:
            raise InvalidValueError(f"This task has no use for {option(unused[0])}. Leave it out.")

    @property
    def asked_columns(self) -> NamedColumns:
        return {role: names for role, names in self.asked.items() if role in KEYWORDS}

    @property
    def roles(self) -> list[str]:
        return self.layout.roles(self.labelled)

    @property
    def known_names(self) -> set[str]:
        """The keys of all names by which a header can be told from a row."""
        given = [names for named in (self.asked, self.remembered) for role, names in named.items() if role in KEYWORDS]
        names = chain(*self.layout.usual_names.values(), *given)
        return {name_key(name) for name in names if not name.isdigit()}

    def is_label_name(self, name: object) -> bool:
        names = [*self.asked.get(LABEL, []), *self.remembered.get(LABEL, []), *self.layout.usual_names[LABEL]]
        return name_key(name) in map(name_key, names)

    def to_remember(self, first: Record) -> NamedColumns:
        """What a model keeps, from the first record of its training data."""
        return self.asked | ({LABEL_NAMES: list(first.label_names)} if first.label_names else {})

    def roles_of(self, item: Any) -> list[str]:
        """The roles of the values in an item that is not a mapping."""
        return self.roles

    def takes_lines(self, head: list[str]) -> bool:
        """Whether a file that begins so, and is not named as a table, has a text to a line."""
        return self.roles == [TEXT] and not self.asked

    def by_name(self, source: str, names: list[str]) -> Places:
        keys = [name_key(name) for name in names]
        places = self._asked_places(source, names, width=len(names))
        for role, usual_names in self.layout.usual_names.items():
            if role not in places:
                candidates = [
                    self._listed(role, self.remembered.get(role, []), names),
                    *([name] for name in usual_names),
                ]
                found = _first_present(source, candidates, _free_keys(keys, places))
                if found:
                    places[role] = found
        if OPTIONS in self.roles and OPTIONS not in places:
            options = _option_columns(_free_keys(keys, places))
            if len(options) > 1:
                places[OPTIONS] = options

        places |= self._id_place(source, names, width=len(names))  # last, since the text may serve as its own id
        missing = self._missing_roles(places)
        left_over = [column for column, key in _free_keys(keys, places).items() if key not in ID_NAMES]
        may_be_flags = missing == [LABEL] and self.layout.has_label_sets and len(left_over) > 1
        if may_be_flags or (len(missing) == 1 and len(left_over) == 1):
            return places | {missing[0]: left_over}
        if missing:
            raise _not_found(source, missing[0], names)
        return places

    def by_content(self, source: str, rows: list[list[str]]) -> Places:
        """The texts are the longest columns, and the label is the only one that looks like labels."""
        sample = rows[:SAMPLE]
        width = min(map(len, sample))
        cells = [[row[column].strip() for row in sample] for column in range(width)]
        places = self._asked_places(source, [], width=width) | self._id_place(source, [], width)

        text_roles = [role for role in self._missing_roles(places) if role in (TEXT, SECOND)]
        by_length = sorted(_free(range(width), places), key=lambda column: -_mean_text_length(cells[column]))
        longest = by_length[: len(text_roles)]
        others = by_length[len(text_roles) :]
        has_name_above = any(begins_with_name(cells[column]) for column in longest)
        if longest and (has_name_above or may_be_header(sample)):
            raise _not_found(source, text_roles[0], rows[0])
        for role, column in zip(text_roles, sorted(longest), strict=False):
            places[role] = [column]
        if self.labelled and LABEL not in places:
            candidates = self._label_candidates(others, cells)
            if len(candidates) == 1:
                places[LABEL] = candidates

        missing = self._missing_roles(places)
        if missing:
            raise _not_found(source, missing[0], rows[0])
        return places

    def _missing_roles(self, places: Places) -> list[str]:
        return [role for role in self.roles if role not in places]

    def _label_candidates(self, columns: list[int], cells: list[list[str]]) -> list[int]:
        if self.layout.has_numbers:
            numeric = [column for column in columns if None not in map(as_number, cells[column][:NUMBER_SAMPLE])]
            fractional = [column for column in numeric if not all(map(str.isdigit, cells[column]))]
            return fractional or numeric  # beside fractions, whole numbers are ids
        if len(columns) == 1:
            return columns
        if self.layout.has_label_sets:
            return [column for column in columns if _has_few_values(ANY_JOINER.split(" ".join(cells[column])))]
        return [column for column in columns if _has_few_values(cells[column])]

    def _id_place(self, source: str, names: list[str], width: int) -> Places:
        if ID not in self.asked:
            return {}
        return {ID: [_asked_column(source, ID, self.asked[ID][0], names, width)]}

    def _asked_places(self, source: str, names: list[str], width: int) -> Places:
        places = {}
        for role in self.roles:
            if role in self.asked:
                asked = self._listed(role, self.asked[role], names)
                places[role] = [_asked_column(source, role, name, names, width) for name in asked]
        return places

    def _listed(self, role: str, given: list[str], names: list[str]) -> list[str]:
        """The columns of several labels may be named in one text, with commas."""
        if role == LABEL and self.layout.has_label_sets and len(given) == 1 and given[0] not in names:
            return [name.strip() for name in given[0].split(",")]
        return given


def _checked_separator(given: object) -> str:
    if not isinstance(given, str) or not given:
        raise InvalidValueError(f"{option(LABEL_SEPARATOR)} must be a text such as '|', not {brief(given)}.")
    return given


def _checked_label_names(given: Any) -> list[str]:
    """A single name would be no use, so one item is a file with a name to a line, or names with commas."""
    names = list(as_list(given))
    if len(names) == 1 and isinstance(names[0], str | os.PathLike):
        is_list_of_names = "," in str(names[0]) and not os.path.exists(names[0])
        lines = str(names[0]).split(",") if is_list_of_names else read_lines(as_path(names[0]))
        names = [line for line in lines if line.strip()]
    labels = [as_label(str(name)) for name in names]
    if len(labels) < 2 or not all(labels):
        raise InvalidValueError(f"{option(LABEL_NAMES)} takes two names or more, or their file; not {brief(given)}.")
    return labels


def _asked_column(source: str, role: str, asked: str, names: list[str], width: int) -> int:
    """An exact name wins over one in another letter case, and that over a column's number."""
    exact = [column for column, name in enumerate(names) if name == asked]
    loose = [column for column, name in enumerate(names) if name_key(name) == name_key(asked)]
    numbered = [column for column in range(width) if str(column + 1) == asked]
    found = exact or loose or numbered
    if len(found) != 1:
        raise _not_found(source, role, names, f"{len(found) or 'no'} columns are called {brief(asked)}")
    return found[0]


def _free(columns: Iterable[int], places: Places) -> list[int]:
    """The columns that have no role yet."""
    taken = set(chain(*places.values()))
    return [column for column in columns if column not in taken]


def _free_keys(keys: list[str], places: Places) -> dict[int, str]:
    return {column: keys[column] for column in _free(range(len(keys)), places) if keys[column]}


def _first_present(source: str, candidates: list[list[str]], keys: dict[int, str]) -> list[int]:
    """The columns of the first candidate whose names are all there, or none."""
    for names in candidates:
        found = []
        for name in names:
            wanted = name_key(name)
            found += [column for column, key in keys.items() if key == wanted]
        if len(found) > len(names):
            raise InvalidValueError(f"{source}: two columns are called {brief(names[0])}. Rename one.")
        if found and len(found) == len(names):
            return found
    return []


def _option_columns(keys: dict[int, str]) -> list[int]:
    """Those with names such as `choice1` or `A`, in the order of their names."""
    options = [column for column, key in keys.items() if _OPTION_NAME.fullmatch(key)]
    return sorted(options, key=lambda column: keys[column])


def _may_be_text(cell: str) -> bool:
    return as_number(cell) is None and not cell.startswith(LABEL_PREFIX)


def _mean_text_length(cells: list[str]) -> float:
    return mean(len(cell) if _may_be_text(cell) else 0 for cell in cells)


def _has_few_values(cells: list[str]) -> bool:
    return 1 < len(set(cells)) <= len(cells) / 2


def _not_found(source: str, role: str, names: Sequence[str], cause: str | None = None) -> InvalidValueError:
    if cause is None:
        content = "second text" if role == SECOND else role
        cause = f"it is not clear which column holds the {content}"
    cure = f"Set {option(KEYWORDS[role])} to a column's number, counted from 1"
    listed = ", ".join(brief(name.strip(), 30) for name in names[:MOST_LISTED_NAMES] if name.strip())
    if listed:
        cure += f", or to its name: {listed}"
    return InvalidValueError(f"{source}: {cause}. {cure}.")
