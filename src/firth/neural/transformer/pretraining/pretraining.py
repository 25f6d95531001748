"""Pretrains a GPT or a BERT: from nothing, or on from a published or saved one."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from torch import Tensor

from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option
from firth.base.options import MIN_COUNT
from firth.data.corpus.adoption import warn_of_kept_stop_words
from firth.data.corpus.corpus import Corpus, as_corpus
from firth.data.text.vocabulary import Word
from firth.methods.transformers import SIZES, TransformerMethod
from firth.models.encoder import Encoder
from firth.models.planning import refuse_stop_words
from firth.neural.engines.hardware import Hardware
from firth.neural.training.job import Job
from firth.neural.training.trainer import Trainer, usual_epochs
from firth.neural.transformer.causal import line_end
from firth.neural.transformer.pretraining.first_model import USUAL_WINDOW, continued_model, new_model
from firth.neural.transformer.pretraining.objective import PretrainingObjective
from firth.neural.transformer.pretraining.packing import PackedBatch
from firth.neural.transformer.pretraining.piece_text import LEAST_DOCUMENTS, PieceText
from firth.neural.transformer.pretraining.weights import LEAST_DIM
from firth.neural.transformer.transformer import Architecture
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.run import Run

# The usual learning rates, times dim.
MUON_RATE = 0.8
NEW_RATE = 0.4
START_RATE = 0.04

WIDE_NETWORK_BATCH = 2048  # tokens, for a network that is wider than the least
LEAST_BATCHES = 32  # in an epoch, since a small text needs steps too
MUON_TOKENS_PER_DIM = 8  # in a step. With fewer, Muon takes too large a share of the step's time
PAIR_DOCUMENTS = 2  # the least that a pair with a foreign text can be drawn from
VALIDATION_WORK = 2e11  # weights times pieces
LEAST_VALIDATED_PIECES = 12_000

# Options of reading that choose words, with the values of each that leave a text as it is.
_WORD_OPTIONS = {"phrases": (None, False), "max_words": (None,), "min_count": (None, 1, MIN_COUNT)}


@dataclass(frozen=True)
class Pretraining:
    """A run whose settings have been checked, before the text is read."""

    method: TransformerMethod
    hardware: Hardware
    run: Run
    start: TransformerParts | None = None

    @classmethod
    def planned(cls, method: TransformerMethod, run: Run) -> "Pretraining":
        return cls(method, Hardware.choose(run.hardware.device, run.hardware.precision), run)

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> "Pretraining":
        method = self.method
        is_causal = self._objective_type.family.is_causal
        if not (isinstance(start, TransformerModel) and start.parts.architecture.is_causal == is_causal):
            name = start.info()["method"] or "imported vectors"
            raise InvalidValueError(f"{method.name} goes on only from a {method.name}, and the start is {name}.")
        _require_size_of(start.parts.architecture, method)
        self._objective_type.check_start(method, start.parts)
        if method.add_terms and not start.parts.tokenizer.takes_terms:
            raise InvalidValueError(f"The start's kind of pieces takes no terms. Leave out {option('add_terms')}.")
        return replace(self, method=self._objective_type.suited_to(method, start.parts), start=start.parts)

    def reading_options(self, **given: Any) -> dict[str, Any]:
        options = written_text_options(given, self.method.name, self.start, self.run)
        if self.method.add_terms and not self.start:
            raise InvalidValueError(f"{option('add_terms')} adds to a start's pieces. Name one: {option('start')}.")
        if options.get("lowercase") is None:
            options["lowercase"] = self.method.lowercases and given.get("tokenizer") != "whitespace"
        return options

    def train(self, corpus: Any, dev: Any) -> TransformerModel:
        corpus, dev = self._read(corpus, dev)
        with self.hardware.reserved(self.run):
            parts = self._first_model(corpus)
            whole = self._as_pieces(corpus, parts)
            if dev:
                text = whole
                held_out: PieceText | None = self._as_pieces(dev, parts)
            else:
                text, held_out = whole.split()
            self._require_same_text(corpus, whole, held_out)

            method = self._with_defaults(parts.architecture, len(text.ids))
            objective = self._objective_type(parts, method, is_new=self.start is None)
            objective.initialize_heads(text, trained_heads=self.start.architecture.outputs if self.start else [])
            parts.network.to(self.hardware.device)
            parts.network.set_dropout(method.dropout)
            record = self._fit(objective, text, held_out)
        parts.network.requires_grad_(False)
        facts = {
            "tokens": len(whole.ids),
            "threads": self.run.threads,
            "seed": self.run.seed,
            "settings": asdict(method),
        }
        return TransformerModel(replace(parts, history=[*parts.history, facts | record]), self.hardware)

    @property
    def _objective_type(self) -> type[PretrainingObjective]:
        return resolve_name(self.method.implementation)

    @property
    def _reads_pairs(self) -> bool:
        return self._objective_type.reads_pairs(self.method)

    def _read(self, source: Any, dev_source: Any) -> tuple[Corpus, Corpus | None]:
        options = self.reading_options()
        corpus = as_corpus(source, self.run.progress, threads=self.run.threads, **options)
        warn_of_kept_stop_words(corpus.indexed, self.method.name)
        if dev_source is None:
            self._require_documents(corpus, LEAST_DOCUMENTS)
            return corpus, None
        dev = as_corpus(dev_source, progress=False, **options)
        self._require_documents(corpus, PAIR_DOCUMENTS)
        self._require_documents(dev, PAIR_DOCUMENTS)
        return corpus, dev

    def _require_documents(self, corpus: Corpus, least: int) -> None:
        if self._reads_pairs and corpus.documents < least:
            raise InvalidValueError(
                f"Next-sentence training needs {least} documents, and this text has {corpus.documents}. Put blank "
                f"lines between them, set {option('documents')}, or set next_sentence to False (--no-next-sentence)."
            )

    def _first_model(self, corpus: Corpus) -> TransformerParts:
        rules = self.run.checkpoints.text_rules
        if self.start:
            return continued_model(self.start, self.method, self._objective_type, corpus, rules)
        return new_model(self.method, self._objective_type, corpus, rules)

    def _as_pieces(self, corpus: Corpus, parts: TransformerParts) -> PieceText:
        text = PieceText.of(
            corpus.written_lines(),
            parts.tokenizer,
            line_end=[line_end(parts)] if parts.architecture.is_causal else [],
            words=corpus.indexed.tokenizer if self._objective_type.needs_word_starts(self.method) else None,
        )
        longest_document = np.diff(text.document_starts).max(initial=0)
        if longest_document < 2 or (self._reads_pairs and text.documents < PAIR_DOCUMENTS):
            raise InvalidValueError("No document has two word pieces, so there is nothing to learn. Give more text.")
        return text

    def _require_same_text(self, corpus: Corpus, whole: PieceText, held_out: PieceText | None) -> None:
        """As the checkpoint has, if the run goes on from one."""
        facts = corpus.indexed.facts()
        facts["corpus"] = lambda: digest([whole.ids, whole.document_starts])
        facts["dev"] = lambda: held_out and digest([held_out.ids])
        self.run.checkpoints.require(**facts)

    def _with_defaults(self, architecture: Architecture, pieces: int) -> TransformerMethod:
        """`pieces` is the length of the text."""
        method = self.method
        window = method.window or min(USUAL_WINDOW, architecture.positions)
        usual_batch = method.usual_batch if architecture.dim <= LEAST_DIM else WIDE_NETWORK_BATCH
        batch_tokens = method.batch_tokens or min(usual_batch, max(pieces // LEAST_BATCHES, window))
        return replace(
            method,
            window=window,
            epochs=method.epochs or self._usual_epochs(pieces),
            learning_rate=method.learning_rate or self._usual_rate(architecture, batch_tokens),
            batch_tokens=batch_tokens,
        )

    def _usual_epochs(self, pieces: int) -> int | None:
        if self.run.minutes:
            return None
        return 1 if self.start else usual_epochs(pieces)

    def _usual_rate(self, architecture: Architecture, batch_tokens: int) -> float:
        if self.start:
            rate = START_RATE
        elif self._uses_muon(architecture, batch_tokens):
            rate = MUON_RATE
        else:
            rate = NEW_RATE
        return rate / max(architecture.dim, LEAST_DIM)

    def _uses_muon(self, architecture: Architecture, batch_tokens: int) -> bool:
        """BERT's gradients come from few of its pieces, and with Muon it learns more slowly."""
        step_tokens = batch_tokens * self.method.accumulate
        return architecture.is_causal and not self.start and step_tokens >= MUON_TOKENS_PER_DIM * architecture.dim

    def _muon_weights(self, objective: PretrainingObjective) -> list[Tensor]:
        network = objective.parts.network
        if not self._uses_muon(network.architecture, objective.batch_tokens):
            return []
        return [weight for weight in network.blocks.parameters() if weight.ndim > 1]

    def _fit(self, objective: PretrainingObjective, text: PieceText, held_out: PieceText | None) -> dict[str, Any]:
        """Returns the history of the run."""
        validation = _validation_batches(objective, held_out) if held_out else []
        scores = {}
        if validation and self.start:
            scores["held_out_before"] = self._scores(objective, validation)

        def batches(random: np.random.Generator) -> Iterator[PackedBatch]:
            return objective.batches(text, random, trainer.share_done)

        job = Job(
            network=objective.parts.network,
            loss=objective.loss,
            batches=batches,
            tokens=len(text.ids),
            dev_batches=(lambda: validation) if validation else None,
            muon_weights=self._muon_weights(objective),
            counters=objective.counters,
        )
        trainer = Trainer(job, objective.method, self.hardware, self.run)
        record = trainer.fit()
        record["dev_tokens"] = sum(batch.tokens for batch in validation)
        if validation:
            scores["held_out"] = self._scores(objective, validation)
        return record | scores

    @torch.no_grad()
    def _scores(self, objective: PretrainingObjective, batches: list[PackedBatch]) -> dict[str, float]:
        objective.parts.network.eval()
        with self.hardware.autocast():
            return objective.scores(batch.to(self.hardware.device) for batch in batches)


