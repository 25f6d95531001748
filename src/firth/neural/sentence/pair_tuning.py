"""Trains a transformer's text vectors on a user's pairs: for `Match`, and for `Similarity` by the cosine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from firth.base.arrays import Float32s, Int64s
from firth.base.batching import batched
from firth.base.errors import option, warn
from firth.methods.tasks import Match
from firth.models.encoder import Encoder
from firth.models.tasks.cosine_definition import CosineDefinition
from firth.models.tasks.cosine_model import CosineTask
from firth.models.tasks.cosine_training import DevScore, TunedEncoder
from firth.models.tasks.definition import Example
from firth.models.tasks.pair_table import PairTable, equal_batches
from firth.models.tasks.ratings import CosineRatings
from firth.neural.sentence.encoder_tuning import (
    BATCH_SIZE,
    TEMPERATURE,
    EncoderTuning,
    SentenceBatch,
    is_sentence_encoder,
    matching_batch,
)
from firth.neural.sentence.losses import cosine_loss, ordering_loss
from firth.neural.sentence.sentence_network import FramedText, framed
from firth.neural.training.batch_queue import EpochBatches
from firth.neural.transformer.hidden_states import tokenized_chunks
from firth.runtime.run import Run

EPOCHS = 3
MATCH_RATE = 0.02  # divided by dim
RATING_RATE = 0.01
RATING_BATCH_SIZE = 16
PAIRS_AT_ONCE = 8192  # that the start embeds

PairLoss = Callable[[Tensor, Tensor, Tensor], Tensor]


class _FramedTexts(NamedTuple):
    by_number: dict[int, FramedText]
    shortened: int

    def at(self, numbers: Int64s) -> list[FramedText]:
        return [self.by_number[number] for number in numbers.tolist()]

    def tokens(self, numbers: Int64s) -> int:
        return sum(len(text.ids) for text in self.at(numbers))


class _Lessons(NamedTuple):
    batches: EpochBatches
    tokens: int  # in an epoch
    shortened: int


@dataclass(frozen=True)
class TransformerPairTuner:
    task: CosineTask
    start: Encoder
    tuning: EncoderTuning

    is_sentence_encoder = staticmethod(is_sentence_encoder)

    @classmethod
    def planned(cls, task: CosineTask, run: Run, start: Encoder) -> "TransformerPairTuner":
        subject = "The task match" if isinstance(task, Match) else option("cosine")
        return cls(task, start, EncoderTuning.planned(start, run, window=task.window, subject=subject))

    def tuned(self, definition: CosineDefinition, examples: list[Example], dev_score: DevScore | None) -> TunedEncoder:
        task = self._with_defaults()
        assert task.batch_size and task.layer_decay
        if isinstance(task, Match):
            lessons = self._matches(definition, PairTable(examples), task.batch_size, task.temperature or TEMPERATURE)
        else:
            assert isinstance(definition, CosineRatings)
            lessons = self._ratings(definition, examples, task.batch_size)
        if lessons.shortened:
            limit = f"{option('window')} of {self.tuning.window:,}"
            warn(f"{lessons.shortened:,} text(s) are longer than the {limit}, so only their start is trained on.")
        encoder, history = self.tuning.fit(
            task, lessons.batches, tokens=lessons.tokens, dev_score=dev_score, layer_decay=task.layer_decay
        )
        return TunedEncoder(encoder, task, {"tokens": lessons.tokens, "shortened": lessons.shortened, **history})

    def _with_defaults(self) -> CosineTask:
        task = self.task
        if isinstance(task, Match):
            task = replace(task, temperature=task.temperature or TEMPERATURE)
        elif is_sentence_encoder(self.start) and task.dropout == type(task).dropout:
            task = replace(task, dropout=0.0)  # its noise lowers every cosine, and training would make up for that
        return replace(
            task,
            window=self.tuning.window,
            batch_size=task.batch_size or (BATCH_SIZE if isinstance(task, Match) else RATING_BATCH_SIZE),
            epochs=task.epochs or (None if self.tuning.run.minutes else EPOCHS),
            learning_rate=task.learning_rate
            or self.tuning.rate(MATCH_RATE if isinstance(task, Match) else RATING_RATE),
            layer_decay=task.layer_decay or 1.0,
        )

    def _matches(self, definition: CosineDefinition, table: PairTable, size: int, temperature: float) -> _Lessons:
        """A batch counts for the tokens of its pairs, so that all epochs have the same number."""
        question_prompt, answer_prompt = definition.prompts_of(self.start)
        questions = self._framed(table.texts, np.unique(table.questions), question_prompt)
        answers = self._framed(table.texts, table.candidates(range(len(table))), answer_prompt)

        def batches(random: np.random.Generator) -> Iterator[SentenceBatch]:
            for batch in table.batches(size, random):
                yield matching_batch(
                    questions.at(batch.questions),
                    answers.at(batch.candidates),
                    targets=batch.targets,
                    ignored=batch.ignored,
                    temperature=temperature,
                    tokens=questions.tokens(batch.questions) + answers.tokens(batch.candidates[batch.targets]),
                )

        tokens = questions.tokens(table.questions) + answers.tokens(table.answers)
        return _Lessons(batches, tokens, questions.shortened + answers.shortened)

    def _ratings(self, definition: CosineRatings, examples: list[Example], size: int) -> _Lessons:
        table = PairTable(example._replace(target=()) for example in examples)
        texts = self._framed(table.texts, np.arange(len(table.texts)), prompt=None)
        loss, targets = self._rating_loss(definition, examples)

        def batches(random: np.random.Generator) -> Iterator[SentenceBatch]:
            for pairs in equal_batches(len(table), size, random):
                numbers = np.concatenate([table.questions[pairs], table.answers[pairs]])
                batch_loss = partial(_loss_of_pairs, loss, targets[pairs])
                yield SentenceBatch(texts.at(numbers), batch_loss, texts.tokens(numbers))

        return _Lessons(batches, texts.tokens(table.questions) + texts.tokens(table.answers), texts.shortened)

    def _rating_loss(self, definition: CosineRatings, examples: list[Example]) -> tuple[PairLoss, NDArray[Any]]:
        """With each pair's target. Only the order of the numbers counts, and the slope turns it round for distances.

        A sentence encoder keeps its range of cosines, so that they still compare with those of other kinds of text.
        Any other model has yet to spread its own.
        """
        _, likeness = np.unique([definition.slope * example.target for example in examples], return_inverse=True)
        if not is_sentence_encoder(self.start):
            return partial(ordering_loss, temperature=TEMPERATURE), likeness
        cosines = [definition.cosines(self.start, block).values for block in batched(examples, PAIRS_AT_ONCE)]
        return cosine_loss, in_order_of(likeness, np.concatenate(cosines))

    def _framed(self, texts: list[str], numbers: Int64s, prompt: str | None) -> _FramedTexts:
        """The texts with those numbers, read as `embed` reads them, and cut to the window."""
        parts = self.tuning.start
        room = self.tuning.room
        pooling = self.tuning.pooling(prompt)
        skipped = pooling.skipped_tokens()
        found = []
        shortened = 0
        for _, chunk in tokenized_chunks(parts.tokenizer, (pooling.prepared(texts[number]) for number in numbers)):
            found += [framed(parts.template.single, pieced.ids[:room], skipped) for pieced in chunk]
            shortened += len([pieced for pieced in chunk if len(pieced.ids) > room])
        return _FramedTexts(dict(zip(numbers.tolist(), found, strict=True)), shortened)


def in_order_of(likeness: Int64s, cosines: Float32s) -> Float32s:
    """The same cosines, dealt out so that they rise with the likeness, which counts from 0. Ties share their mean."""
    totals = np.bincount(np.sort(likeness), weights=np.sort(cosines))
    means = totals / np.bincount(likeness)
    return means[likeness].astype(np.float32)


def _loss_of_pairs(loss: PairLoss, targets: NDArray[Any], vectors: Tensor) -> Tensor:
    firsts, seconds = vectors.chunk(2)
    return loss(firsts, seconds, torch.from_numpy(targets).to(vectors.device))
