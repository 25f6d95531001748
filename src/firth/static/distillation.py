"""Static vectors from a contextual model: each word's mean over its contexts (Bommasani, Davis and Cardie 2020).

Reading a whole corpus would spend nearly all of the time on frequent words. So the text is cut into short passages,
and a passage is read only for a word that still lacks contexts. All of its words gain one.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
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

PASSAGE_WORDS, PASSAGES_AT_ONCE = 12, 256
DEPTH = 1 / 6  # of the default layer. Early layers keep most of a word's own meaning, and cost least
USUAL_DIM, MOST_CONTEXTS = 256, 1000
TOKENS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Distillation:
    """A run whose settings have been checked, before the text is read."""

    model: LanguageModel
    layer: Layer
    width: int
    dim: int
    contexts: int
    run: Run

    @staticmethod
    def planned(model: object, run: Run, *, layer: Layer | None, dim: int | None, contexts: int) -> "Distillation":
        if not isinstance(model, LanguageModel):
            raise InvalidValueError("These vectors are static already. Distil a BERT, GPT, ELMo, RNNLM or NNLM.")
        if layer == "all":
            raise InvalidValueError(f"A word gets one vector. Set {option('layer')} to a number or to mean.")
        layer = math.ceil(DEPTH * (model.info()["layers"] - 1)) if layer is None else layer
        width = model.encode([[]], layer=layer)[0].matrix.shape[1]
        return Distillation(
            model,
            layer,
            width,
            min(width, USUAL_DIM) if dim is None else check_integer("dim", dim, most=width),
            check_integer("contexts", contexts, most=MOST_CONTEXTS),
            run,
        )

    def reading_options(self, **given: Any) -> dict[str, Any]:
        return reading_options(self.model.tokenizer, **given)

    def distill(self, corpus: Any) -> Vectors:
        text, started = as_corpus(corpus, self.run.progress, **self.reading_options()).indexed, time.perf_counter()
        if self.model.tokenizer.phrases:
            text = adopted(text, self.model.tokenizer).rechosen()
        purpose = f"{len(text.words):,} words of dim {self.width}"
        require_memory(8 * len(text.words) * self.width, purpose, f"Lower {option('max_words')}.")
        spellings = text.spellings
        if text.tokenizer.phrases and not self.model.tokenizer.phrases:
            spellings = [word.replace("_", " ") for word in spellings]
        pieces = self.model.piece_vectors(self.layer)
        sums, uses, record = self._read(text, spellings, started, self.run.progress)
        if not (kept := np.flatnonzero(uses)).size:
            raise InvalidValueError("The model knows no word of the corpus. Check its language and letter case.")
        if len(kept) < len(uses):
            warn(f"{len(uses) - len(kept):,} word(s) are left out: the model does not know them, or time ran out.")
        means = sums[kept] / uses[kept, None]
        axes = self._axes(means)
        facts = {"tokens": len(text.ids), "seed": self.run.seed, "seconds": round(time.perf_counter() - started, 3)}
        layer = self.layer if isinstance(self.layer, str) else np.asarray(self.layer).tolist()
        static = StaticModel(
            Vocabulary([text.words[row] for row in kept.tolist()], text.counts[kept]),
            _projected(means, axes),
            text.tokenizer,
            "distilled",
            {"source": self.model.info()["method"], "layer": layer, "contexts": self.contexts, "dim": self.dim},
            [facts | record],
        )
        return Vectors.from_parts(
            replace(static, pieces=pieces and PieceVectors(pieces[0], _projected(pieces[1], axes)))
        )

    def _read(
        self, text: IndexedText, spellings: list[str], started: float, progress: bool
    ) -> tuple[Float32s, Float32s, dict[str, Any]]:
        """The sum of each word's vectors, and their number."""
        size, deadline = len(text.words), started + 60 * (self.run.minutes or math.inf)
        sums, uses = np.zeros((size, self.width), np.float32), np.zeros(size, np.float32)
        passages, done = list(needed_passages(text, self.contexts, self.run.seed)), 0
        remaining = (text.ids[passage] for passage in passages)
        with progress_bar("Distilling", len(passages), progress) as report:
            while (not done or time.perf_counter() < deadline) and (some := list(islice(remaining, PASSAGES_AT_ONCE))):
                tokens = ([spellings[id] for id in ids.tolist()] for ids in some)
                for ids, found in zip(some, self.model.iter_encode(tokens, self.layer), strict=True):
                    counted = found.known & (ids < size)
                    np.add.at(sums, ids[counted], found.matrix[counted])
                    np.add.at(uses, ids[counted], 1)
                report(done := done + len(some), f"{done:,} passages")
        return sums, uses, {"passages": done, "stopped": "contexts" if done == len(passages) else "minutes"}

    def _axes(self, means: Float32s) -> Float32s:
        """The principal axes, each scaled down by its spread. Otherwise a few directions decide every cosine."""
        covariance, centre = np.zeros((self.width, self.width)), means.mean(axis=0)
        for block in in_blocks(len(means), self.width):
            covariance += (rows := means[block] - centre).T @ rows
        variances, axes = (part[..., ::-1][..., : self.dim] for part in np.linalg.eigh(covariance / len(means)))
        return (axes / np.sqrt(variances + variances.mean() + 1e-12)).astype(np.float32)


def needed_passages(text: IndexedText, contexts: int, seed: int) -> Iterator[slice]:
    """In rounds, each of which gives every word one more context. A run that is cut short has served all alike."""
    starts = np.append(_passage_starts(text.line_starts), len(text.ids))
    places = _sampled_places(text, 2 * contexts, np.random.default_rng(seed))
    offers = [iter(some.tolist()) for some in np.split(starts.searchsorted(places[0], "right") - 1, places[1])]
    uses, taken = [0] * len(text.spellings), set[int]()
    for wanted in range(1, contexts + 1):
        for word in reversed(range(len(text.words))):  # the rarest first, whose passages serve the others too
            if uses[word] < wanted and (number := next((n for n in offers[word] if n not in taken), None)) is not None:
                taken.add(number)
                yield (passage := slice(starts[number], starts[number + 1]))
                for id in set(text.ids[passage].tolist()):
                    uses[id] += 1


def _passage_starts(line_starts: Int64s) -> Int64s:
    """Each line is cut into equal parts."""
    lengths = np.diff(line_starts)
    parts = -(-lengths // PASSAGE_WORDS)
    line = np.repeat(np.arange(len(parts)), parts)
    part = np.arange(len(line)) - (np.cumsum(parts) - parts)[line]
    return line_starts[line] + part * lengths[line] // parts[line]


def _sampled_places(text: IndexedText, least: int, random: np.random.Generator) -> tuple[Int64s, Int64s]:
    """Some places of each word in random order, word after word, and where each word's places end."""
    chances = np.pad((least + 32) / text.counts, (0, len(text.spellings) - len(text.words)))
    blocks = ((start, text.ids[start : start + TOKENS_AT_ONCE]) for start in range(0, len(text.ids), TOKENS_AT_ONCE))
    places = np.concatenate([start + np.flatnonzero(random.random(len(ids)) < chances[ids]) for start, ids in blocks])
    random.shuffle(places)
    words = text.ids[places]
    return places[np.argsort(words, kind="stable")], np.cumsum(np.bincount(words, minlength=len(text.words)))


def _projected(rows: Float32s, axes: Float32s) -> Dense:
    """Words and pieces are each centred on their own mean, because a piece was read without any context."""
    return Dense(rows @ axes - rows.mean(axis=0) @ axes)
