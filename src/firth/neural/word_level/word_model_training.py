"""Trains a word-level language model: from nothing, with its table from static vectors, or on from an earlier one."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option
from firth.data.corpus.adoption import adopted, as_in_run, reading_options, with_every_word
from firth.data.corpus.corpus import as_corpus
from firth.data.corpus.indexed import IndexedText, count_ids
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Word
from firth.methods.neural import WordModelMethod
from firth.models.encoder import Encoder
from firth.models.lookup_tables import table_of
from firth.models.planning import refuse_stop_words
from firth.neural.engines.hardware import Hardware
from firth.neural.layers.softmax import cluster_starts
from firth.neural.training.job import Job
from firth.neural.training.trainer import Trainer, usual_epochs
from firth.neural.word_level.lexicon import Lexicon
from firth.neural.word_level.start_table import StartTable
from firth.neural.word_level.streams import UNKNOWN, Stream
from firth.neural.word_level.word_model import WordModel
from firth.neural.word_level.word_model_parts import WordModelParts, new_network
from firth.neural.word_level.word_network import CausalNetwork, VocabularyShape, WordNetwork
from firth.runtime.run import Run

LARGE_VOCABULARY = 30_000


@dataclass(frozen=True)
class WordModelTraining:
    """A run whose settings have been checked, before the text is read."""

    method: WordModelMethod
    hardware: Hardware
    run: Run
    earlier: WordModelParts | None = None  # a start of the same method
    start_table: StartTable | None = None  # of any other start, or of one with frozen words

    @classmethod
    def planned(cls, method: WordModelMethod, run: Run) -> "WordModelTraining":
        return cls(method, Hardware.choose(run.hardware.device, run.hardware.precision), run)

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> "WordModelTraining":
        if isinstance(start, WordModel) and start.parts.method.name == self.method.name:
            training = replace(self, method=_with_network_of(start.parts, self.method), earlier=start.parts)
            if freeze is False:
                return training
        else:
            dim = table_of(start).dim
            if self.method.dim not in (None, dim):
                raise InvalidValueError(f"The start has dim {dim}, not {self.method.dim}. Leave out {option('dim')}.")
            training = replace(self, method=replace(self.method, dim=dim))
        if not training.method.has_table:
            raise InvalidValueError(
                "A model that reads characters has no table of words to start or to freeze. "
                "Set characters to False (--no-characters)."
            )
        return replace(training, start_table=StartTable.of(start, freeze))

    def reading_options(self, **given: Any) -> dict[str, Any]:
        refuse_stop_words(given, self.method.name)
        given["run_rules"] = self.run.checkpoints.text_rules
        tokenizer = self._start_tokenizer()
        return reading_options(tokenizer, **given) if tokenizer else given

    def train(self, corpus: Any, dev: Any) -> WordModel:
        text, lexicon = self._read(corpus)
        stream = lexicon.stream(text)
        if dev is None:
            stream, held_out = stream.split()
        else:
            held_out = lexicon.read(dev)
        method = self._with_defaults(lexicon, stream)
        self.run.checkpoints.require(**text.facts(), dev=lambda: held_out and digest([held_out.ids]))

        with self.hardware.reserved(self.run):
            network = self._first_network(method, lexicon, stream).to(self.hardware.device)
            job = self._job(network, method, stream, held_out)
            if self.start_table and network.table:
                restore_frozen_rows = self.start_table.apply(network.table, lexicon.words, fills=not self.earlier)
                job = replace(job, after_step=restore_frozen_rows)
            record = Trainer(job, method, self.hardware, self.run).fit()

        earlier_runs = self.earlier.history if self.earlier else []
        history = [*earlier_runs, self._facts(text, held_out) | record]
        return WordModel(WordModelParts(method, lexicon, network, history), replace(self.hardware, precision="float32"))

    def _start_tokenizer(self) -> Tokenizer | None:
        if self.earlier:
            return self.earlier.lexicon.tokenizer
        if self.start_table:
            return self.start_table.model.tokenizer.without_stop_words()
        return None

    def _read(self, corpus: Any) -> tuple[IndexedText, Lexicon]:
        text = as_corpus(corpus, self.run.progress, threads=self.run.threads, **self.reading_options()).indexed
        text = with_every_word(text, self.method.name)
        if self.earlier:
            old = self.earlier.lexicon
            text = adopted(text, old.tokenizer).rechosen(old.ids)
            return text, old.with_words_of(text)
        tokenizer = self._start_tokenizer()
        if tokenizer and tokenizer.phrases:
            text = adopted(text, tokenizer).rechosen()
        text = as_in_run(text, self.run.checkpoints.text_rules)
        return text, Lexicon(text.words, text.counts, text.tokenizer)

    def _with_defaults(self, lexicon: Lexicon, stream: Stream) -> WordModelMethod:
        method = self.method
        batch_tokens = method.usual_batch
        if lexicon.classes >= LARGE_VOCABULARY:  # each step updates every word's weights, so steps must be fewer
            batch_tokens *= 2
        epochs = None if self.run.minutes else usual_epochs(stream.tokens)
        return replace(
            method,
            dim=method.dim or method.usual_dim,
            epochs=method.epochs or epochs,
            batch_tokens=method.batch_tokens or batch_tokens,
        )

    def _first_network(self, method: WordModelMethod, lexicon: Lexicon, stream: Stream) -> WordNetwork:
        if self.earlier and not self.earlier.is_published:
            clusters = self.earlier.clusters
        else:
            clusters = cluster_starts(lexicon.classes, method.softmax)
        network = new_network(method, VocabularyShape(lexicon.classes, clusters))
        assert network.output
        network.output.start_as_unigram_model(_class_counts(stream, lexicon.classes))
        if self.earlier:
            weights = network.state_dict()
            for name, old in self.earlier.network.state_dict().items():
                weights[name][: len(old)] = old  # rows past the old ones belong to new words
        return network

    def _job(self, network: WordNetwork, method: WordModelMethod, stream: Stream, held_out: Stream | None) -> Job:
        assert method.batch_tokens
        # Each batch of a causal network goes on from the last, so processes share out the text and not the batches.
        is_causal = isinstance(network, CausalNetwork)
        cluster = self.run.cluster
        own_stream = stream.shard(cluster.rank, cluster.size) if is_causal else stream
        return Job(
            network=network,
            loss=network.loss,
            batches=partial(network.batches, own_stream, method.batch_tokens),
            tokens=stream.tokens,
            dev_batches=partial(network.batches, held_out, method.batch_tokens, None) if held_out else None,
            is_sharded=is_causal,
        )

    def _facts(self, text: IndexedText, held_out: Stream | None) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "tokens": len(text.ids),
            "dev_tokens": held_out.tokens if held_out else 0,
            "threads": self.run.threads,
            "seed": self.run.seed,
        }
        if self.earlier:
            facts["start"] = self.earlier.method.name
        elif self.start_table:
            facts["start"] = self.start_table.model.method or "imported"
        return facts


def _class_counts(stream: Stream, classes: int) -> torch.Tensor:
    counts, of_unknown_words = np.split(count_ids(stream.ids, len(stream.spellings)), [classes])
    counts[UNKNOWN] += of_unknown_words.sum()
    return torch.from_numpy(counts)


def _with_network_of(earlier: WordModelParts, method: WordModelMethod) -> WordModelMethod:
    """The fields that shape the network are the start's. Asking for other values is a mistake."""
    old = asdict(earlier.method)
    defaults = {field.name: field.default for field in fields(method)}
    for name in method.shaping:
        asked = getattr(method, name)
        if asked not in (defaults[name], old[name]):
            raise InvalidValueError(f"The start has {name} {old[name]}, not {asked}. Leave out {option(name)}.")
    return replace(method, **{name: old[name] for name in method.shaping})
