"""Trains a word-level language model: from nothing, with its table from static vectors, or on from an earlier one."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import torch

from firth.base.arrays import Flags, Float32s
from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option
from firth.data.corpus.adoption import adopted, as_in_run, reading_options
from firth.data.corpus.corpus import as_corpus
from firth.data.corpus.indexed import IndexedText, count_ids
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Word
from firth.methods.neural import WordModelMethod
from firth.models.encoder import Encoder
from firth.models.lookup_tables import table_of
from firth.models.vectors.lookup import Lookup, frozen_rows
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import require_dense
from firth.neural.engines.hardware import Hardware
from firth.neural.layers.softmax import cluster_starts
from firth.neural.training.trainer import Job, Trainer, usual_epochs
from firth.neural.word_level.streams import FIRST_WORD, UNKNOWN, Lexicon, Stream
from firth.neural.word_level.word_model import WordModel
from firth.neural.word_level.word_model_parts import WordModelParts, build
from firth.neural.word_level.word_network import TABLE_SCALE, CausalNetwork, Network, Shape
from firth.runtime.run import Run

LARGE_VOCABULARY = 30_000


@dataclass(frozen=True)
class WordModelTraining:
    """A run whose settings have been checked, before the text is read."""

    method: WordModelMethod
    hardware: Hardware
    run: Run
    earlier: WordModelParts | None = None
    table: StaticModel | None = None  # of the start
    frozen: Flags | None = None  # of its rows

    @classmethod
    def planned(cls, method: WordModelMethod, run: Run) -> "WordModelTraining":
        return cls(method, Hardware.choose(*run.hardware), run)

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> "WordModelTraining":
        if isinstance(start, WordModel) and start.parts.method.name == self.method.name:
            plan = replace(self, method=_with_network_of(start.parts, self.method), earlier=start.parts)
            if freeze is False:
                return plan
        else:
            if self.method.dim not in (None, dim := table_of(start).dim):
                raise InvalidValueError(f"The start has dim {dim}, not {self.method.dim}. Leave out {option('dim')}.")
            plan = replace(self, method=replace(self.method, dim=dim))
        if not plan.method.has_table:
            raise InvalidValueError(
                "A model that reads characters has no table of words to start or to freeze. "
                "Set characters to False (--no-characters)."
            )
        table = table_of(start).parts
        require_dense(table.storage, "to go on from")
        table.verify()
        return replace(plan, table=table, frozen=frozen_rows(table, freeze))

    def reading_options(self, **given: Any) -> dict[str, Any]:
        given["run_rules"] = self.run.checkpoints.text_rules
        return reading_options(self._tokenizer, **given) if self._tokenizer else given

    def train(self, corpus: Any, dev: Any) -> WordModel:
        text = as_corpus(corpus, self.run.progress, threads=self.run.threads, **self.reading_options()).indexed
        if self.earlier:
            text = adopted(text, self.earlier.lexicon.tokenizer).rechosen(self.earlier.lexicon.ids)
            lexicon = self.earlier.lexicon.with_words_of(text)
        else:
            if self.table and self.table.tokenizer.phrases:
                text = adopted(text, self.table.tokenizer).rechosen()
            text = as_in_run(text, self.run.checkpoints.text_rules)
            lexicon = Lexicon(text.words, text.counts, text.tokenizer)
        whole = lexicon.stream(text)
        stream, held_out = whole.split() if dev is None else (whole, lexicon.read(dev))
        method, cluster = self._with_defaults(lexicon, stream), self.run.cluster
        self.run.checkpoints.require(**text.facts(), dev=lambda: held_out and digest([held_out.ids]))
        with self.hardware.reserved(self.run):
            network = self._network(method, lexicon, stream)
            is_causal = isinstance(network, CausalNetwork)  # each of its batches goes on from the last
            own = stream.share(cluster.rank, cluster.size) if is_causal else stream
            job = Job(
                network,
                network.loss,
                lambda random: network.batches(own, method.batch_tokens or 1, random),
                stream.tokens,
                (lambda: network.batches(held_out, method.batch_tokens or 1, None)) if held_out else None,
                self._fill_table(network.to(self.hardware.device), lexicon),
                is_shared_out=is_causal,
            )
            record = Trainer(job, method, self.hardware, self.run).fit()
        history = [*(self.earlier.history if self.earlier else []), self._facts(text, held_out) | record]
        return WordModel(WordModelParts(method, lexicon, network, history), replace(self.hardware, precision="float32"))

    @property
    def _tokenizer(self) -> Tokenizer | None:
        return self.earlier.lexicon.tokenizer if self.earlier else self.table.tokenizer if self.table else None

    def _facts(self, text: IndexedText, held_out: Stream | None) -> dict[str, Any]:
        start = self.earlier.method.name if self.earlier else self.table and (self.table.method or "imported")
        sizes = {"tokens": len(text.ids), "dev_tokens": held_out.tokens if held_out else 0}
        return sizes | {"threads": self.run.threads, "seed": self.run.seed} | ({"start": start} if start else {})

    def _with_defaults(self, lexicon: Lexicon, stream: Stream) -> WordModelMethod:
        """Each step updates every word's weights, so a large vocabulary needs large batches to be worth it."""
        method = self.method
        return replace(
            method,
            dim=method.dim or method.usual_dim,
            epochs=method.epochs or (None if self.run.minutes else usual_epochs(stream.tokens)),
            batch_tokens=method.batch_tokens or method.usual_batch * (1 if lexicon.classes < LARGE_VOCABULARY else 2),
        )

    def _network(self, method: WordModelMethod, lexicon: Lexicon, stream: Stream) -> Network:
        old = self.earlier
        clusters = old.clusters if old and not old.is_published else cluster_starts(lexicon.classes, method.softmax)
        network = build(method, Shape(lexicon.classes, clusters))
        counts, unknown = np.split(count_ids(stream.ids, len(stream.spellings)), [lexicon.classes])
        counts[UNKNOWN] += unknown.sum()
        assert network.output
        network.output.start_at(torch.from_numpy(counts))
        weights = network.state_dict()
        for name, weight in old.network.state_dict().items() if old else ():
            weights[name][: len(weight)] = weight  # rows past the old ones are new words'
        return network

    def _fill_table(self, network: Network, lexicon: Lexicon) -> Callable[[], None]:
        """Returns what puts the frozen rows back after a step."""
        if self.table is None or self.frozen is None or network.table is None:
            return lambda: None
        lookup, table = Lookup(self.table), network.table.weight.detach()[FIRST_WORD:]
        vectors, known = lookup.vectors(lexicon.words)
        if not known.any():
            raise InvalidValueError(f"The corpus has no word of the {option('start')}. Check its language and case.")
        frozen = np.flatnonzero([(row := lookup.row(word)) is not None and self.frozen[row] for word in lexicon.words])
        if not len(frozen):
            vectors *= TABLE_SCALE / (_root_mean_square(vectors[known]) or 1)
        rows, places = torch.from_numpy(vectors).to(table.device), torch.from_numpy(frozen).to(table.device)
        if not self.earlier:
            table[torch.from_numpy(known)] = rows[torch.from_numpy(known)]
        kept = rows[places]

        def restore() -> None:
            table[places] = kept

        return restore


def _root_mean_square(values: Float32s) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))


def _with_network_of(earlier: WordModelParts, method: WordModelMethod) -> WordModelMethod:
    """The fields that shape the network are the start's. Asking for other values is a mistake."""
    old, usual = asdict(earlier.method), {field.name: field.default for field in fields(method)}
    for name in method.shaping:
        if (asked := getattr(method, name)) not in (usual[name], old[name]):
            raise InvalidValueError(f"The start has {name} {old[name]}, not {asked}. Leave out {option(name)}.")
    return replace(method, **{name: old[name] for name in method.shaping})
