"""What a model costs to make, to keep and to use."""

import json
import math
import time
from itertools import cycle, islice
from typing import Any

from firth.base.options import Layer
from firth.comparison import probe
from firth.data.text.tokenizer import Tokenizer
from firth.models.encoder import Encoder

TIMED_SECONDS, FIRST_TEXTS = 0.1, 8
TEXTS, WORDS_IN_TEXT = 2048, 20


def timed_texts(words: list[str]) -> list[str]:
    stream = cycle(words)
    return [Tokenizer().join(list(islice(stream, WORDS_IN_TEXT))) for _ in range(TEXTS)]


def costs_of(model: Encoder, texts: list[str], layer: Layer | None) -> dict[str, Any]:
    facts, stored = model.info(), model.stored()
    runs = facts["history"]
    size = sum(array.nbytes for array in stored.arrays.values()) + len(json.dumps(stored.settings, indent=1))
    size += len(json.dumps(stored.words, ensure_ascii=False, indent=0).encode(errors="backslashreplace"))
    losses = [loss for run in runs for loss in run.get("losses", ()) if loss is not None and math.isfinite(loss)]
    return {
        "method": facts["method"] or "imported",
        "seconds": sum(run.get("seconds", 0) for run in runs) or None,
        "words_per_second": _speed(model, texts, layer),
        "bytes": size,
        "losses": losses,
    }


def _speed(model: Encoder, texts: list[str], layer: Layer | None) -> float:
    """Of `embed`, on as many of the texts as take a tenth of a second."""
    probe.of_texts(model, texts[:1], layer)  # a first call sets things up
    count = FIRST_TEXTS
    while True:
        some, started = texts[:count], time.perf_counter()
        probe.of_texts(model, some, layer)
        if (seconds := time.perf_counter() - started) >= TIMED_SECONDS or count >= len(texts):
            return WORDS_IN_TEXT * len(some) / seconds
        count *= 4
