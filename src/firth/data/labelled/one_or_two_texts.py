"""The columns for a published head, which does not say whether it reads one text or two. The input tells."""

from dataclasses import dataclass
from typing import Any

from firth.base.errors import InvalidValueError
from firth.data.labelled import usual_columns
from firth.data.labelled.columns import Columns, Places, key
from firth.data.labelled.records import SECOND, TEXT, is_list
from firth.data.tables import header_readings

_FIRST_OF_TWO = set(usual_columns.FIRST_NAMES.split()) - {"text"}
_LABELS = {*usual_columns.LABEL_NAMES.split(), *usual_columns.SCORE_NAMES.split()}


def columns_for(is_regression: bool, labelled: bool, asked: dict[str, list[str]]) -> Columns:
    single, pair = (
        (usual_columns.RATING, usual_columns.SIMILARITY)
        if is_regression
        else (usual_columns.CLASSIFY, usual_columns.PAIR)
    )
    if SECOND in asked:
        return Columns(pair, labelled, asked)
    return EitherColumns(single, labelled, asked, pair=Columns(pair, labelled, asked), prefers_pairs=is_regression)


@dataclass(frozen=True, kw_only=True)
class EitherColumns(Columns):
    """Two texts are a tuple, or two columns with a pair's usual names."""

    pair: Columns
    prefers_pairs: bool  # then any two columns of text are one, and so is a list of two

    @property
    def known_names(self) -> set[str]:
        return super().known_names | self.pair.known_names

    def roles_of(self, item: Any) -> list[str]:
        may_be_pair = is_list(item) if self.prefers_pairs else type(item) is tuple
        return self.pair.roles if may_be_pair and len(item) == len(self.pair.roles) else self.roles

    def takes_lines(self, head: list[str]) -> bool:
        has_tabs = all("\t" in line for line in head if line.strip())
        has_header = any(self._names_pair(reading.cells) for reading in header_readings(head[:1]))
        return super().takes_lines(head) and not has_header and not (self.prefers_pairs and has_tabs)

    def by_name(self, source: str, names: list[str]) -> Places:
        if self._names_pair(names):
            return self.pair.by_name(source, names)
        places = super().by_name(source, names)
        others = [name for name in names if key(name) not in (*_LABELS, "id", "idx", "index")]
        is_half_of_pair = key(names[places[TEXT][0]]) in _FIRST_OF_TWO and len(others) > 1
        if self.prefers_pairs and is_half_of_pair and TEXT not in self.asked:
            return self.pair.by_name(source, names)  # which asks for the other half
        return places

    def by_content(self, source: str, rows: list[list[str]]) -> Places:
        if self.prefers_pairs and TEXT not in self.asked and len(rows[0]) >= len(self.pair.roles):
            return self.pair.by_content(source, rows)
        return super().by_content(source, rows)

    def _names_pair(self, names: list[str]) -> bool:
        try:
            places = self.pair.by_name("", names)
        except InvalidValueError:
            return False
        first, second = (key(names[places[role][0]]) for role in (TEXT, SECOND))
        is_second_named = second in usual_columns.SECOND_NAMES.split()
        if TEXT in self.asked:
            return self.prefers_pairs and is_second_named
        if self.prefers_pairs:
            return not {first, second} & _LABELS
        return is_second_named and first in usual_columns.FIRST_NAMES.split()
