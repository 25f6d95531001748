"""The columns for a published head, which does not say whether it reads one text or two. The input tells."""

from dataclasses import dataclass
from typing import Any

from firth.base.errors import InvalidValueError
from firth.data.labelled import usual_columns
from firth.data.labelled.columns import ID_NAMES, Columns, NamedColumns, Places, name_key
from firth.data.labelled.records import SECOND, TEXT, ColumnLayout, is_list
from firth.data.records import header_readings

_FIRST_OF_TWO = set(usual_columns.FIRST_NAMES.split()) - {"text"}
_LABELS = {*usual_columns.LABEL_NAMES.split(), *usual_columns.SCORE_NAMES.split()}


def columns_for(layout: ColumnLayout, labelled: bool, asked: NamedColumns, known_labels: list[str]) -> Columns:
    is_regression = layout.has_numbers
    if is_regression:
        single_layout = usual_columns.RATING
        pair_layout = usual_columns.SIMILARITY
    else:
        single_layout = layout
        pair_layout = usual_columns.MULTI_LABEL_PAIR if layout.has_label_sets else usual_columns.PAIR
    pair = Columns(pair_layout, labelled, asked, known_labels=known_labels)
    if SECOND in asked:
        return pair
    return EitherColumns(
        single_layout, labelled, asked, known_labels=known_labels, pair=pair, prefers_pairs=is_regression
    )


@dataclass(frozen=True, kw_only=True)
class EitherColumns(Columns):
    """Two texts are a tuple, or two columns with a pair's usual names."""

    pair: Columns
    prefers_pairs: bool  # then any two columns of text are a pair, and so is a list of two

    @property
    def known_names(self) -> set[str]:
        return super().known_names | self.pair.known_names

    def roles_of(self, item: Any) -> list[str]:
        may_be_pair = is_list(item) if self.prefers_pairs else type(item) is tuple
        return self.pair.roles if may_be_pair and len(item) == len(self.pair.roles) else self.roles

    def takes_lines(self, head: list[str]) -> bool:
        has_tabbed_pairs = self.prefers_pairs and all("\t" in line for line in head if line.strip())
        lines = [line for line in head if line.strip()]
        firsts = [first for first in header_readings(lines[:1]) if all(first.separator in line for line in lines)]
        has_header = any(_has_both_names(first.cells) and self._names_pair(first.cells) for first in firsts)
        return super().takes_lines(head) and not has_header and not has_tabbed_pairs

    def by_name(self, source: str, names: list[str]) -> Places:
        if self._names_pair(names):
            return self.pair.by_name(source, names)
        places = super().by_name(source, names)
        may_hold_text = [name for name in names if name_key(name) not in (*_LABELS, *ID_NAMES)]
        is_half_of_pair = _key_of(TEXT, places, names) in _FIRST_OF_TWO and len(may_hold_text) > 1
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
        first = _key_of(TEXT, places, names)
        second = _key_of(SECOND, places, names)
        is_second_named = second in usual_columns.SECOND_NAMES.split()
        if TEXT in self.asked:
            return self.prefers_pairs and is_second_named
        if self.prefers_pairs:
            return first not in _LABELS and second not in _LABELS
        return is_second_named and first in usual_columns.FIRST_NAMES.split()


def _has_both_names(cells: list[str]) -> bool:
    """A line of prose may well begin with one of them, as in "First, we left"."""
    keys = set(map(name_key, cells))
    return all(keys.intersection(usual_columns.PAIR.usual_names[role]) for role in (TEXT, SECOND))


def _key_of(role: str, places: Places, names: list[str]) -> str:
    column = places[role][0]
    return name_key(names[column])