def written_text_options(
    given: dict[str, Any], subject: str, start: TransformerParts | None, run: Run
) -> dict[str, Any]:
    """The options of reading for a model of word pieces, which needs the text as it was written."""
    refuse_stop_words(given, subject)
    for name, harmless in _WORD_OPTIONS.items():
        if given.get(name) not in harmless:
            raise InvalidValueError(f"{subject} reads word pieces. Leave out {option(name)}.")
    options = given | {"min_count": 1, "learns_words": False, "run_rules": run.checkpoints.text_rules}
    if start is None:
        return options
    if given.get("lowercase") not in (None, start.tokenizer.lowercase):
        cure = f"Start from a copy that was converted with {option('lowercase')}, or leave that out."
        raise InvalidValueError(f"Letter case is a part of the start's tokenizer. {cure}")
    return options | {"lowercase": start.tokenizer.lowercase}


def _require_size_of(architecture: Architecture, method: TransformerMethod) -> None:
    """The fields that shape the network are the start's. Asking for other values is a mistake."""
    names_of_sizes = {numbers: name for name, numbers in SIZES.items()}
    fixed = asdict(architecture) | {"size": names_of_sizes.get((architecture.layers, architecture.dim), "of its own")}
    for field in method.shaping:
        asked = getattr(method, field)
        if asked not in (None, fixed[field]):
            raise InvalidValueError(f"The start has {field} {fixed[field]}, not {asked}. Leave out {option(field)}.")
    if method.window and method.window > architecture.positions:
        raise InvalidValueError(f"The start reads {architecture.positions} pieces at once. Lower {option('window')}.")


def _validation_batches(objective: PretrainingObjective, held_out: PieceText) -> list[PackedBatch]:
    """The same examples and masks serve at every validation. A large network gets fewer."""
    size = sum(weight.numel() for weight in objective.parts.network.parameters())
    wanted = max(VALIDATION_WORK / size, LEAST_VALIDATED_PIECES)
    batches = []
    pieces = 0
    for batch in objective.for_validation().batches(held_out, np.random.default_rng(0), done=lambda: 1):
        batches.append(batch)
        pieces += batch.tokens
        if pieces >= wanted:
            break
    return batches
