"""The columns of texts that belong together: a question and its answer, and perhaps wrong answers or a verdict."""

import re
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any

from firth.base.errors import InvalidValueError, brief, option
from firth.data.labelled.columns import SAMPLE, Columns, Places, name_key
from firth.data.labelled.records import LABEL, OPTIONS, SECOND, TEXT, ColumnLayout, Record, as_number, is_list
from firth.data.labelled.usual_columns import FIRST_NAMES, SCORE_NAMES, SECOND_NAMES

QUESTION_NAMES = f"query question anchor queries questions 问题 {FIRST_NAMES} title source"
ANSWER_NAMES = (
    "positive pos positives context passage document answer answers response reply 答案 回答 "
    f"{SECOND_NAMES} duplicate body content text target"
)
VERDICT_NAMES = (
    "label labels goldlabel isduplicate duplicate ismatch match issame isparaphrase quality relevant relevance 标签 "
    f"{SCORE_NAMES}"
)
MATCH = ColumnLayout(
    {TEXT: QUESTION_NAMES, SECOND: ANSWER_NAMES}, optional={OPTIONS: "negative neg wrong", LABEL: VERDICT_NAMES}
)

YES = {"true", "yes", "entailment", "duplicate", "paraphrase", "match", "relevant", "positive"}
NO = {"false", "no", "contradiction", "neutral", "notentailment", "notduplicate", "irrelevant", "negative"}

_WRONG_NAME = re.compile(r"((hard)?(negative|neg)|wrong(answer)?|错误答案)s?\d*")


@dataclass(frozen=True)
class MatchColumns(Columns):
    """The wrong answers have the role of options, and the verdict that of the label. Data may lack both."""

    def __post_init__(self) -> None:
        others = {role: names for role, names in self.asked.items() if role not in self._asked_extras}
        Columns(self.layout, self.labelled, others)  # refuses those that no task of this layout takes

    @property
    def roles(self) -> list[str]:
        return [TEXT, SECOND, *self._asked_extras]

    def roles_of(self, item: Any) -> list[str]:
        if not (self.labelled and is_list(item) and len(item) > 2):
            return [TEXT, SECOND]
        third = item[2]
        is_verdict = not is_list(third) and (isinstance(third, Real) or _verdict_of(str(third)) is not None)
        return [TEXT, SECOND, LABEL if is_verdict else OPTIONS]

    def by_name(self, source: str, names: list[str]) -> Places:
        places = super().by_name(source, names)
        if OPTIONS not in self.asked:
            taken = set(chain(places[TEXT], places[SECOND]))
            named = {column for column, name in enumerate(names) if _WRONG_NAME.fullmatch(name_key(name))}
            wrong = sorted(named.union(places.get(OPTIONS, ())) - taken)
            if wrong:
                places[OPTIONS] = wrong
        return places

    def by_content(self, source: str, rows: list[list[str]]) -> Places:
        """Beside the two texts there may be numbers and a verdict. A third text could be the question too."""
        places = super().by_content(source, rows)
        taken = set(chain(*places.values()))
        sample = rows[:SAMPLE]
        are_texts_asked = TEXT in self.asked and SECOND in self.asked
        for column in range(min(map(len, sample))):
            cells = [row[column].strip() for row in sample]
            if column in taken or not any(cells) or _are_row_numbers(cells):
                continue
            if _may_be_labels(cells) and LABEL not in places:
                places[LABEL] = [column]
            elif not are_texts_asked:
                raise InvalidValueError(
                    f"{source}: it is not clear which columns hold the question and the answer. Give it a header, or "
                    f"set {option('column')} and {option('second_column')} to their numbers, counted from 1, and "
                    f"{option('option_columns')} to those of any wrong answers."
                )
        return places

    @property
    def _asked_extras(self) -> list[str]:
        return [role for role in self.layout.optional if self.labelled and role in self.asked]

    def _label_candidates(self, columns: list[int], cells: list[list[str]]) -> list[int]:
        return []  # most pairs have no verdict, so a column is not one just by being left over


def belong_together(record: Record) -> bool:
    """They do, unless the record has a verdict that says no."""
    if LABEL not in record.values:
        return True
    label = record.label()
    verdict = _verdict_of(label)
    if verdict is None:
        column = f"the column {brief(record.label_column)}" if record.label_column else "that column"
        raise record.fault(
            f"the label {brief(label)} says neither yes nor no, as 1 and 0 do. For scores use the task similarity, "
            f"and for classes pair. If all rows belong together, remove or rename {column}."
        )
    return verdict


def _verdict_of(label: str) -> bool | None:
    number = as_number(label)
    if number == 1 or name_key(label) in YES:
        return True
    if number in (0, -1) or name_key(label) in NO:
        return False
    return None


def _are_row_numbers(cells: list[str]) -> bool:
    return len(cells) > 2 and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _may_be_labels(cells: list[str]) -> bool:
    """Scores count too, so that they are refused, and not passed over."""
    return all(as_number(cell) is not None or _verdict_of(cell) is not None for cell in cells)
