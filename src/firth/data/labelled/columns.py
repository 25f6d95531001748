"""Which column has which role: by the user's word, by a usual name, or in a table without names by its content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import Any

from firth.base.errors import InvalidValueError, brief, option
from firth.data.labelled.records import LABEL, OPTIONS, SECOND, TEXT, Layout, as_number, is_list

KEYWORDS = {TEXT: "column", SECOND: "second_column", OPTIONS: "option_columns", LABEL: "label_column"}
_OPTION = re.compile(r"(choice|option|ending|alternative|answer|sol|a)?(\d|[a-h])")
_NAME = re.compile(r"[\w#.-]{1,30}")
SAMPLE = 1000  # rows

Places = dict[str, list[int]]
"""The columns of each role. Only the options have more than one."""


def key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


@dataclass(frozen=True)
class Columns:
    layout: Layout
    labelled: bool
    asked: dict[str, list[str]]
    remembered: dict[str, list[str]] = field(default_factory=dict)  # as they were asked for in training

    @staticmethod
    def asked_for(**keywords: Any) -> dict[str, list[str]]:
        given = {role: keywords.get(keyword) for role, keyword in KEYWORDS.items()}
        return {role: list(map(str, x if is_list(x) else [x])) for role, x in given.items() if x is not None}

    def __post_init__(self) -> None:
        for role in self.asked.keys() - self.layout.needed.keys():
            raise InvalidValueError(f"This task has no use for {option(KEYWORDS[role])}. Leave it out.")

    @property
    def roles(self) -> list[str]:
        return self.layout.roles(self.labelled)

    @property
    def known_names(self) -> set[str]:
        usual = " ".join([*self.layout.needed.values(), *self.layout.optional.values()]).split()
        own = [name for names in (*self.asked.values(), *self.remembered.values()) for name in names]
        return {key(name) for name in usual + own if not name.isdigit()}

    def roles_of(self, item: Any) -> list[str]:
        """Of the values in an item that is no mapping."""
        return self.roles

    def takes_lines(self, head: list[str]) -> bool:
        """Whether a file that begins so, and is not named as a table, has a text to a line."""
        return self.roles == [TEXT] and not self.asked

    def by_name(self, source: str, names: list[str]) -> Places:
        keys, places = list(map(key, names)), self._asked(source, names, len(names))

        def free() -> list[int]:
            return [i for i in range(len(names)) if keys[i] and not any(i in found for found in places.values())]

        for role, usual in (self.layout.needed | self.layout.optional).items():
            for wanted in [self.remembered.get(role, []), *([name] for name in usual.split())]:
                found = [i for name in wanted for i in free() if keys[i] == key(name)]
                if role not in places and len(found) > len(wanted):
                    raise InvalidValueError(f"{source}: two columns are called {brief(wanted[0])}. Rename one.")
                if role not in places and 0 < len(found) == len(wanted):
                    places[role] = found
        if OPTIONS in self.roles and OPTIONS not in places:
            options = sorted((i for i in free() if _OPTION.fullmatch(keys[i])), key=keys.__getitem__)
            places |= {OPTIONS: options} if len(options) > 1 else {}
        missing = [role for role in self.roles if role not in places]
        rest = [i for i in free() if keys[i] not in ("id", "idx", "index")]
        if len(missing) == len(rest) == 1:
            return places | {missing[0]: rest}
        if missing:
            raise _not_found(source, missing[0], names)
        return places

    def by_content(self, source: str, rows: list[list[str]]) -> Places:
        """The texts are the longest columns, and the label is the only one that looks like labels."""
        width = min(map(len, rows[:SAMPLE]))
        columns = [[row[i].strip() for row in rows[:SAMPLE]] for i in range(width)]
        places = self._asked(source, [], width)
        rest = [i for i in range(width) if not any(i in found for found in places.values())]
        rest.sort(key=lambda i: -mean(len(cell) * (as_number(cell) is None) for cell in columns[i]))
        texts = [role for role in self.roles if role in (TEXT, SECOND) and role not in places]
        places |= {role: [i] for role, i in zip(texts, sorted(rest[: len(texts)]), strict=False)}
        if self.labelled and LABEL not in places:
            places |= self._label_among({i: columns[i] for i in rest[len(texts) :]})
        missing = [role for role in self.roles if role not in places]
        if missing or any(_has_name(columns[places[role][0]]) for role in texts):
            raise _not_found(source, (missing or texts)[0], rows[0])
        return places

    def _label_among(self, columns: dict[int, list[str]]) -> Places:
        if self.layout.has_numbers:
            columns = {i: cells for i, cells in columns.items() if None not in map(as_number, cells[:20])}
            columns = {i: cells for i, cells in columns.items() if not all(map(str.isdigit, cells))} or columns
        elif len(columns) > 1:
            columns = {i: cells for i, cells in columns.items() if 1 < len(set(cells)) <= len(cells) / 2}
        return {LABEL: list(columns)} if len(columns) == 1 else {}

    def _asked(self, source: str, names: list[str], width: int) -> Places:
        """An exact name wins over one in another letter case, and that over a column's number."""

        def place(role: str, name: str) -> int:
            found = [i for i, other in enumerate(names) if other == name]
            found = found or [i for i, other in enumerate(names) if key(other) == key(name)]
            found = found or [i for i in range(width) if str(i + 1) == name]
            if len(found) != 1:
                raise _not_found(source, role, names, f"{len(found) or 'no'} columns are called {brief(name)}")
            return found[0]

        return {role: [place(role, name) for name in self.asked[role]] for role in self.roles if role in self.asked}


def _has_name(cells: list[str]) -> bool:
    """Whether a column of sentences begins with one word."""
    return bool(_NAME.fullmatch(cells[0])) and sum(bool(_NAME.fullmatch(cell)) for cell in cells[1:]) < len(cells) / 10


def _not_found(source: str, role: str, names: Sequence[str], cause: str | None = None) -> InvalidValueError:
    what = "second text" if role == SECOND else role
    listed = ", ".join(brief(name.strip(), 30) for name in names[:40] if name.strip())
    cure = f"Set {option(KEYWORDS[role])} to a column's number, counted from 1"
    cause = cause or f"it is not clear which column holds the {what}"
    return InvalidValueError(f"{source}: {cause}. {cure}{f', or to its name: {listed}' if listed else ''}.")
