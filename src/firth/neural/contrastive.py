"""`Contrastive` on a transformer: the inverse cloze task (Lee et al. 2019).

    cut a span of words out of each passage of a batch
    loss = -log softmax(cosine(span, each passage) / temperature)[its own passage]

A span is read as a query and a passage as a document, through the model's own prompts and pooling.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from firth.base.arrays import Int64s
from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option
from firth.data.corpus.corpus import as_corpus
from firth.data.text.vocabulary import Word
from firth.methods.applicability import Purpose, refuse_unused
from firth.methods.neural import TrainerSettings
from firth.methods.static import Contrastive
from firth.models.encoder import Encoder
from firth.models.prompts import document_prompt, query_prompt
from firth.models.tasks.cosine_training import DevScore, score_of_start, was_better
from firth.models.tasks.definition import Example
from firth.models.tasks.matches import LEAST_CANDIDATES, Matches
from firth.models.tasks.pair_table import equal_batches
from firth.neural.sentence.encoder_tuning import BATCH_SIZE, TEMPERATURE, EncoderTuning, SentenceBatch, matching_batch
from firth.neural.sentence.passage_spans import LEAST_PIECES, PiecePassages
from firth.neural.sentence.sentence_network import FramedText, framed
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.neural.transformer.pretraining.pretraining import written_text_options
from firth.neural.transformer.transformer_model import TransformerModel
from firth.runtime.run import Run

RATE = 0.008  # divided by dim
WEIGHT_DECAY = 0.01
PATIENCE = 1  # epochs
LONGEST_PASSAGE = 256  # pieces


@dataclass(frozen=True)
class _Prompt:
    """Frames pieces as `embed` frames a text with this prompt."""

    tuning: EncoderTuning
    pieces: Int64s
    skipped: int

    @staticmethod
    def named(name: str | None, tuning: EncoderTuning) -> "_Prompt":
        pooling = tuning.pooling(name)
        (pieced,) = tuning.start.tokenizer.split([pooling.prompt.rstrip()])
        return _Prompt(tuning, pieced.ids, pooling.skipped_tokens())

    def before(self, pieces: Int64s) -> FramedText:
        joined = np.concatenate([self.pieces, pieces])[: self.tuning.room]
        return framed(self.tuning.start.template.single, joined, self.skipped)


@dataclass(frozen=True)
class ContrastiveEncoderTraining:
    """A run whose settings have been checked, before the text is read."""

    method: Contrastive
    run: Run
    start: EncoderTuning | None = None

    @classmethod
    def planned(cls, method: Contrastive, run: Run) -> "ContrastiveEncoderTraining":
        given = {"dim": method.dim, "stems": method.stems, "deterministic": True if run.deterministic else None}
        refuse_unused(given, (), "a transformer", dict.fromkeys(given, Purpose("static vectors")))
        return cls(method, run)

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> "ContrastiveEncoderTraining":
        return replace(self, start=EncoderTuning.planned(start, self.run, window=None, subject=self.method.name))

    def reading_options(self, **given: Any) -> dict[str, Any]:
        return written_text_options(given, f"{self.method.name} on a transformer", self._tuning.start, self.run)

    def train(self, corpus: Any, dev: Any) -> TransformerModel:
        tuning = self._tuning
        whole = self._read(corpus)
        self.run.checkpoints.require(corpus=lambda: digest([whole.ids, whole.document_starts]))
        text, held_out = whole.split()
        passages = self._passages(text)
        if len(passages) < 2:
            raise InvalidValueError(
                f"A span must find its document among others, and the text has {len(passages)} to train on with "
                f"{LEAST_PIECES} word pieces or more. Give more text, or set {option('documents')}."
            )
        dev_score = self._dev_score(self._passages(held_out), passages) if held_out else None

        method = replace(
            self.method,
            epochs=self.method.epochs or (None if self.run.minutes else 1),
            batch_size=self.method.batch_size or BATCH_SIZE,
            learning_rate=self.method.learning_rate or tuning.rate(RATE),
            temperature=self.method.temperature or TEMPERATURE,
        )
        settings = TrainerSettings(
            epochs=method.epochs, learning_rate=method.learning_rate, weight_decay=WEIGHT_DECAY, patience=PATIENCE
        )
        before = score_of_start(TransformerModel(tuning.start, tuning.hardware), dev_score, self.run)
        tokens = int(np.sum(passages.ends - passages.starts))
        batches = partial(self._batches, passages, method)
        trained, history = tuning.fit(settings, batches, tokens=tokens, dev_score=dev_score)

        after = history.pop("dev", None)
        keeps_start = before is not None and was_better(before, after)
        record = {
            "method": method.name,
            "tokens": len(whole.ids),
            "threads": self.run.threads,
            "seed": self.run.seed,
            "settings": asdict(method),
            "kept_start": keeps_start,
            **history,
        }
        if before and after:
            record |= {"held_out_before": _by_metric(before), "held_out": _by_metric(after)}
        parts = tuning.start if keeps_start else trained.parts
        return TransformerModel(replace(parts, history=[*parts.history, record]), tuning.hardware)

    @property
    def _tuning(self) -> EncoderTuning:
        assert self.start is not None
        return self.start

    def _read(self, source: Any) -> PieceText:
        parts = self._tuning.start
        corpus = as_corpus(source, self.run.progress, threads=self.run.threads, **self.reading_options())
        return PieceText.of(corpus.written_lines(), parts.tokenizer, line_end=[], words=parts.words)

    def _passages(self, text: PieceText) -> PiecePassages:
        return PiecePassages.of(text, min(self._tuning.room, LONGEST_PASSAGE))

    def _batches(
        self, passages: PiecePassages, method: Contrastive, random: np.random.Generator
    ) -> Iterator[SentenceBatch]:
        assert method.batch_size and method.temperature
        prompts = self._tuning.start.pooling.get("prompts", {})
        as_query = _Prompt.named(query_prompt(prompts), self._tuning)
        as_document = _Prompt.named(document_prompt(prompts), self._tuning)
        for numbers in equal_batches(len(passages), method.batch_size, random):
            cuts = [passages.cut(number, random) for number in numbers]
            wholes = [passages.pieces(number).tobytes() for number in numbers]
            # A copy of the passage, or one that holds the very span, is no wrong answer.
            ignored = np.array([[cut.span.tobytes() in whole for whole in wholes] for cut in cuts])
            np.fill_diagonal(ignored, False)
            yield matching_batch(
                [as_query.before(cut.span) for cut in cuts],
                [as_document.before(cut.rest) for cut in cuts],
                targets=np.arange(len(numbers)),
                ignored=ignored,
                temperature=method.temperature,
                tokens=int(np.sum(passages.ends[numbers] - passages.starts[numbers])),
            )

    def _dev_score(self, held_out: PiecePassages, train: PiecePassages) -> DevScore | None:
        """The same spans serve at every validation. Passages of `train` fill up the candidates."""
        examples = self._as_examples(held_out, LEAST_CANDIDATES)
        others = self._as_examples(train, LEAST_CANDIDATES - len(examples))
        matches = Matches(rules=self._tuning.start.rules)
        return partial(matches.score_of, "held out", examples=examples, train=others) if examples else None

    def _as_examples(self, passages: PiecePassages, most: int) -> list[Example]:
        random = np.random.default_rng(0)
        join = self._tuning.start.tokenizer.join
        cuts = [passages.cut(number, random, left_in_share=0) for number in random.permutation(len(passages))[:most]]
        return [Example((join(cut.span.tolist()), join(cut.rest.tolist())), target=()) for cut in cuts]


def _by_metric(score: dict[str, Any]) -> dict[str, float]:
    return {part["metric"]: part["score"] for part in (score, *score["details"])}
