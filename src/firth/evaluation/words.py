"""Benchmarks of single words, for any model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags
from firth.base.errors import InvalidValueError
from firth.base.options import AnalogyRule, Layer
from firth.data.scores import Score
from firth.data.text.vocabulary import Vocabulary
from firth.evaluation.analogy import Question, answer_questions, score_questions
from firth.evaluation.similarity import RatedPair, pair_cosines, score_pairs
from firth.evaluation.word_matching import Matcher
from firth.models.encoder import Encoder
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.models.vectors.vectors import Vectors, check_only_layer

Items = list[RatedPair] | list[Question]


def score_words(
    name: str, items: Items, model: Encoder, restrict: int, rule: AnalogyRule, subwords: bool, layer: Layer | None
) -> Score:
    values, covered = try_words(items, model, restrict, rule, subwords, layer)
    if pairs := [item for item in items if isinstance(item, RatedPair)]:
        return score_pairs(name, pairs, values, covered)
    return score_questions(name, [item for item in items if isinstance(item, Question)], values, covered)


def try_words(
    items: Items, model: Encoder, restrict: int, rule: AnalogyRule, subwords: bool, layer: Layer | None
) -> tuple[NDArray[Any], Flags]:
    """For each item its cosine, or whether it was answered right; and whether the model covers it."""
    if isinstance(model, Vectors):
        check_only_layer(layer)
        static, rows = model.parts, model.parts.vocabulary.most_frequent(restrict)
    else:
        static = _encoded_alone(model, items, restrict, subwords, 0 if layer is None else layer)
        rows = static.vocabulary.most_frequent()
    matcher = Matcher([static.vocabulary.words[row] for row in rows.tolist()], static.tokenizer)
    if pairs := [item for item in items if isinstance(item, RatedPair)]:
        return pair_cosines(pairs, static, matcher, subwords)
    in_order = rows.tolist() == list(range(len(rows)))  # then no copy is needed
    storage = static.storage.take(slice(len(rows)) if in_order else rows)
    return answer_questions([item for item in items if isinstance(item, Question)], storage, matcher, rule)


def _encoded_alone(model: Encoder, items: Items, restrict: int, subwords: bool, layer: Layer) -> StaticModel:
    """The words that the benchmark needs. An analogy's answer is sought in the model's own vocabulary."""
    words = model.words[:restrict]
    if isinstance(items[0], RatedPair):
        matcher, asked = Matcher(words, model.tokenizer), [word for item in items for word in item[:2]]
        rows = {word: matcher.row(word) for word in map(str, asked)}
        unseen = [word for word, row in rows.items() if row is None and subwords]
        words = list(dict.fromkeys([*(words[row] for row in rows.values() if row is not None), *unseen]))
    elif not words:
        raise InvalidValueError("Analogies need a vocabulary to choose from, and this model has none.")
    found = {text.words[0]: text.matrix[0] for text in model.encode([[w] for w in words], layer=layer) if text.known[0]}
    found = found or {"": np.zeros(1, np.float32)}  # a table needs a row, even if nothing is covered
    return StaticModel(Vocabulary(list(found)), Dense(np.array([*found.values()])), model.tokenizer)
