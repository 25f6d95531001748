"""A word's uses in a corpus, grouped by their vectors in context."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, brief, check_integer, option
from firth.base.options import MOST_USES, SEED, Layer
from firth.data.corpus.lines import written_lines
from firth.data.sources import Sources
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_word
from firth.methods.base import optional_integer
from firth.models.encoder import split_text
from firth.models.language_model import LanguageModel
from firth.models.vectors.storage import unit

MOST_SENSES, RESTARTS = 8, 8
LEAST_SILHOUETTE = 0.15  # of groups that count as senses
LONGEST_SENTENCE, MOST_USES_ALLOWED = 600, 10_000
_SENTENCE_END = re.compile(r"(?<=[^A-Z][.!?])\s+(?=[\"'(]?[A-Z])|(?<=[。！？])")


@dataclass(frozen=True)
class Sense:
    uses: int
    """Among those that were sampled."""
    share: float
    sentences: list[str]
    """The most typical first."""


def senses(
    model: LanguageModel,
    word: str,
    corpus: Sources | Iterable[Text],
    *,
    k: int | None = None,
    sentences: int = 3,
    max_uses: int = MOST_USES,
    layer: Layer | None = None,
    seed: int = SEED,
    encoding: str | None = None,
    column: str | None = None,
) -> list[Sense]:
    """Group a sample of the word's uses by k-means, largest group first. By default the silhouette chooses `k`."""
    if not isinstance(model, LanguageModel):
        raise InvalidValueError("Static vectors are the same in every sentence. Senses need a BERT, GPT or ELMo.")
    if layer == "all":
        raise InvalidValueError(f"A use is grouped by one vector. Set {option('layer')} to a number or to mean.")
    k, shown = optional_integer("k", k), check_integer("sentences", sentences)
    most, seed = check_integer("max_uses", max_uses, most=MOST_USES_ALLOWED), check_integer("seed", seed, least=0)
    normalize = Tokenizer(rules=model.tokenizer.rules).normalize  # a use counts in any letter case
    spelling = normalize(as_word(word)).strip()
    lines = written_lines(corpus, encoding, column)
    sample = _sample(_uses(spelling, lines, normalize, model.matcher), most, seed)
    texts, rows = [], []
    for text, encoded in zip(sample, model.iter_encode(sample, layer), strict=True):
        for place in [i for i, found in enumerate(encoded.words) if normalize(found) == spelling][:1]:
            texts.append(text)
            rows.append(encoded.matrix[place].copy())
    if len(rows) < (k or 1):
        cure = f"Lower {option('k')}." if rows else "Check its spelling, and that it is one word."
        raise InvalidValueError(f"{brief(word)} stands in {len(rows)} sentence(s) of the corpus. {cure}")
    vectors = unit(np.array(rows))
    labels, found = _grouped(vectors, k, seed), []
    for members in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        typical = members[np.argsort(-vectors[members] @ vectors[members].mean(axis=0), kind="stable")]
        found.append(Sense(len(members), len(members) / len(rows), [*dict.fromkeys(texts[i] for i in typical)][:shown]))
    return sorted(found, key=lambda sense: -sense.uses)


def _uses(spelling: str, lines: Iterator[str], normalize: Callable[[str], str], matcher: WordMatcher) -> Iterator[str]:
    """Each sentence that has the word. Text without sentence ends is taken in parts."""
    for line in (line for line in lines if spelling in normalize(line)):
        for sentence in _SENTENCE_END.split(line):
            for part in re.findall(rf".{{1,{LONGEST_SENTENCE}}}(?:\s|$)|.{{{LONGEST_SENTENCE}}}", sentence):
                if spelling in normalize(part) and spelling in map(normalize, split_text(part, matcher).words):
                    yield part.strip()


def _sample(items: Iterator[str], most: int, seed: int) -> list[str]:
    kept, chance = list[str](), random.Random(seed)
    for number, item in enumerate(items):
        if number < most:
            kept.append(item)
        elif (place := chance.randrange(number + 1)) < most:
            kept[place] = item
    return kept


def _grouped(vectors: Float32s, k: int | None, seed: int) -> Int64s:
    from scipy.cluster.vq import kmeans, vq

    def labels(count: int) -> Int64s:
        return vq(vectors, kmeans(vectors, count, RESTARTS, seed=np.random.default_rng(seed))[0])[0]

    if k:
        return labels(k)
    distances, single = 1 - vectors @ vectors.T, np.zeros(len(vectors), np.int64)
    tried = [labels(count) for count in range(2, min(MOST_SENSES, len(vectors) // 2) + 1)]
    return max([single, *tried], key=lambda found: _silhouette(distances, found))


def _silhouette(distances: Float32s, labels: Int64s) -> float:
    """How much nearer uses lie to their own group than to the next (Rousseeuw 1987)."""
    members = labels[:, None] == np.unique(labels)
    if members.shape[1] == 1:
        return LEAST_SILHOUETTE
    others = members.sum(axis=0) - members
    means = distances @ members / np.maximum(others, 1)
    own, nearest = means[members], np.where(members, np.inf, means).min(axis=1)
    return float(np.mean((others[members] > 0) * (nearest - own) / np.maximum(np.maximum(own, nearest), 1e-4)))
