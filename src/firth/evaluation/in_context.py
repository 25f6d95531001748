"""Word in Context (Pilehvar and Camacho-Collados 2019): does a word mean the same in two sentences?

The answer is yes from some cosine up. That threshold is fitted on the training split, and scored on dev. So is the
layer, unless one is named.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.base.errors import MissingFileError, brief
from firth.base.files import fault, read_lines
from firth.base.options import Layer
from firth.data.scores import Score
from firth.models.encoder import Encoder
from firth.models.vectors.storage import NUMBERS_AT_ONCE, unit

_LABELS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}
_ROW = re.compile(r"[^\t]+\t[^\t]*\t *(\d{1,9})-(\d{1,9}) *\t([^\t]+)\t([^\t]+)")
USES_AT_ONCE = 1024


class Use(NamedTuple):
    tokens: list[str]
    place: int


class PairsInContext(NamedTuple):
    uses: list[Use]  # two for each label
    labels: list[bool]


class Judged(NamedTuple):
    right: Flags
    covered: Flags


class Fit(NamedTuple):
    threshold: float
    layer: int | None  # if there was a choice


def read_splits(folder: Path, encoding: str | None) -> list[PairsInContext]:
    return [_read_split(folder, split, encoding) for split in ("train", "dev")]


def score_in_context(name: str, folder: Path, model: Encoder, layer: Layer | None, encoding: str | None) -> Score:
    fit, splits = judge(read_splits(folder, encoding), model, layer)
    train, dev = ((int(split.covered.sum()), len(split.covered)) for split in splits)
    if not (train[0] and dev[0]):
        return Score(name, "accuracy", None, *dev)
    train_share, share = (float(split.right[split.covered].mean()) for split in splits)
    facts = {"accuracy/train": train_share, **fit._asdict()}
    details = tuple(Score(name, metric, value, *train) for metric, value in facts.items() if value is not None)
    return Score(name, "accuracy", share, *dev, details)


def judge(splits: list[PairsInContext], model: Encoder, layer: Layer | None) -> tuple[Fit, list[Judged]]:
    """The layer and the threshold that suit the first split, and how each split fares by them."""
    layers = _every_layer(model) if layer is None and model.is_contextual else [layer]
    found = [(*_cosines(model, split.uses, layers), np.array(split.labels)) for split in splits]
    cosines, covered, same = found[0]
    cosines, same = cosines[:, covered], same[covered]
    thresholds = [best_threshold(row, same) if len(row) else 0.0 for row in cosines]
    best = max(range(len(cosines)), key=lambda n: (((cosines[n] > thresholds[n]) == same).sum(), n))
    fit = Fit(thresholds[best], best if len(cosines) > 1 else None)
    return fit, [Judged((cosines[best] > fit.threshold) == same, covered) for cosines, covered, same in found]


def best_threshold(cosines: Float32s, same: Flags) -> float:
    """Halfway between two neighbouring cosines, or past all of them."""
    values, groups = np.unique(cosines.astype(np.float64), return_inverse=True)
    gains = np.append(0, np.cumsum(np.bincount(groups, np.where(same, -1, 1))))
    bounds = np.concatenate([[min(values[0], -1) - 0.01], values, [max(values[-1], 1) + 0.01]])
    return float(bounds[gains.argmax() :][:2].mean())


def _every_layer(model: Encoder) -> list[Layer | None]:
    widths = model.layer_widths
    return ["all"] if len(set(widths)) == 1 else list(range(len(widths)))


def _cosines(model: Encoder, uses: list[Use], layers: list[Layer | None]) -> tuple[Float32s, Flags]:
    """Of each pair, with a row for each layer; and whether the model knows the word on both sides."""
    cosines, covered, step = [], [], USES_AT_ONCE
    if not model.is_contextual:  # the rest of a sentence does not count, and one-hot rows are wide
        uses, step = [Use([use.tokens[use.place]], 0) for use in uses], 2 * (NUMBERS_AT_ONCE // model.dim + 1)
    for start in range(0, len(uses), step):
        some, by_layer = uses[start : start + step], []
        for layer in layers:
            found = list(zip(model.encode([use.tokens for use in some], layer=layer), some, strict=True))
            rows = unit(np.array([text.matrix[..., use.place, :] for text, use in found]))
            by_layer.append((rows[::2] * rows[1::2]).sum(axis=-1).T.round(5))  # or rounding would rank equal vectors
        known = np.array([text.known[use.place] for text, use in found])
        cosines.append(np.vstack(by_layer))
        covered.append(known[::2] & known[1::2])
    return np.hstack(cosines), np.concatenate(covered)


def _read_split(folder: Path, split: str, encoding: str | None) -> PairsInContext:
    data, gold = (_find(folder, split, f"{split}.{part}.txt") for part in ("data", "gold"))
    uses, labels = [], []
    for number, line in _filled_lines(data, encoding):
        if not (row := _ROW.fullmatch(line)):
            expected = "a word, its part of speech, two positions such as 2-1 and two sentences, with tabs between"
            raise fault(data, number, f"expected {expected}, not {brief(line)}.")
        for place, sentence in (row.group(1, 3), row.group(2, 4)):
            uses.append(use := Use(list(filter(None, sentence.split(" "))), int(place)))
            if use.place >= len(use.tokens):
                raise fault(data, number, f"there is no word {place} in {brief(sentence)}. Positions count from 0.")
    for number, line in _filled_lines(gold, encoding):
        if line.lower() not in _LABELS:
            raise fault(gold, number, f"a label is T or F, not {brief(line)}.")
        labels.append(_LABELS[line.lower()])
    if not labels or len(uses) != 2 * len(labels):
        raise fault(gold, None, f"it has {len(labels):,} labels for {len(uses) // 2:,} rows. Give each row one.")
    return PairsInContext(uses, labels)


def _filled_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(read_lines(path, encoding), 1) if line.strip())


def _find(folder: Path, split: str, name: str) -> Path:
    for path in filter(Path.is_file, (folder / name, folder / split / name)):
        return path
    raise MissingFileError(f"{folder} has no {name}. A folder as a benchmark holds WiC's train and dev files.")
