"""A word's uses in a corpus, grouped by their vectors in context."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError, brief, check_integer, option
from firth.base.options import MOST_USES, SEED, InputFormat, Layer
from firth.data.corpus.lines import written_lines
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.sources import Sources
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_word
from firth.evaluation.clustering import cluster_labels
from firth.models.encoder import split_text
from firth.models.language_model import LanguageModel
from firth.models.vectors.storage import unit

MOST_USES_ALLOWED = 10_000
LONGEST_SENTENCE = 600  # characters

_SENTENCE_END = re.compile(r"(?<=[^A-Z][.!?])\s+(?=[\"'(]?[A-Z])|(?<=[。！？])")
_SHORT_PART = re.compile(rf".{{1,{LONGEST_SENTENCE}}}(?:\s|$)|.{{{LONGEST_SENTENCE}}}")  # up to a space, if it can


@dataclass(frozen=True)
class Sense:
    """One group of a word's uses, as `firth.senses` finds it."""

    uses: int
    """How many of the sampled uses are in this group."""
    share: float
    """Their share of the sampled uses, from 0 to 1."""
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
    input_format: InputFormat | None = None,
) -> list[Sense]:
    """Group a sample of the word's uses by k-means, largest group first.

    Args:
        model: A language model, such as a BERT, GPT or ELMo.
        word: One word. Its uses count in any letter case.
        corpus: Files, folders or globs; a frame; or texts.
        k: How many groups. By default as many as stand apart, up to 8.
        sentences: How many to give of each group.
        max_uses: A word with more uses is sampled.
        layer: A number, a list of layers to average, or `mean`. By default as in `encode`.
        seed: The random seed for the sample and for k-means.
        encoding: The encoding of files that are not UTF-8.
        column: The column of a table that holds the text.
        input_format: The kind of the files. By default their extension or their signature tells.

    Returns:
        A `Sense` for each group.

    Raises:
        FirthError: If the model is static, the corpus cannot be read, or it has fewer uses of the word than groups.
    """
    if not isinstance(model, LanguageModel):
        raise InvalidValueError("Static vectors are the same in every sentence. Senses need a BERT, GPT or ELMo.")
    if layer == "all":
        raise InvalidValueError(f"A use is grouped by one vector. Set {option('layer')} to a number or to mean.")
    if k is not None:
        k = check_integer("k", k)
    sentences = check_integer("sentences", sentences)
    max_uses = check_integer("max_uses", max_uses, most=MOST_USES_ALLOWED)
    seed = check_integer("seed", seed, least=0)

    finder = _UseFinder(model, as_word(word))
    lines = written_lines(corpus, ReadingOptions(encoding=encoding, column=column, input_format=input_format))
    sample = _reservoir_sample(finder.sentences(lines), max_uses, seed)
    texts, rows = finder.first_uses(sample, layer)
    if len(rows) < (k or 1):
        cure = f"Lower {option('k')}." if rows else "Check its spelling, and that it is one word."
        raise InvalidValueError(f"{brief(word)} stands in {len(rows)} sentence(s) of the corpus. {cure}")
    vectors = unit(np.array(rows))
    labels = cluster_labels(vectors, k, seed)
    found = [_sense(np.flatnonzero(labels == label), vectors, texts, sentences) for label in np.unique(labels)]
    return sorted(found, key=lambda sense: -sense.uses)


class _UseFinder:
    """Finds one word, in any letter case, where the model reads it as a word."""

    def __init__(self, model: LanguageModel, word: str) -> None:
        self._model = model
        self._matcher = model.matcher
        self._normalize = Tokenizer(rules=model.tokenizer.rules).normalize
        self._spelling = self._normalize(word).strip()

    def sentences(self, lines: Iterable[str]) -> Iterator[str]:
        """Each sentence that has the word. Text without sentence ends is taken in parts."""
        for line in lines:
            if not self._has_letters(line):
                continue
            for sentence in _SENTENCE_END.split(line):
                for part in _SHORT_PART.findall(sentence):
                    if self._has_letters(part) and self._position(split_text(part, self._matcher).words) is not None:
                        yield part.strip()

    def first_uses(self, sentences: list[str], layer: Layer | None) -> tuple[list[str], list[Float32s]]:
        """The sentences in which the model finds the word, and its first vector in each."""
        texts = []
        rows = []
        for text, encoding in zip(sentences, self._model.iter_encode(sentences, layer), strict=True):
            position = self._position(encoding.words)
            if position is not None:
                texts.append(text)
                rows.append(encoding.matrix[position].copy())  # a view would keep the whole matrix
        return texts, rows

    def _has_letters(self, text: str) -> bool:
        """A quick test, which spares most texts the splitting."""
        return self._spelling in self._normalize(text)

    def _position(self, words: list[str]) -> int | None:
        for position, word in enumerate(words):
            if self._normalize(word) == self._spelling:
                return position
        return None


def _reservoir_sample(items: Iterator[str], size: int, seed: int) -> list[str]:
    generator = random.Random(seed)
    sample = []
    for number, item in enumerate(items):
        if number < size:
            sample.append(item)
            continue
        place = generator.randrange(number + 1)
        if place < size:
            sample[place] = item
    return sample


def _sense(members: Int64s, vectors: Float32s, texts: list[str], most_sentences: int) -> Sense:
    centroid = vectors[members].mean(axis=0)
    most_typical_first = members[np.argsort(-vectors[members] @ centroid, kind="stable")]
    sentences = list(dict.fromkeys(texts[member] for member in most_typical_first))
    return Sense(uses=len(members), share=len(members) / len(texts), sentences=sentences[:most_sentences])
