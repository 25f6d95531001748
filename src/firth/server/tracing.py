"""How the vectors of one word or phrase differ between its uses, layer by layer."""

from typing import Any, NamedTuple

import numpy as np
import regex

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief
from firth.evaluation.in_context import every_layer
from firth.models.encoder import Encoder, Encoding, split_text
from firth.models.vectors.storage import unit

MOST_USES = 16
DECIMALS = 4

_SPACED_LETTER = r"[[\p{L}\p{M}\p{N}]--\p{Han}]"
_NOT_WITHIN_A_WORD = rf"(?!(?<={_SPACED_LETTER}){_SPACED_LETTER})"


class _Occurrence(NamedTuple):
    text: int
    first_word: int
    past_words: int

    @property
    def words(self) -> slice:
        return slice(self.first_word, self.past_words)


def trace_word(model: Encoder, word: str, texts: list[str]) -> dict[str, Any]:
    """Each use of the word in the texts, and on each layer the cosines among them."""
    uses = _occurrences(word, texts, model)
    _check_count(word.strip(), len(uses))
    with_uses = {use.text: texts[use.text] for use in uses}
    passes = [
        dict(zip(with_uses, model.encode(list(with_uses.values()), layer=layer), strict=True))
        for layer in every_layer(model)
    ]
    cosines = [_cosines(rows) for encoded in passes for rows in _rows_by_layer(encoded, uses)]
    return {"uses": [_record(use, passes[0][use.text]) for use in uses], "cosines": cosines}


def _occurrences(phrase: str, texts: list[str], model: Encoder) -> list[_Occurrence]:
    """A use is all the model's words that the phrase touches: `Apple's` for `apple`, and 苹果公司 for 苹果."""
    spelled = r"\s+".join(map(regex.escape, phrase.split()))
    if not spelled:
        return []
    pattern = regex.compile(_NOT_WITHIN_A_WORD + spelled + _NOT_WITHIN_A_WORD, regex.IGNORECASE | regex.VERSION1)
    found = []
    for number, text in enumerate(texts):
        starts, ends = np.array(split_text(text, model.matcher).offsets, np.int64).reshape(-1, 2).T
        for match in pattern.finditer(text):
            first_word = int(ends.searchsorted(match.start(), "right"))
            past_words = int(starts.searchsorted(match.end()))
            if first_word < past_words:
                found.append(_Occurrence(number, first_word, past_words))
    return list(dict.fromkeys(found))


def _check_count(word: str, count: int) -> None:
    if count == 0:
        cure = "Write two or more that have it."
        raise InvalidValueError(f"None of these sentences has {brief(word)} as a whole word. {cure}")
    if count == 1:
        cure = "Add another use to compare."
        raise InvalidValueError(f"{brief(word)} occurs only once as a whole word in these sentences. {cure}")
    if count > MOST_USES:
        raise InvalidValueError(
            f"{brief(word)} occurs {count:,} times in these sentences, and up to {MOST_USES} are compared. "
            "Leave some out."
        )


def _record(use: _Occurrence, encoding: Encoding) -> dict[str, Any]:
    start, _ = encoding.offsets[use.first_word]
    _, end = encoding.offsets[use.past_words - 1]
    return {"text": use.text, "start": start, "end": end, "known": bool(encoding.known[use.words].all())}


def _rows_by_layer(encodings: dict[int, Encoding], uses: list[_Occurrence]) -> Float32s:
    """Layers by uses by numbers, whether the encodings hold one layer or all. A phrase is the mean of its words."""
    vectors = [np.atleast_2d(encodings[use.text].matrix[..., use.words, :].mean(axis=-2)) for use in uses]
    return np.stack(vectors, axis=1)


def _cosines(rows: Float32s) -> list[list[float]]:
    directions = unit(rows)
    return (directions @ directions.T).astype(float).round(DECIMALS).tolist()
