"""What a model costs to make, to keep and to use."""

import json
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from firth.base.options import Layer
from firth.comparison import probe
from firth.comparison.trials import is_classifier
from firth.data.text.tokenizer import Tokenizer
from firth.models.encoder import Encoder
from firth.models.task_model import TaskModel, encoder_of

TIMED_TEXTS = 2048
WORDS_IN_TEXT = 20
FIRST_TEXTS = 8
LEAST_TIMED_SECONDS = 0.1


@dataclass(frozen=True, kw_only=True)
class ModelCosts:
    seconds: float | None  # of training
    words_per_second: float | None  # None for BM25, as are the others
    bytes: int | None
    losses: list[float]


def timed_texts(words: list[str]) -> list[str]:
    """The texts on which every model's speed is measured."""
    stream = cycle(words)
    tokenizer = Tokenizer()
    return [tokenizer.join(list(islice(stream, WORDS_IN_TEXT))) for _ in range(TIMED_TEXTS)]


def costs_of(model: Encoder | TaskModel, texts: list[str], layer: Layer | None) -> ModelCosts:
    """Of a classifier as a whole, and of any other task model's first encoder."""
    if is_classifier(model):
        return _costs(model, _words_per_second(model.predict, texts), _saved_bytes(model))
    encoder = encoder_of(model)
    speed = _words_per_second(lambda some: probe.of_texts(encoder, some, layer), texts)
    return _costs(encoder, speed, _stored_bytes(encoder))


def _costs(model: Encoder | TaskModel, words_per_second: float, size: int) -> ModelCosts:
    runs = model.info().get("history", ())
    losses = [loss for run in runs for loss in run.get("losses", ())]
    return ModelCosts(
        seconds=sum(run.get("seconds", 0) for run in runs) or None,
        words_per_second=words_per_second,
        bytes=size,
        losses=[loss for loss in losses if loss is not None and math.isfinite(loss)],
    )


def _stored_bytes(model: Encoder) -> int:
    stored = model.stored()
    arrays = sum(array.nbytes for array in stored.arrays.values())
    settings = json.dumps(stored.settings, indent=1)
    words = json.dumps(stored.words, ensure_ascii=False, indent=0).encode(errors="backslashreplace")
    return arrays + len(settings) + len(words)


def _saved_bytes(model: TaskModel) -> int:
    with tempfile.TemporaryDirectory(prefix="firth-") as folder:
        model.save(Path(folder, "model"))
        return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def _words_per_second(read: Callable[[list[str]], object], texts: list[str]) -> float:
    """On ever more of the texts, until the time is long enough to measure."""
    read(texts[:1])  # a first call sets things up
    count = FIRST_TEXTS
    while True:
        some = texts[:count]
        started = time.perf_counter()
        read(some)
        seconds = time.perf_counter() - started
        if seconds >= LEAST_TIMED_SECONDS or count >= len(texts):
            return WORDS_IN_TEXT * len(some) / seconds
        count *= 4
