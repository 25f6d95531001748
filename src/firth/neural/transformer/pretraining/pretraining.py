"""Pretrains a GPT or a BERT: from nothing, or on from a published or saved one."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option
from firth.base.options import MIN_COUNT
from firth.data.corpus.corpus import Corpus, as_corpus
from firth.data.corpus.indexed import count_ids
from firth.data.pieces import piece_learning
from firth.data.pieces.piece_tokenizer import MASK
from firth.data.pieces.template import Frame, Template
from firth.data.text.vocabulary import Word
from firth.formats.huggingface import model_config, sentence_modules
from firth.methods.transformers import BERT, SIZES, TransformerMethod
from firth.models.encoder import Encoder
from firth.neural.engines.hardware import Hardware
from firth.neural.training.trainer import Job, Trainer, usual_epochs
from firth.neural.transformer.causal import line_end
from firth.neural.transformer.pretraining import weights
from firth.neural.transformer.pretraining.objective import Objective, PackedBatch
from firth.neural.transformer.pretraining.piece_text import LEAST_DOCUMENTS, PieceText
from firth.neural.transformer.transformer import Architecture
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.run import Run

USUAL_WINDOW, HEAD_DIM, LARGER_BATCH = 128, 64, 2048
MUON_RATE, NEW_RATE, START_RATE = 0.8, 0.4, 0.04  # divided by dim
MUON_TOKENS = 8  # in a step, for each of dim. With fewer, Muon takes too large a share of the step
SAMPLE_WORDS = 4_000_000  # that the pieces are learnt from
VALIDATION_WORK, LEAST_VALIDATED = 2e11, 12_000  # weights times pieces; pieces


@dataclass(frozen=True)
class Pretraining:
    """A run whose settings have been checked, before the text is read."""

    method: TransformerMethod
    hardware: Hardware
    run: Run
    earlier: TransformerParts | None = None

    @classmethod
    def planned(cls, method: TransformerMethod, run: Run) -> "Pretraining":
        return cls(method, Hardware.choose(*run.hardware), run)

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> "Pretraining":
        method, name = self.method, start.info()["method"] or "imported vectors"
        if not (isinstance(start, TransformerModel) and name == method.name):
            raise InvalidValueError(f"{method.name} goes on only from a {method.name}, and the start is {name}.")
        shape = start.parts.shape
        size = next((name for name, numbers in SIZES.items() if numbers == (shape.layers, shape.dim)), "of its own")
        for field, value in (("size", size), *((field, getattr(shape, field)) for field in method.shaping[1:])):
            if (asked := getattr(method, field)) not in (None, value):
                raise InvalidValueError(f"The start has {field} {value}, not {asked}. Leave out {option(field)}.")
        if (method.window or 0) > shape.positions:
            raise InvalidValueError(f"The start reads {shape.positions} pieces at once. Lower {option('window')}.")
        if isinstance(method, BERT) and start.parts.mask is None:
            raise InvalidValueError(f"The start's vocabulary has no {MASK}, so it cannot be trained on masked words.")
        single, pair = start.parts.template.single, start.parts.template.pair
        if isinstance(method, BERT) and not len(single.before) == len(single.after) == 1:
            raise InvalidValueError("The start's tokenizer does not put a text between [CLS] and [SEP]. Use another.")
        if method.add_terms and not start.parts.tokenizer.takes_terms:
            raise InvalidValueError(f"The start's kind of pieces takes no terms. Leave out {option('add_terms')}.")
        if self._pairs and (shape.segments < 2 or pair != Frame.of_two(single.before, single.after, [])):
            raise InvalidValueError("The start cannot read pairs. Set next_sentence to False (--no-next-sentence).")
        return replace(self, earlier=start.parts)

    def reading_options(self, **given: Any) -> dict[str, Any]:
        for name, harmless in (("phrases", (False,)), ("max_words", ()), ("min_count", (1, MIN_COUNT))):
            if given.get(name) not in (None, *harmless):
                raise InvalidValueError(f"{self.method.name} reads word pieces. Leave out {option(name)}.")
        if self.method.add_terms and not self.earlier:
            raise InvalidValueError(f"{option('add_terms')} adds to a start's pieces. Name one: {option('start')}.")
        usual = self.method.lowercases and given.get("tokenizer") != "whitespace"
        lowercase = self.earlier.tokenizer.lowercase if self.earlier else usual
        if self.earlier and given.get("lowercase") not in (None, lowercase):
            cure = f"Start from a copy that was converted with {option('lowercase')}, or leave that out."
            raise InvalidValueError(f"Letter case is a part of the start's tokenizer. {cure}")
        return given | {
            "min_count": 1,
            "learns_words": False,
            "run_rules": self.run.checkpoints.text_rules,
            "lowercase": lowercase if given.get("lowercase") is None else given["lowercase"],
        }

    def train(self, corpus: Any, dev: Any) -> TransformerModel:
        corpus = as_corpus(corpus, self.run.progress, threads=self.run.threads, **(options := self.reading_options()))
        dev = None if dev is None else as_corpus(dev, False, **options)
        for source, least in ((corpus, 2 if dev else LEAST_DOCUMENTS), (dev, 2)):
            self._require_documents(source, least)
        with self.hardware.reserved(self.run):
            parts = self._continued(self.earlier, corpus) if self.earlier else self._new(corpus)
            whole = self._pieces(corpus, parts)
            text, held_out = (whole, self._pieces(dev, parts)) if dev else whole.split()
            self.run.checkpoints.require(
                **corpus.indexed.facts() | {"corpus": lambda: digest([whole.ids, whole.document_starts])}
            )
            self.run.checkpoints.require(dev=lambda: held_out and digest([held_out.ids]))
            method = self._with_defaults(parts.shape, len(text.ids))
            if not (self.earlier and "masked_word" in self.earlier.shape.outputs):
                counts = count_ids(text.ids, parts.shape.pieces)
                weights.start_as_unigram_model(parts.network, torch.from_numpy(counts))
            parts.network.to(self.hardware.device).set_dropout(method.dropout)
            record = self._fit(resolve_name(method.implementation)(parts, method, not self.earlier), text, held_out)
        parts.network.requires_grad_(False)
        facts = {
            "tokens": len(whole.ids),
            "threads": self.run.threads,
            "seed": self.run.seed,
            "settings": asdict(method),
        }
        return TransformerModel(replace(parts, history=[*parts.history, facts | record]), self.hardware)

    @property
    def _pairs(self) -> bool:
        return isinstance(self.method, BERT) and self.method.next_sentence

    def _require_documents(self, corpus: Corpus | None, least: int) -> None:
        if self._pairs and corpus and corpus.documents < least:
            raise InvalidValueError(
                f"Next-sentence training needs {least} documents, and this text has {corpus.documents}. Put blank "
                f"lines between them, set {option('documents')}, or set next_sentence to False (--no-next-sentence)."
            )

    def _new(self, corpus: Corpus) -> TransformerParts:
        method, is_bert = self.method, isinstance(self.method, BERT)
        layers, dim = SIZES[method.size or "tiny"]
        dim = method.dim or dim
        heads = method.heads or next(count for count in range(max(dim // HEAD_DIM, 1), 0, -1) if dim % count == 0)
        replace(method, dim=dim, heads=heads)  # refuses heads that do not divide it
        sample = [line for _, line in islice(corpus.written_lines(), 0, None, -(-corpus.tokens // SAMPLE_WORDS))]
        learn = piece_learning.learn_word_pieces if is_bert else piece_learning.learn_byte_pairs
        tokenizer = learn(sample, corpus.tokens, method.pieces, corpus.indexed.tokenizer)
        config = model_config.new_config("bert" if is_bert else "gpt2")
        shape = Architecture(
            family=config["model_type"],
            pieces=len(tokenizer),
            positions=method.window or USUAL_WINDOW,
            dim=dim,
            hidden=4 * dim,
            layers=method.layers or layers,
            heads=heads,
            activation="gelu",
            epsilon=1e-5,
            segments=2 * is_bert,
            outputs=self._outputs(),
        )
        template = Template.usual(tokenizer, shape.is_causal, has_segments=is_bert)
        network = weights.new_network(shape)
        return TransformerParts(
            network, tokenizer, template, sentence_modules.plain(), config, [], self.run.checkpoints.text_rules
        )

    def _continued(self, earlier: TransformerParts, corpus: Corpus) -> TransformerParts:
        tokenizer, origins = earlier.tokenizer, list[list[int]]()
        if self.method.add_terms:
            frequent = corpus.words[: (corpus.counts >= piece_learning.LEAST_TERM_COUNT).sum()]
            terms = dict.fromkeys([*corpus.indexed.tokenizer.terms, *frequent])
            tokenizer, origins = piece_learning.with_terms(tokenizer, terms, self.method.add_terms)
        outputs = list(dict.fromkeys(earlier.shape.outputs + self._outputs()))
        network = weights.continued(earlier.network, outputs, len(earlier.tokenizer), origins)
        template = replace(earlier.template, has_segments=True) if self._pairs else earlier.template
        pooling = sentence_modules.after_training(earlier.pooling)
        rules = self.run.checkpoints.text_rules
        return replace(earlier, network=network, tokenizer=tokenizer, template=template, pooling=pooling, rules=rules)

    def _outputs(self) -> list[str]:
        return ["pooler", "masked_word", *["next_sentence"] * self._pairs] if isinstance(self.method, BERT) else []

    def _pieces(self, corpus: Corpus, parts: TransformerParts) -> PieceText:
        words = corpus.indexed.tokenizer if isinstance(self.method, BERT) and self.method.whole_words else None
        text = PieceText.of(
            corpus.written_lines(), parts.tokenizer, [line_end(parts)] if parts.shape.is_causal else [], words
        )
        if np.diff(text.document_starts).max(initial=0) < 2 or (self._pairs and text.documents < 2):
            raise InvalidValueError("No document has two word pieces, so there is nothing to learn. Give more text.")
        return text

    def _with_defaults(self, shape: Architecture, pieces: int) -> TransformerMethod:
        method = self.method
        window = method.window or min(USUAL_WINDOW, shape.positions)
        usual = method.usual_batch if shape.dim <= 128 else LARGER_BATCH
        batch = method.batch_tokens or min(usual, max(pieces // 32, window))
        rate = START_RATE if self.earlier else MUON_RATE if self._uses_muon(shape, batch) else NEW_RATE
        return replace(
            method,
            window=window,
            epochs=method.epochs or (None if self.run.minutes else 1 if self.earlier else usual_epochs(pieces)),
            learning_rate=method.learning_rate or rate / max(shape.dim, 128),
            batch_tokens=batch,
        )

    def _uses_muon(self, shape: Architecture, batch_tokens: int) -> bool:
        """BERT's gradients come from few of its pieces, and with Muon it learns more slowly."""
        return shape.is_causal and not self.earlier and batch_tokens * self.method.accumulate >= MUON_TOKENS * shape.dim

    def _fit(self, objective: Objective, text: PieceText, held_out: PieceText | None) -> dict[str, Any]:
        network, hardware = objective.parts.network, self.hardware
        validation = _validation(objective, held_out) if held_out else []

        @torch.no_grad()
        def scores() -> dict[str, float]:
            network.eval()
            with hardware.autocast():
                return objective.scores(batch.to(hardware.device) for batch in validation)

        before = {"held_out_before": scores()} if self.earlier and validation else {}
        uses_muon = self._uses_muon(network.shape, objective.method.batch_tokens)
        job = Job(
            network,
            objective.loss,
            lambda random: objective.batches(text, random, lambda: trainer.done),
            len(text.ids),
            (lambda: validation) if validation else None,
            for_muon=[weight for weight in network.blocks.parameters() if weight.ndim > 1 and uses_muon],
            counters=objective.counters,
        )
        trainer: Trainer = Trainer(job, objective.method, hardware, self.run)
        record = trainer.fit() | {"dev_tokens": sum(batch.tokens for batch in validation)}
        return record | before | ({"held_out": scores()} if validation else {})


def _validation(objective: Objective, held_out: PieceText) -> list[PackedBatch]:
    """The same examples and masks at every check, and at any `mask_rate`. A large network gets fewer."""
    if isinstance(objective.method, BERT):
        objective = type(objective)(objective.parts, replace(objective.method, mask_rate=BERT.mask_rate), False)
    size = sum(weight.numel() for weight in objective.parts.network.parameters())
    left, batches = max(VALIDATION_WORK / size, LEAST_VALIDATED), []
    for batch in objective.batches(held_out, np.random.default_rng(0), lambda: 1):
        batches.append(batch)
        if (left := left - batch.tokens) <= 0:
            break
    return batches
