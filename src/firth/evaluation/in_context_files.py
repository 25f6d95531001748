"""Reads a folder in the layout of the Word in Context data set."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from firth.base.errors import MissingFileError, brief
from firth.base.files import fault, read_lines

_LABELS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}
_ROW = re.compile(
    r"[^\t]+\t[^\t]*\t"  # the word and its part of speech
    r" *(?P<first_position>\d{1,9})-(?P<second_position>\d{1,9}) *\t"
    r"(?P<first>[^\t]+)\t(?P<second>[^\t]+)"
)


class WordUse(NamedTuple):
    tokens: list[str]
    position: int


class PairsInContext(NamedTuple):
    uses: list[WordUse]  # two for each label
    labels: list[bool]  # whether the word means the same in both


class InContextSplits(NamedTuple):
    train: PairsInContext
    dev: PairsInContext


def read_splits(folder: Path, encoding: str | None) -> InContextSplits:
    return InContextSplits(train=_read_split(folder, "train", encoding), dev=_read_split(folder, "dev", encoding))


def _read_split(folder: Path, split: str, encoding: str | None) -> PairsInContext:
    data = _find(folder, split, f"{split}.data.txt")
    gold = _find(folder, split, f"{split}.gold.txt")
    uses = _read_uses(data, encoding)
    labels = _read_labels(gold, encoding)
    if not labels or len(uses) != 2 * len(labels):
        raise fault(gold, None, f"it has {len(labels):,} labels for {len(uses) // 2:,} rows. Give each row one.")
    return PairsInContext(uses, labels)


def _read_uses(path: Path, encoding: str | None) -> list[WordUse]:
    uses = []
    for number, line in _filled_lines(path, encoding):
        row = _ROW.fullmatch(line)
        if not row:
            expected = "a word, its part of speech, two positions such as 2-1 and two sentences, with tabs between"
            raise fault(path, number, f"expected {expected}, not {brief(line)}.")
        for side in ("first", "second"):
            sentence = row[side]
            position = row[f"{side}_position"]
            tokens = [token for token in sentence.split(" ") if token]
            if int(position) >= len(tokens):
                raise fault(path, number, f"there is no word {position} in {brief(sentence)}. Positions count from 0.")
            uses.append(WordUse(tokens, int(position)))
    return uses


def _read_labels(path: Path, encoding: str | None) -> list[bool]:
    labels = []
    for number, line in _filled_lines(path, encoding):
        if line.lower() not in _LABELS:
            raise fault(path, number, f"a label is T or F, not {brief(line)}.")
        labels.append(_LABELS[line.lower()])
    return labels


def _filled_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip():
            yield number, line.strip()


def _find(folder: Path, split: str, name: str) -> Path:
    for path in (folder / name, folder / split / name):
        if path.is_file():
            return path
    raise MissingFileError(f"{folder} has no {name}. A folder as a benchmark holds WiC's train and dev files.")
