"""A task that an encoder learns with no head: two texts are embedded apart, and their cosine is the result."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.data.scores import Score
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder
from firth.models.task_model import Rating
from firth.models.tasks.definition import Example, TaskDefinition, text_key
from firth.models.vectors.storage import unit


class PairCosines(NamedTuple):
    values: Float32s
    lacks_vector: Flags  # for each pair, whether one of its texts has only zeros


@dataclass(frozen=True, kw_only=True)
class CosineDefinition(TaskDefinition):
    def prompts_of(self, encoder: Encoder) -> tuple[str | None, str | None]:
        """The names of the prompts for the first text and for the second. None is the encoder's default one."""
        return None, None

    def cosines(self, encoder: Encoder, examples: list[Example]) -> PairCosines:
        first_prompt, second_prompt = self.prompts_of(encoder)
        firsts = unit_vectors(encoder, [example.texts[0] for example in examples], first_prompt)
        seconds = unit_vectors(encoder, [example.texts[1] for example in examples], second_prompt)
        values = np.einsum("ij,ij->i", firsts, seconds).clip(-1, 1)
        has_both = np.logical_and(firsts.any(axis=1), seconds.any(axis=1))
        return PairCosines(values, lacks_vector=~has_both)

    def ratings(self, cosines: Float32s) -> list[Rating]:
        return [Rating(cosine) for cosine in cosines.tolist()]

    def oriented(self, start: Encoder, examples: list[Example]) -> Self:
        """With what must be known before training, and only the start can tell."""
        return self

    def fitted(self, encoder: Encoder, examples: list[Example]) -> Self:
        """With any facts that depend on the final encoder."""
        return self

    def apart_from(self, held_out: list[Example], examples: list[Example]) -> list[Example]:
        """The examples that do not give a held-out one away."""
        return examples

    @abstractmethod
    def score_of(self, name: str, encoder: Encoder, examples: list[Example], train: Sequence[Example] = ()) -> Score:
        """`train` has the training examples, if these are held-out ones."""


def caseless_key(example: Example) -> tuple[str, ...]:
    """Most encoders give texts that differ only in their spaces and their letter case the same vector."""
    return tuple(text.casefold() for text in text_key(example))


def unit_vectors(encoder: Encoder, texts: list[Text], prompt: str | None) -> Float32s:
    """A text that recurs is embedded once."""
    rows: dict[Text, int] = {}
    row_of_text = [rows.setdefault(text, len(rows)) for text in texts]
    vectors = unit(encoder.embed(list(rows), prompt=prompt))
    return vectors if len(rows) == len(texts) else vectors[row_of_text]
