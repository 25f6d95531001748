"""How the vectors of one word differ between its uses, layer by layer."""

from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError
from firth.evaluation.in_context import every_layer
from firth.models.encoder import Encoder, Encoding
from firth.models.vectors.storage import unit

MOST_USES = 16
DECIMALS = 4


class _Occurrence(NamedTuple):
    text: int
    position: int


def trace_word(model: Encoder, word: str, texts: list[str]) -> dict[str, Any]:
    """Each use of the word in the texts, and on each layer the cosines among them."""
    passes = [model.encode(texts, layer=layer) for layer in every_layer(model)]
    encodings = passes[0]
    uses = _occurrences(word, encodings)
    if not 2 <= len(uses) <= MOST_USES:
        raise InvalidValueError(f"The word stands {len(uses)} time(s) in these texts. Use it 2 to {MOST_USES} times.")
    spans = []
    for use in uses:
        start, end = encodings[use.text].offsets[use.position]
        spans.append({"text": use.text, "start": start, "end": end})
    cosines = [_cosines(rows) for encoded in passes for rows in _rows_by_layer(encoded, uses)]
    return {"uses": spans, "cosines": cosines}


def _occurrences(word: str, encodings: list[Encoding]) -> list[_Occurrence]:
    wanted = word.strip().casefold()
    found = []
    for number, encoding in enumerate(encodings):
        for position, candidate in enumerate(encoding.words):
            if candidate.casefold() == wanted:
                found.append(_Occurrence(number, position))
    return found


def _rows_by_layer(encodings: list[Encoding], uses: list[_Occurrence]) -> Float32s:
    """Layers by uses by numbers, whether the encodings hold one layer or all."""
    vectors = [np.atleast_2d(encodings[use.text].matrix[..., use.position, :]) for use in uses]
    return np.stack(vectors, axis=1)


def _cosines(rows: Float32s) -> list[list[float]]:
    directions = unit(rows)
    return (directions @ directions.T).astype(float).round(DECIMALS).tolist()
