"""Static vectors from a contextual model: each word's mean over its contexts (Bommasani, Davis and Cardie 2020).

Reading a whole corpus would spend nearly all of the time on frequent words. So the text is cut into short passages,
and a passage is read only for a word that still lacks contexts. All of its words gain one.
"""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, check_integer, option, warn
from firth.base.options import Layer
from firth.data.corpus.adoption import adopted, reading_options
from firth.data.corpus.corpus import as_corpus
from firth.data.corpus.indexed import IndexedText
from firth.data.text.vocabulary import Vocabulary
from firth.models.language_model import LanguageModel
from firth.models.vectors.piece_vectors import PieceVectors
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks
from firth.models.vectors.vectors import Vectors
from firth.runtime.machine import require_memory
from firth.runtime.progress import progress_bar
from firth.runtime.run import Run
from firth.static.training.passages import needed_passages

PASSAGES_AT_ONCE = 256
DEPTH = 1 / 6  # of the default layer. Early layers keep most of a word's own meaning, and cost least
USUAL_DIM = 256
MOST_CONTEXTS = 1000
TINY_VARIANCE = 1e-12  # avoids a division by zero where all words have the same mean


@dataclass(frozen=True, kw_only=True)
class Distillation:
    """A run whose settings have been checked, before the text is read."""

    model: LanguageModel
    layer: Layer
    width: int  # of that layer
    dim: int
    contexts: int
    run: Run

    @staticmethod
    def planned(model: object, run: Run, *, layer: Layer | None, dim: int | None, contexts: int) -> "Distillation":
        if not isinstance(model, LanguageModel):
            raise InvalidValueError("These vectors are static already. Distil a BERT, GPT, ELMo, RNNLM or NNLM.")
        if layer == "all":
            raise InvalidValueError(f"A word gets one vector. Set {option('layer')} to a number or to mean.")
        if layer is None:
            layer = math.ceil(DEPTH * (model.info()["layers"] - 1))
        (empty_text,) = model.encode([[]], layer=layer)
        width = empty_text.matrix.shape[1]
        dim = min(width, USUAL_DIM) if dim is None else check_integer("dim", dim, most=width)
        contexts = check_integer("contexts", contexts, most=MOST_CONTEXTS)
        return Distillation(model=model, layer=layer, width=width, dim=dim, contexts=contexts, run=run)

    def reading_options(self, **given: Any) -> dict[str, Any]:
        return reading_options(self.model.tokenizer, **given)

    def distill(self, corpus: Any) -> Vectors:
        text = as_corpus(corpus, self.run.progress, threads=self.run.threads, **self.reading_options()).indexed
        started = time.perf_counter()
        if self.model.tokenizer.phrases:
            text = adopted(text, self.model.tokenizer).rechosen()
        purpose = f"{len(text.words):,} words of dim {self.width}"
        require_memory(8 * len(text.words) * self.width, purpose, f"Lower {option('max_words')}.")

        deadline = started + 60 * (self.run.minutes or math.inf)
        sums, uses, record = self._read(text, deadline)
        kept = _words_that_were_read(uses)
        means = sums[kept] / uses[kept, None]
        axes = self._axes(means)
        pieces = self._piece_vectors(axes)

        facts = {"tokens": len(text.ids), "seed": self.run.seed, "seconds": round(time.perf_counter() - started, 3)}
        vocabulary = Vocabulary([text.words[row] for row in kept.tolist()], text.counts[kept])
        storage = _centred(means @ axes)
        static = StaticModel(vocabulary, storage, text.tokenizer, "distilled", self._settings(), [facts | record])
        return Vectors.from_parts(replace(static, pieces=pieces))

    def _piece_vectors(self, axes: Float32s) -> PieceVectors | None:
        """A multilingual model has so many that they may take longer than the words."""
        source = self.model.piece_vectors(self.layer)
        if source is None:
            return None
        rows = np.empty((source.pieces, self.dim), np.float32)
        done = 0
        with progress_bar("Reading pieces", source.pieces, self.run.progress) as report:
            for block in source.blocks:
                rows[done : done + len(block)] = block @ axes
                done += len(block)
                report(done, f"{done:,} pieces")
        return PieceVectors(source.definition, _centred(rows))

    def _settings(self) -> dict[str, Any]:
        layer = self.layer if isinstance(self.layer, str) else np.asarray(self.layer).tolist()
        return {"source": self.model.info()["method"], "layer": layer, "contexts": self.contexts, "dim": self.dim}

    def _read(self, text: IndexedText, deadline: float) -> tuple[Float32s, Float32s, dict[str, Any]]:
        """The sum of each word's vectors, their number, and a record of the reading."""
        spellings = self._spellings(text)
        words = len(text.words)
        sums = np.zeros((words, self.width), np.float32)
        uses = np.zeros(words, np.float32)
        passages = list(needed_passages(text, self.contexts, self.run.seed))
        done = 0
        with progress_bar("Distilling", len(passages), self.run.progress) as report:
            while done < len(passages):
                batch = [text.ids[passage] for passage in passages[done : done + PASSAGES_AT_ONCE]]
                tokens = ([spellings[word] for word in ids.tolist()] for ids in batch)
                for ids, encoded in zip(batch, self.model.iter_encode(tokens, self.layer), strict=True):
                    counted = encoded.known & (ids < words)
                    np.add.at(sums, ids[counted], encoded.matrix[counted])
                    np.add.at(uses, ids[counted], 1)
                done += len(batch)
                report(done, f"{done:,} passages")
                if time.perf_counter() >= deadline:
                    break
        return sums, uses, {"passages": done, "stopped": "contexts" if done == len(passages) else "minutes"}

    def _spellings(self, text: IndexedText) -> list[str]:
        """As the model should read them: one that knows no phrases gets their words apart."""
        if text.tokenizer.phrases and not self.model.tokenizer.phrases:
            return [word.replace("_", " ") for word in text.spellings]
        return text.spellings

    def _axes(self, means: Float32s) -> Float32s:
        """The principal axes, each scaled down by its spread. Otherwise a few directions decide every cosine."""
        centre = means.mean(axis=0)
        covariance = np.zeros((self.width, self.width))
        for block in in_blocks(len(means), self.width):
            centred = means[block] - centre
            covariance += centred.T @ centred
        variances, axes = np.linalg.eigh(covariance / len(means))  # the smallest first
        variances = variances[::-1][: self.dim]
        axes = axes[:, ::-1][:, : self.dim]
        return (axes / np.sqrt(variances + variances.mean() + TINY_VARIANCE)).astype(np.float32)


def _words_that_were_read(uses: Float32s) -> Int64s:
    kept = np.flatnonzero(uses)
    if not kept.size:
        raise InvalidValueError("The model knows no word of the corpus. Check its language and letter case.")
    if len(kept) < len(uses):
        warn(f"{len(uses) - len(kept):,} word(s) are left out: the model does not know them, or time ran out.")
    return kept


def _centred(rows: Float32s) -> Dense:
    """Words and pieces are each centred on their own mean, because a piece was read without any context."""
    return Dense(rows - rows.mean(axis=0, dtype=np.float64).astype(np.float32))
